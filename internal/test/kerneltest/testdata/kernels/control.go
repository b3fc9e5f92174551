package kernels

import "github.com/gokiln/kiln/internal/test/kerneltest/trial"

//kiln:kernel
func Loops(i int, out [][7]int) {
	o := &out[i]
	for j := i; j < 5; j++ { // often no round at all
		o[0] = mix(o[0], j)
	}
	for n := i + 1; n != 1; o[1]++ {
		if n%2 == 0 {
			n /= 2
			continue
		}
		n = 3*n + 1
	}
	for j := range uint8(i) {
		j *= 40 // changes nothing of the loop
		o[2] = mix(o[2], j)
	}
	for j := int64(1)<<32 - 2; j < 1<<32+int64(i%4); j++ {
		o[3] = mix(o[3], j)
	}
	for j := uint8(250); j != uint8(i); j++ {
		o[4]++
	}
	a, b := 0, 1
	for range i - 3 {
		a, b = b, a+b
	}
	for j := i; j >= 0; j -= 3 {
		a, b = b, a
	}
	o[5], o[6] = a, b
}

//kiln:kernel
func LongLoop(i int, out []uint32) {
	x := uint32(i)
	for range 300 {
		for range 300 + i {
			x = x*1664525 + 1013904223
		}
	}
	out[i] = x
}

//kiln:kernel
func Labels(i int, out []int) {
	hash := 0
outer:
	for a := range 5 {
	middle:
		for b := range 5 {
			for c := range 5 {
				switch (a*7 + b*3 + c + i) % 13 {
				case 0:
					continue outer
				case 1:
					continue middle
				case 2:
					break middle
				case 3:
					if a > 2 {
						break outer
					}
					if b > 0 {
						break
					}
					continue
				case 4:
					if hash%5 == 0 {
						out[i] = -hash
						return
					}
				}
				hash = mix(hash, c)
			}
			hash = mix(hash, b)
		}
		hash = mix(hash, a)
	}
	out[i] = hash
}

//kiln:kernel
func Switches(i int, out [][3]int) {
	o := &out[i]
	switch i % 8 {
	case 5, 1:
		o[0] += 1
		fallthrough
	default:
		o[0] += 10
		fallthrough
	case 0:
		o[0] += 100
	case 3:
	case 2:
		if i > 8 {
			break
		}
		fallthrough
	case 4:
		o[0] += 1000
	}
	switch wide := int64(i%4) << 31; wide {
	case 0:
		o[1] = 1
	case 1 << 32:
		o[1] = 2
	case 3 << 31:
		o[1] = 3
	}
	next := func() int { o[2]++; return o[2] * 4 }
	switch {
	case i < next(), i < next():
		o[2] *= 10
	case i == next():
		o[2] *= 100
	}
}

// The loop has two entries, so no header dominates it.
//
//kiln:kernel
func Irreducible(i int, out []int) {
	hash, n, own := 1, i, &out[i]
	if i%2 == 0 {
		goto second
	}
first:
	hash = mix(hash, 1)
	n--
second:
	{
		fresh := [2]int{n, 7}
		chosen := &fresh[n&1]
		if n%3 == 0 {
			chosen = &i
		}
		*chosen += 2
		hash = mix(mix(hash, fresh[0]-fresh[1]), i%3)
	}
	if n -= 2; n > 0 {
		goto first
	}
	*own = hash
}

//kiln:kernel
func StateMachine(i int, out []int) {
	for round := range 3 {
		tape, hash := uint(i*37+round)|1<<9, round
		switch tape % 3 {
		case 0:
			goto red
		case 1:
			goto green
		}
	blue:
		if hash, tape = mix(hash, 3), tape>>1; tape == 0 {
			continue
		} else if tape&1 == 0 {
			goto green
		}
	red:
		if hash, tape = mix(hash, 1), tape>>1; tape == 0 {
			goto done
		} else if tape&1 == 0 {
			goto blue
		}
	green:
		for range tape & 3 {
			if hash++; hash%7 == 0 {
				goto red
			}
		}
		if hash, tape = mix(hash, 2), tape>>1; tape != 0 {
			goto blue
		}
	done:
		out[i] = mix(out[i], hash)
	}
}

func find(grid *[4][4]int8, want int8) (row, col int, ok bool) {
	for row = range grid {
		for col = range grid[row] {
			if grid[row][col] == want {
				return row, col, true
			}
		}
	}
	return -1, col, false
}

//kiln:kernel
func EarlyReturns(i int, grid *[4][4]int8, out []int) {
	for want := int8(i); want > -8; want -= 3 {
		row, col, ok := find(grid, want)
		if out[i] = mix(mix(out[i], row), col); ok && row > 1 {
			return
		}
	}
	out[i]++
}

func countTo(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for j := 0; j < n && yield(j); j++ {
		}
	}
}

func withSquares(seq func(func(int) bool), stopped *int) func(func(int, int) bool) {
	return func(yield func(int, int) bool) {
		defer func() { *stopped++ }()
		for v := range seq {
			if !yield(v, v*v) {
				return
			}
		}
	}
}

func firstSquareOver(limit int, stopped *int) int {
	for _, square := range withSquares(countTo(5), stopped) {
		if square > limit {
			return square
		}
	}
	return -1
}

//kiln:kernel
func RangeOverFunctions(i int, out [][3]int) {
	hash, stopped := 0, 0
rows:
	for a := range countTo(i) {
		for b, square := range withSquares(countTo(4), &stopped) {
			switch {
			case a+b == 9:
				break rows
			case square == a:
				continue rows
			case b == 1:
				continue
			}
			hash = mix(hash, square+a)
		}
	}
	out[i][0] = firstSquareOver(i, &stopped)
	out[i][1], out[i][2] = hash, stopped
}

func deferring(n int, log *int) (result int) {
	note := func(v int) { *log = mix(*log, v) }
	defer note(n) // with the value that n has now
	defer func() { result *= 2; note(n) }()
	if n++; n%3 == 0 {
		defer func() { result++ }()
		if n%2 == 0 {
			return 50
		}
	}
	defer note(7)
	return n
}

//kiln:kernel
func Defers(i int, out [][3]int) {
	defer func() { out[i][2] = out[i][0] + 1 }()
	for j := range 2 {
		out[i][0] += deferring(i+j, &out[i][1])
	}
	if i%2 == 0 {
		return
	}
	out[i][0] = -out[i][0]
}

func controlCases() []trial.Case {
	return []trial.Case{
		indexed(Loops, 30), indexed(LongLoop, 2), indexed(Labels, 40), indexed(Switches, 24), indexed(Irreducible, 20),
		indexed(StateMachine, 40), indexed(RangeOverFunctions, 20), indexed(Defers, 13),
		trial.Each(16, EarlyReturns, &trial.Random[[4][4]int8](26, 1)[0], make([]int, 16)),
	}
}

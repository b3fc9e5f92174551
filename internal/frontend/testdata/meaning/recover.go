package meaning

import (
	"errors"
	"fmt"
	"io"
	"runtime"
)

func attempt(f func()) (code int64) {
	defer func() {
		switch r := recover().(type) {
		case runtime.Error:
			code = 1
		case int:
			code = int64(r)
		case error:
			code = 2 + number(errors.Is(r, io.EOF))
		}
	}()
	f()
	return -1
}

func alwaysPanics() (r int64) {
	defer func() {
		recover()
		r = 7
	}()
	panic("no")
}

func indirectly() any { return recover() }

//kiln:kernel
func Recovers(i int, out []int64) {
	var table [8]int64
	var trace int64
	code := attempt(func() {
		defer func() { trace = trace*10 + 1 + number(indirectly() != nil) }()
		for a := range 4 {
			for b := range 4 {
				trace++
				switch a*4 + b {
				case i:
					table[i]++
				case i - 16:
					panic(i)
				}
			}
		}
		if i == 2 {
			panic(fmt.Errorf("at %d: %w", i, io.EOF))
		}
		trace /= int64(i - 3)
	})
	out[i] = weigh(code, trace, alwaysPanics(), weigh(table[:]...), number(recover() == nil))
}

//kiln:kernel
func Repanics(i int, out []int64) {
	var trace int64
	code := attempt(func() {
		defer func() { trace = trace*10 + attempt(func() { panic(4) }) }()
		defer func() {
			if i%2 == 0 {
				panic(5)
			}
		}()
		if i%3 == 0 {
			panic(6)
		}
	})
	func() {
		defer func() {
			if i > 5 {
				recover()
			}
		}()
		_ = out[i%4*40]
	}()
	out[i] = weigh(code, trace)
}

func checked(n int) error {
	switch {
	case n%5 == 0:
		return fmt.Errorf("%d%% is too round: %v", n, errOdd)
	case n%3 == 0:
		//lint:ignore S1028 the text of Sprintf in an error is what is tested
		return errors.New(fmt.Sprintf("%d has a third", n))
	case n%2 == 1:
		return fmt.Errorf("checking %d: %w", n, errOdd)
	}
	return nil
}

//kiln:kernel
func FormattedErrors(i int, out []int64) {
	var last error
	for n := range i % 8 {
		if err := checked(n + i); err != nil {
			last = fmt.Errorf("step %d: %w", n, err)
		}
	}
	out[i] = weigh(number(last != nil), number(errors.Is(last, errOdd)), number(errors.Unwrap(checked(i)) == errOdd),
		number(checked(i) == checked(i)), textSum(fmt.Errorf("plain").Error()))
	if i == 31 {
		panic(fmt.Errorf("index %d", i))
	}
}

//kiln:kernel
func DefersInLoops(i int, out []int64) {
	note := func(n int64) { out[i] = out[i]*3 + n }
	code := attempt(func() {
		defer note(1)
		for n := range int64(i % 9) {
			defer note(n)
			if n%2 == 0 {
				defer func() {
					note(n * n)
					if n == 4 {
						panic(8)
					}
				}()
			}
		}
		defer note(2)
		if i > 15 {
			panic(9)
		}
	})
	note(code)
}

// PanicsAmongDefers has calls that a loop deferred, which may themselves panic while a panic runs them.
//
//kiln:kernel
func PanicsAmongDefers(i int, out []int64) {
	values := []int64{2, 3, 5, 7}[:1+i%4]
	for round := range 1 + i%2 {
		func() {
			defer func() {
				if recover() != nil {
					out[i] *= 11
				}
			}()
			for k := range 3 {
				defer func() { out[i] = out[i]*values[k] + 1 }()
			}
			out[i] += values[i/8+round]
		}()
		out[i]++
	}
}

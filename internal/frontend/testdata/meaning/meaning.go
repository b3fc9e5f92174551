// Package meaning has kernels that lean on the front end's own machinery: the sets of targets,
// forwarding of stores, scopes, tables and structuring. Each leaves a number for each index.
package meaning

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"image/color"
	"iter"
	"math"
	"math/bits"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// Kernels lists them for the test, which also runs them as plain Go.
var Kernels = map[string]func(int, []int64){
	"Chosen": Chosen, "Carried": Carried, "Linked": Linked, "Closures": Closures, "Shapes": Shapes, "Iterators": Iterators,
	"Defers": Defers, "Gotos": Gotos, "Big": Big, "Tables": Tables, "Strings": Strings, "Library": Library, "Casts": Casts,
	"Errors": Errors, "LoopVariable": LoopVariable, "Sorts": Sorts, "Faults": Faults, "Random": Random, "Numbers": Numbers,
	"Order": Order, "OrderAcrossBlocks": OrderAcrossBlocks, "OrderOfEarlierReads": OrderOfEarlierReads, "Escaping": Escaping, "EscapingInMemory": EscapingInMemory, "InterfaceTables": InterfaceTables,
	"Aliases": Aliases, "Runes": Runes, "Parsing": Parsing, "Hashes": Hashes, "Wrapped": Wrapped, "Stubborn": Stubborn,
	"Deleting": Deleting, "Renamed": Renamed,
	"Appends": Appends, "Joins": Joins, "Lists": Lists, "Garbage": Garbage, "Maps": Maps, "MapTables": MapTables, "Captures": Captures, "Builders": Builders,
	"TailCalls": TailCalls, "Recursion": Recursion, "Trees": Trees, "LibrarySorts": LibrarySorts, "Unwinding": Unwinding, "Formats": Formats, "ErrorTexts": ErrorTexts, "DeferOnNil": DeferOnNil,
	"SortsSlices": SortsSlices, "FindsErrors": FindsErrors, "ComparesDeeply": ComparesDeeply, "AtomicReferences": AtomicReferences,
	"DeferredJoins": DeferredJoins, "RuntimeTexts": RuntimeTexts, "RecursiveDefers": RecursiveDefers, "ChosenFormats": ChosenFormats, "UnreadTexts": UnreadTexts,
	"PanicsAmongDefers": PanicsAmongDefers, "Nesting": Nesting, "Headers": Headers, "CopiesDiffer": CopiesDiffer, "StarredFormats": StarredFormats, "MapLiterals": MapLiterals, "Encodes": Encodes, "Handles": Handles, "OnceValues": OnceValues,
	"Lending": Lending, "CarriedBytes": CarriedBytes,
	"Arithmetic": Arithmetic, "Synchronised": Synchronised, "DefersInLoops": DefersInLoops, "Recovers": Recovers, "Repanics": Repanics, "FormattedErrors": FormattedErrors,
	"OrderOfBoxes": OrderOfBoxes, "UnevaluatedRanges": UnevaluatedRanges, "ConstantAddress": ConstantAddress, "PassedTwice": PassedTwice,
}

//kiln:kernel
func Chosen(i int, out []int64) {
	var a, b int64 = 1, 2
	local := [4]int64{5, 6, 7, 8}
	p := &a
	switch i % 4 {
	case 1:
		p = &b
	case 2:
		p = &local[i/4%4]
	case 3:
		p = &out[i]
	}
	*p += 100
	rows := [3][]int64{local[:2], local[1:], out[i : i+1]}
	rows[i%3][0]++
	copy(local[i%2:], local[1-i%2:])
	out[i] += a + 3*b + 5*local[0] + 7*local[1] + 11*local[2] + 13*local[3]
	if p == &local[1] {
		out[i] = -out[i]
	}
}

//kiln:kernel
func Carried(i int, out []int64) {
	var a, b, c [2]int64
	x, y, z := a[:], b[:], c[:]
	held := struct{ p, q *int64 }{&a[0], &a[0]}
	for n := range i {
		x[n%2] += int64(n)
		*held.p++
		held.p, held.q = held.q, &y[1]
		x, y, z = y, z, x
	}
	out[i] = a[0] + a[1]<<8 + b[0]<<16 + b[1]<<24 + c[0]<<32 + c[1]<<40
}

type node struct {
	next *node
	v    int64
}

//kiln:kernel
func Linked(i int, out []int64) {
	var pool [6]node
	var head *node
	for n := range min(i, len(pool)) {
		pool[n] = node{head, int64(n + i)}
		head = &pool[n]
	}
	for n := head; n != nil; n = n.next {
		out[i] = out[i]*31 + n.v
	}
}

func counter(step int64) func() int64 {
	var n int64
	return func() int64 { n += step; return n }
}

func twice(x int64) int64 { return 2 * x }

//kiln:kernel
func Closures(i int, out []int64) {
	a, b := counter(1), counter(int64(i))
	f := twice
	if i%2 == 0 {
		f = func(x int64) int64 { return x + a() }
	}
	bound := square{int64(i)}.area
	for range 3 {
		out[i] += f(b()) + a() + bound()
		a, b = b, a
	}
}

type shape interface{ area() int64 }
type square struct{ side int64 }
type strip struct {
	square
	n int64
}
type unit int8

func (s square) area() int64 { return s.side * s.side }
func (s *strip) area() int64 { s.n++; return s.square.area() * s.n }
func (u unit) area() int64   { return int64(u) }

//kiln:kernel
func Shapes(i int, out []int64) {
	all := []shape{square{int64(i)}, &strip{square{2}, int64(i)}, unit(3), nil}
	var best shape
	for _, s := range all {
		if s != nil && (best == nil || s.area() > best.area()) {
			best = s
		}
		if i == 5 {
			best = unit(100)
		}
	}
	switch s := best.(type) {
	case square:
		out[i] = s.side
	case *strip:
		out[i] = 1000 + s.n
	case fmt.Stringer:
		out[i] = -1
	}
	if all[i%4] == shape(square{4}) || all[i%4] == all[2] {
		out[i] += 1 << 20
	}
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func firstPair(sum int) (int, int) {
outer:
	for a := range upTo(9) {
		for b := range upTo(a) {
			if b == 4 {
				continue outer
			}
			if a+b == sum {
				return a, b
			}
		}
	}
	return -1, -1
}

//kiln:kernel
func Iterators(i int, out []int64) {
	a, b := firstPair(i)
	for n, v := range slices.Backward([]int{a, b, 3}) {
		out[i] = out[i]*20 + int64(n+v)
	}
}

func deferring(i int) (r int64) {
	defer func() { r *= 3 }()
	if i%2 == 0 {
		defer func(n int64) { r += n }(int64(i))
	}
	if i%3 == 0 {
		return 7
	}
	defer func() { r -= 5 }()
	return int64(i)
}

//kiln:kernel
func Defers(i int, out []int64) { out[i] = deferring(i) }

//kiln:kernel
func Gotos(i int, out []int64) {
	var a, b int64
	n, p := i, &a
	if i%2 == 0 {
		goto second
	}
first:
	*p += int64(n)
	p = &b
	n--
second:
	*p = *p*3 + 1
	p = &a
	if n -= 2; n > 0 {
		goto first
	}
	out[i] = a<<32 + b
}

type grid struct {
	cells [10][10]int16
	rows  [2][]int64
}

func shifted(g grid, by int) grid {
	g.cells[by%10][3] += int16(by)
	return g
}

func total(cells [10][10]int16) (sum int64) {
	for _, row := range cells {
		for _, c := range row {
			sum = sum*3 + int64(c)
		}
	}
	return sum
}

//kiln:kernel
func Big(i int, out []int64) {
	g := grid{rows: [2][]int64{nil, out}}
	h := g
	for n := range i {
		g, h = shifted(h, n), g
	}
	g.rows[1][i] = total(g.cells) - total(h.cells)
	if g.cells == h.cells {
		out[i] = 77
	}
}

var (
	primes  = []int64{2, 3, 5, 7, 11}
	squares = func() (t [300]uint16) {
		for i := range t {
			t[i] = uint16(i * i * int(primes[1]))
		}
		return t
	}()
	names  = [...]struct{ s string }{{"one"}, {}, {"three"}}
	ops    = []func(int64) int64{twice, scaler(5), func(x int64) int64 { return -x }}
	shapes = []shape{square{3}, unit(4), nil}
	ring   = &node{&node{nil, 2}, 1}
)

func scaler(k int64) func(int64) int64 { return func(x int64) int64 { return k * x } }

//kiln:kernel
func Tables(i int, out []int64) {
	out[i] = ops[i%3](primes[i%5]+int64(squares[i*9])) + int64(len(names[i%3].s)) + ring.next.v
	if s := names[i%3].s; s != "" {
		out[i] += int64(s[1]) << 20
	}
	if s := shapes[i%3]; s != nil {
		out[i] += s.area() << 30
	}
	if i == 31 && ring.next.next == nil {
		out[i]++
	}
}

//kiln:kernel
func Strings(i int, out []int64) {
	s := "héllo, 世界\xff!"[i%12:]
	for n, r := range s {
		out[i] += int64(n) * int64(r)
		if unicode.IsLetter(r) {
			out[i] += int64(unicode.ToUpper(r))
		}
	}
	word := []byte("llo")
	out[i] += int64(strings.Index(s, "lo") + strings.Count(s, "l") + utf8.RuneCountInString(s) + strings.Compare(s, "l") + len(min(s, "o")))
	if word[0]--; bytes.Equal(word, []byte("klo")) && strings.HasPrefix(s, "llo") {
		out[i] = -out[i]
	}
}

//kiln:kernel
func Library(i int, out []int64) {
	x := float64(i) * 0.75
	y, cb, _ := color.RGBToYCbCr(uint8(i*7), 100, 3)
	hi, lo := bits.Mul64(uint64(i)<<60, 12345)
	q, _ := bits.Div64(3, lo, 77)
	var raw [8]byte
	binary.BigEndian.PutUint32(raw[i%4:], uint32(i*99991))
	sum := math.J0(x) + math.Gamma(x/4+1) + math.Pow(x, 1.5) + math.Mod(x, 0.7) + math.Erf(x) + cmplx.Abs(cmplx.Exp(complex(1, x))/complex(x, 2))
	out[i] = int64(sum*1e6) + int64(y) + int64(cb) + int64(hi+q) + int64(binary.LittleEndian.Uint64(raw[:])) +
		int64(sort.Search(40, func(n int) bool { return n*n >= i })+bits.Len(uint(i))+cmp.Compare(x, 3)) + time.Duration(i*1e7).Milliseconds()
}

//kiln:kernel
func Random(i int, out []int64) {
	r := rand.New(rand.NewPCG(uint64(i), 7))
	out[i] = int64(r.IntN(1000)) + int64(r.NormFloat64()*1e6) + int64(r.Float32()*1e4)
}

//kiln:kernel
func Casts(i int, out []int64) {
	raw := [12]byte{1, 2, 3, 4, 5, 6, 7, 8, 9}
	*(*uint32)(unsafe.Pointer((*[4]byte)(raw[i%5:]))) += 0x01020304
	f := float32(i)
	halves := (*[2]uint16)(unsafe.Pointer(&f))
	halves[1]++
	out[i] = int64(binary.LittleEndian.Uint64(raw[:])) + int64(math.Float32bits(f))
}

var errOdd = errors.New("odd")

func half(n int) (int, error) {
	if n%2 == 1 {
		return 0, errOdd
	}
	return n / 2, nil
}

//kiln:kernel
func Errors(i int, out []int64) {
	var err error
	for n := i + 1; err == nil; out[i]++ {
		n, err = half(n)
	}
	if err == errOdd {
		out[i] += int64(len(err.Error())) * 100
	}
}

//kiln:kernel
func LoopVariable(i int, out []int64) {
	for n := 0; n < i; n++ {
		skip := func() { n += n % 3 }
		skip()
		out[i] = out[i]*2 + int64(n)
	}
}

//kiln:kernel
func Sorts(i int, out []int64) {
	keys := []int{1, 4, 9, 16, 25}
	at, found := slices.BinarySearch(keys, i)
	slices.Reverse(keys[at:])
	out[i] = int64(slices.Max(keys[:3])*100 + slices.IndexFunc(keys, func(k int) bool { return k > i }))
	if found {
		out[i] += 5000
	}
}

//kiln:kernel
func Numbers(i int, out []int64) {
	n := int8(i*37 - 128)
	d := int8(i%5*2 - 3)
	c := complex64(complex(float32(i), 2)) * complex(3, float32(d))
	out[i] = int64(n/d) + int64(n%d)<<8 + int64(n>>uint(i))<<16 + int64(uint16(n)<<i)<<24 + int64(real(c)-imag(-c))<<40
}

//kiln:kernel
func Faults(i int, out []int64) {
	var p *node
	var s shape
	row, zero := out[:4:6], i/100
	switch i {
	case 0:
		out[0] = row[zero-1]
	case 1:
		out[0] = row[uint64(zero)-1]
	case 2:
		out[0] = int64(len(row[:7+zero]))
	case 3:
		out[0] = int64(len(row[5+zero:]))
	case 4:
		out[0] = int64(len(row[zero-2 : 3]))
	case 5:
		out[0] = int64(len(row[1 : 3 : 2+zero]))
	case 6:
		out[0] = int64(len(row[:zero-1]))
	case 7:
		out[0] = p.v
	case 8:
		out[0] = s.area()
	case 9:
		out[0] = 1 << (zero - 1)
	case 10:
		out[0] = int64(1 % zero)
	case 11:
		panic(fmt.Sprintf("{bad} index %d of %s, %v%%", i, "row", 3))
	case 12:
		panic(errOdd)
	case 13:
		out[0] = [5]int64(row)[zero]
	case 14:
		s = unit(1)
		out[0] = s.(square).side
	case 15:
		bits.Div64(1, 2, uint64(zero))
	case 16:
		out[0] = slices.Max(row[:zero])
	case 17:
		out[0] = int64(len(row[zero-1 : 2 : 3]))
	case 18:
		out[0] = int64(len(row[: zero-1 : 3]))
	}
}

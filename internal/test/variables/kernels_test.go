package variables

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/variables/dep.v1"
)

var (
	gain   = 3
	offset = flag.Int("offset", 7, "a variable that a kernel reads")
	window [5]int16
)

//kiln:kernel
func scalars(i int, out []int) { out[i] = i*gain + int(window[i%5]) }

//kiln:kernel
func plain(i int, out []int) { out[i] = i }

//kiln:kernel group=4
func grouped(t gpu.Thread, out []int) {
	s := gpu.Shared[[4]int](t)
	s[t.Local().X] = *offset + t.Local().X
	for range gain {
		t.Barrier()
	}
	out[4*t.Group().X+t.Local().X] = s[3-t.Local().X]
}

type node struct {
	_    int8
	name string
	next *node
	n    int32
}

var (
	config struct {
		mu      sync.Mutex
		byName  map[string]int
		title   string
		weights []float32
		rows    [][]uint8
		ready   atomic.Int32
	}
	nodes  [3]node
	chosen *node
	inner  *int32
)

//go:embed doc.go
var embedded string

//go:embed kernels_test.go
var kernelSource string

//kiln:kernel
func nested(i int, out []int) {
	n := len(config.title) + int(config.ready.Load()) + int(embedded[i])
	for _, w := range config.weights[:cap(config.weights)] {
		n += int(w)
	}
	for _, row := range config.rows {
		n = 3*n + len(row) + 5*cap(row)
		for _, b := range row {
			n += int(b)
		}
	}
	if config.title == "accurate" || config.byName != nil {
		n += 1000
	}
	for at, steps := chosen, 0; at != nil && steps < i; at, steps = at.next, steps+1 {
		n = 2*n + len(at.name) + int(at.n)
	}
	if chosen == &nodes[i%3] || inner == &nodes[i%3].n {
		n = -n
	}
	out[i] = n
}

//kiln:kernel
func dependency(i int, out []int) { out[i] = dep.Sum(i) }

type (
	shape  interface{ area() int }
	square struct{ side int }
	strip  struct{ cells []int }
)

func (s square) area() int { return s.side * s.side }
func (s *strip) area() int { return len(s.cells) + s.cells[0] }

func double(x int) int    { return 2 * x }
func negate(x int) int    { return -x }
func viaDouble(x int) int { return double(x) }

var (
	figure     shape = square{2}
	activation       = double
	seed             = fnv.New32a()
	errOdd           = errors.New("odd")
	errLast          = errors.New("none")
)

func init() { fmt.Fprint(seed, "model-v2") }

func activations() []func(int) int { return []func(int) int{negate, viaDouble} }

//kiln:kernel
func dynamic(i int, out []int) {
	out[i] = activation(i) + int(seed.Sum32())
	if figure != nil {
		out[i] += figure.area()
	}
}

//kiln:kernel
func identity(i int, out []int) {
	out[i] = len(errLast.Error())
	if errLast == errOdd {
		out[i] = -1
	}
}

type options struct {
	level  int
	log    io.Writer
	onDone func()
}

func (o options) factor() int {
	if o.log == nil || o.onDone == nil {
		return -o.level
	}
	return o.level
}

var settings = options{level: 2, onDone: func() {}}

//kiln:kernel
func copied(i int, out []int) { out[i] = i * settings.factor() }

func cell(v int) (func(int) int, func(int)) {
	return func(x int) int { return x * v }, func(n int) { v = n }
}

var scale, setScale = cell(1)

//kiln:kernel
func captured(i int, out []int) { out[i] = scale(i) }

type row struct {
	name   string
	weight float32
	flag   bool
}

var (
	rows    = []row{{"one", 1, true}, {weight: 2}, 5: {name: "six"}}
	links   = [...]*node{{n: 1, next: &node{name: "b"}}, nil}
	squares [300]int
	figures = []shape{square{3}, &strip{[]int{4}}}
	steps   = []func(int) int{double, func(x int) int { return x + 1 }}
	bell    = func() (t [64]float64) {
		for i := range t {
			t[i] = math.Exp(-float64(i*i)/99) + math.Sinh(float64(i)/7)
		}
		return t
	}()
)

func init() { fillSquares() }

func fillSquares() {
	for i := range squares {
		squares[i] = i * i
	}
}

// No form of this can read its tables, so its launch fails unless their fingerprints are the program's.
//
//kiln:kernel
func constants(i int, out []int) {
	if len(rows) != 6 || links[0] == nil || squares[2] != 4 || len(figures) != 2 || len(grown) != 5 {
		fmt.Println("never")
	}
	out[i] = len(rows[i%6].name) + int(rows[i%6].weight) + len(links[0].next.name) + squares[i] + figures[i%2].area() + steps[i%2](i)
}

// The host's last bits may not be those that the compiler computes.
//
//kiln:kernel
func lastBits(i int, out []int) { out[i] = int(math.Float64bits(bell[i])) }

var verbose = false

// Only the first value of verbose lets this compile.
//
//kiln:kernel
func quiet(i int, out []int) {
	if verbose {
		fmt.Println(i)
	}
	out[i] = gain
}

var (
	grown = func() (list []string) {
		for i := range 5 {
			list = append(list, "n"+string(rune('a'+i)))
		}
		return list
	}()
	byKey = map[int]int{1: 10, 2: 20}
)

//kiln:kernel
func onHeap(i int, out []int) { out[i] = int(grown[i%5][1]) + byKey[i] }

type tracer struct{ data []int }

func (t *tracer) at(i int) int { return t.data[i] } // fault: inner

func viaTracer(data []int, i int) int { return (&tracer{data}).at(i) } // fault: middle

//kiln:kernel
func faulty(p gpu.XY, where, out []int) {
	out[p.Y*300+p.X] = viaTracer(where, where[p.Y*300+p.X]) // fault: outer
}

//kiln:kernel group=4x2
func faultyGroup(t gpu.Thread, where []int) {
	t.Barrier()
	_ = where[where[(t.Group().Y*3+t.Group().X)*8+t.Local().Y*4+t.Local().X]]
}

type place struct {
	level int8
	_     int16
	name  string
	scale float32
}

var (
	prices   map[string]int
	visited  map[int32]struct{}
	routes   map[place]map[int8][]int
	heavy    map[[20]int][40]int32
	censored = strings.NewReplacer("ab", "-", "", ".", "a", "A")
)

//kiln:kernel
func lookups(i int, out []int) {
	n := prices["abcdefgh"[i%8:]] + 3*len(visited) + dep.Code("xyz"[i%3:])
	if _, ok := visited[int32(i-8)]; ok {
		n += 1000
	}
	for name, price := range prices {
		n += len(name) * price
	}
	for _, stop := range routes[place{level: int8(-i % 2), name: "home", scale: 1}][int8(-i%3)] {
		n = 3*n + stop
	}
	out[i] = n + int(heavy[[20]int{19: i}][39])
}

//kiln:kernel
func replaced(i int, out []int) {
	out[i] = 0
	for _, r := range censored.Replace("cabaéaabbcabbabaa"[i:]) {
		out[i] = 31*out[i]%1e9 + int(r)
	}
}

// faultyLiteral is so short that Go inlines it into its launcher.
//
//kiln:kernel
func faultyLiteral(i int, out []int) {
	func() { out[i]++ }() // fault: literal
}

var ranks = map[int]int{}

func init() {
	keys := map[int]bool{}
	for key := range n {
		keys[key] = true
	}
	for key := range keys {
		ranks[key] = len(ranks)
	}
}

//kiln:kernel
func ranked(i int, out []int) { out[i] = ranks[i] }

var (
	latest atomic.Pointer[int]
	secret = unsafe.Pointer(&[2]int{3, 4})
)

//kiln:kernel
func swapped(i int, out []int) {
	out[i] = (*[2]int)(secret)[i%2]
	if p := latest.Load(); p != nil {
		out[i] = *p
	}
}

package meaning

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"sort"
	"strconv"
	"sync/atomic"
	"unique"
)

type runner struct {
	name string
	time int
}

//kiln:kernel
func SortsSlices(i int, out []int64) {
	field := make([]runner, i)
	for n := range field {
		field[n] = runner{"abcdefg"[n%7:], n * i % 5}
	}
	faster := func(a, b int) bool { return field[a].time < field[b].time }
	before := sort.SliceIsSorted(field, faster)
	if i%2 == 0 {
		sort.Slice(field, faster)
	} else {
		sort.SliceStable(field, faster)
	}
	for _, r := range field {
		out[i] = out[i]*7 + int64(len(r.name))
	}
	out[i] += flags(before, sort.SliceIsSorted(field, faster))
}

func flags(all ...bool) (bits int64) {
	for _, set := range all {
		if bits *= 2; set {
			bits++
		}
	}
	return bits
}

type timeout struct{ seconds int }

func (timeout) Error() string  { return "timeout" }
func (t timeout) Seconds() int { return t.seconds }

// A disguise passes for a timeout.
type disguise struct{}

func (disguise) Error() string { return "disguise" }

func (disguise) As(target any) bool {
	t, ok := target.(*timeout)
	if ok {
		t.seconds = 99
	}
	return ok
}

//kiln:kernel
func FindsErrors(i int, out []int64) {
	var err error
	switch i % 6 {
	case 1:
		_, err = strconv.Atoi("12x"[:i%4])
	case 2:
		err = fmt.Errorf("outer: %w", timeout{i})
	case 3:
		err = errors.Join(io.EOF, nil, fmt.Errorf("%w", timeout{-i}), timeout{1})
	case 4:
		err = disguise{}
	case 5:
		err = io.EOF
	}
	var number *strconv.NumError
	var late timeout
	var timed interface{ Seconds() int }
	out[i] = flags(errors.As(err, &number), errors.As(err, &late), errors.As(err, &timed)) + 8*int64(late.seconds)
	if number != nil {
		out[i] += digestOf(number.Num)
	}
	if timed != nil {
		out[i] += 1000 * int64(timed.Seconds())
	}
}

type parcel struct {
	weights []float64
	owner   *runner
	extra   any
	counts  map[string][]int
	rows    [2][]byte
}

//kiln:kernel heap=16K
func ComparesDeeply(i int, out []int64) {
	pack := func(change int) parcel {
		p := parcel{[]float64{1, 2}, &runner{"a", 1}, []int{7}, map[string][]int{"a": {1}, "b": nil}, [2][]byte{1: {}}}
		switch change {
		case 1:
			p.weights = p.weights[:1]
		case 2:
			p.weights[1] = math.NaN()
		case 3:
			p.owner = nil
		case 4:
			p.owner.name = "b"
		case 5:
			p.extra = []uint{7}
		case 6:
			p.counts["b"] = []int{}
		case 7:
			p.counts = map[string][]int{"a": {1}, "c": nil}
		case 8:
			p.rows[1] = nil
		}
		return p
	}
	a, b, plain := pack(i%10), pack(i%10), pack(0)
	out[i] = flags(reflect.DeepEqual(a, plain), reflect.DeepEqual(&a, &b), reflect.DeepEqual(a.weights, a.weights), reflect.DeepEqual(a, nil), reflect.DeepEqual(i%2, 1))
}

//kiln:kernel
func AtomicReferences(i int, out []int64) {
	var boxed atomic.Value
	var pointer atomic.Pointer[int]
	first, second := i, 100
	if i%2 == 0 {
		boxed.Store(i)
		pointer.Store(&first)
	}
	n, _ := boxed.Load().(int)
	out[i] = flags(pointer.CompareAndSwap(nil, &second)) + int64(2**pointer.Swap(nil)+1000*n)
}

func failure(f func()) (text string) {
	defer func() {
		if err, ok := recover().(error); ok {
			text = err.Error()
		}
	}()
	f()
	return ""
}

//kiln:kernel
func RuntimeTexts(i int, out []int64) {
	list, at := []int{1, 2, 3}, i/11*9-9
	var none map[int]int
	var held any = list
	out[i] = digestOf(failure(func() {
		switch i % 11 {
		case 0:
			list[at]++
		case 1:
			list[uint64(at)]++
		case 2:
			list = list[at:]
		case 3:
			list = list[:at]
		case 4:
			list = list[:at:2]
		case 5:
			list = list[at:1:2]
		case 6:
			list[0] = 1 / at << at
		case 7:
			none[at]++
		case 8:
			held = held.(map[string][2]*suit)
		case 9:
			held = held.(fmt.Stringer)
		case 10:
			_ = [4]int(list)
		}
	}))
}

// visit defers at each level, on some paths only, and changes its result that way.
func visit(log *int64, seen map[int]bool, n int) (depth int) {
	if n <= 0 {
		return 0
	}
	note := func(x int) { *log = *log*5 + int64(x) }
	if n%2 == 0 {
		defer note(n)
	}
	seen[n] = true
	defer delete(seen, n)
	depth = visit(log, seen, n-1)
	defer func() { depth += len(seen) }()
	return depth + visit(log, seen, n-3)
}

//kiln:kernel
func RecursiveDefers(i int, out []int64) {
	seen := map[int]bool{}
	depth := visit(&out[i], seen, i%7)
	func() {
		for n := range i % 4 {
			seen[n], seen[n+1] = true, true
			defer delete(seen, n)
		}
	}()
	out[i] += int64(depth*1000 + len(seen))
}

// DeferredJoins keeps on the heap, from one deferred call to the next, what a loop has deferred.
//
//kiln:kernel
func DeferredJoins(i int, out []int64) {
	text := ""
	func() {
		for n := range i % 5 {
			defer func() { text += "abcde"[n:] }()
		}
	}()
	out[i] = digestOf(text)
}

//kiln:kernel
func ChosenFormats(i int, out []int64) {
	format := "%d items"
	if i%2 == 0 {
		format = "0x%04x"
	}
	operands := []any{i, "and", i, 2.5}
	out[i] = digestOf(fmt.Sprintf(format, i) + fmt.Sprint(operands[:i%5]...))
}

// Host code that lends a table of the standard library to that library leaves it a constant.
var _ = base64.NewEncoder(base64.StdEncoding, io.Discard)

//kiln:kernel
func Encodes(i int, out []int64) {
	type record struct {
		Kind  int8
		_     uint16
		Valid bool
		At    [2]float32
		Size  uint64
	}
	var b bytes.Buffer
	records := []record{{Kind: int8(-i), Valid: i%2 == 0, At: [2]float32{0.5, float32(i)}}, {Size: uint64(i) << 33}}
	written := binary.Write(&b, binary.BigEndian, records[:i%3])
	sum := textSum(base64.StdEncoding.EncodeToString(b.Bytes()))
	var got record
	read := binary.Read(&b, binary.LittleEndian, &got)
	out[i] = weigh(sum, number(written == nil), number(read == io.EOF), int64(got.Kind), number(got.Valid), int64(math.Float32bits(got.At[1])), int64(binary.Size(got)))
}

//kiln:kernel
func Handles(i int, out []int64) {
	var none unique.Handle[string]
	a, b := unique.Make("abab"[i%4:][:1]), unique.Make("a")
	out[i] = weigh(number(a == b), number(a == none), textSum(a.Value()), int64(len(map[unique.Handle[string]]int{a: 1, b: 2})))
}

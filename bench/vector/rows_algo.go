package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// These rows have no peer. They show that no function of package algo is slower on cpu than on go.

const (
	items    = 1 << 17
	distinct = 1 << 12 // keys
	segment  = 32      // elements, on average
)

type slot = algo.Slot[int32, float32]

// A sample is the inputs that the rows share, and room for their results, on one device.
type sample struct {
	q             kiln.Queue
	x, sorted     floatBuffer
	keys, runs    *kiln.Buffer[int32] // in no order, and sorted
	each          *kiln.Buffer[int32] // key once
	offsets       *kiln.Buffer[int32]
	sizes         *kiln.Buffer[int]
	keep          *kiln.Buffer[bool]
	bytes         *kiln.Buffer[int8]
	halves        *kiln.Buffer[gpu.Float16]
	filled, table *kiln.Buffer[slot]

	out                 floatBuffer
	words               *kiln.Buffer[int32]
	ints, places, count *kiln.Buffer[int]
}

var (
	sampleFloats  = floats(items)
	sampleKeys    = integers[int32](items, distinct)
	sampleOffsets = slices.Sorted(slices.Values(append(integers[int32](items/segment-1, items), 0, items)))
)

func newSample(dev *kiln.Device) (*sample, error) {
	var errs []error
	s := &sample{q: dev,
		x: upload(dev, &errs, sampleFloats), sorted: upload(dev, &errs, slices.Sorted(slices.Values(sampleFloats))),
		keys: upload(dev, &errs, sampleKeys), runs: upload(dev, &errs, slices.Sorted(slices.Values(sampleKeys))),
		each:    upload(dev, &errs, tabulate(distinct, func(i int) int32 { return int32(i) })),
		offsets: upload(dev, &errs, sampleOffsets),
		sizes:   upload(dev, &errs, tabulate(items/4, func(i int) int { return int(sampleKeys[i] % 5) })),
		keep:    upload(dev, &errs, tabulate(items, func(i int) bool { return sampleKeys[i]%2 == 0 })),
		bytes:   upload(dev, &errs, tabulate(items, func(i int) int8 { return int8(sampleKeys[i]) })),
		halves:  upload(dev, &errs, tabulate(items, func(i int) gpu.Float16 { return gpu.Convert[gpu.Float16](sampleFloats[i]) })),
		filled:  upload(dev, &errs, make([]slot, algo.Slots(distinct))), table: upload(dev, &errs, make([]slot, algo.Slots(distinct))),
		out: upload(dev, &errs, make([]float32, items)), words: upload(dev, &errs, make([]int32, items)),
		ints: upload(dev, &errs, make([]int, items)), places: upload(dev, &errs, make([]int, items)), count: upload(dev, &errs, []int{0}),
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s, algo.Accumulate(dev, s.filled, s.keys, s.x)
}

func upload[T any](dev *kiln.Device, errs *[]error, values []T) *kiln.Buffer[T] {
	b, err := kiln.Upload(dev, values)
	*errs = append(*errs, err)
	return b
}

func plus(a, b float32) float32                             { return a + b }
func large(v float32) bool                                  { return v > 1.5 }
func ascending(a, b float32) int                            { return cmp.Compare(a, b) }
func first[T any](b *kiln.Buffer[T], n int) *kiln.Buffer[T] { return b.Slice(0, n) }

func halvesIfLarge(v float32, emit func(float32)) {
	if large(v) {
		emit(v / 2)
		emit(v / 2)
	}
}

func byKey(key int32, weights []float32) (int32, float32, bool) {
	return key / 16, weights[key], key%3 > 0
}

func matrix[T any](b *kiln.Buffer[T], rows, cols int) algo.Matrix[T] {
	return algo.RowMajor(first(b, rows*cols), rows, cols)
}

// sumsByKey gives the values of the table to out, in an order that does not depend on the slots.
func (s *sample) sumsByKey() error {
	return algo.Lookup(s.q, first(s.out, 64), nil, s.table, first(s.keys, 64))
}

var algoCalls = []algoCall{
	{name: "Accumulate", call: func(s *sample) error {
		return errors.Join(kiln.Clear(s.q, s.table), algo.Accumulate(s.q, s.table, s.keys, s.x), s.sumsByKey())
	}},
	{name: "ArgMax", call: func(s *sample) error { return algo.ArgMax(s.q, s.count, s.x) }},
	{name: "Attention", call: func(s *sample) error {
		return algo.Attention(s.q, matrix(s.out, 128, 64), matrix(s.x, 128, 64), matrix(s.x, 128, 64), matrix(s.x, 128, 64), algo.AttentionOptions{})
	}},
	{name: "Attention of one query", call: func(s *sample) error {
		return algo.Attention(s.q, matrix(s.out, 1, 64), matrix(s.x, 1, 64), matrix(s.x, 2048, 64), matrix(s.x, 2048, 64), algo.AttentionOptions{})
	}},
	{name: "Compact", call: func(s *sample) error { return algo.Compact(s.q, s.out, s.count, s.x, s.keep) }},
	{name: "Dot", call: func(s *sample) error { return algo.Dot(s.q, first(s.out, 1), s.x, s.sorted) }},
	{name: "Entries", call: func(s *sample) error { return algo.Entries(s.q, s.words, s.out, s.count, s.filled) }, anyOrder: true},
	{name: "Expand", call: func(s *sample) error { return algo.Expand(s.q, s.ints, s.places, s.count, s.sizes) }},
	{name: "Fill", call: func(s *sample) error { return algo.Fill(s.q, s.out, 3) }},
	{name: "Filter", call: func(s *sample) error { return algo.Filter(s.q, s.out, s.count, s.x, large) }},
	{name: "FlatMap", call: func(s *sample) error { return algo.FlatMap(s.q, s.out, s.count, first(s.x, items/2), halvesIfLarge) }},
	{name: "GroupBy", call: func(s *sample) error {
		return errors.Join(kiln.Clear(s.q, s.table), algo.GroupBy(s.q, s.table, s.keys, s.x, byKey), s.sumsByKey())
	}},
	{name: "Histogram", call: func(s *sample) error {
		return errors.Join(kiln.Clear(s.q, first(s.ints, 64)), algo.Histogram(s.q, first(s.ints, 64), s.x, 1, 1.0/64))
	}},
	{name: "Histogram of bytes", call: func(s *sample) error {
		return errors.Join(kiln.Clear(s.q, first(s.ints, 256)), algo.Histogram(s.q, first(s.ints, 256), s.bytes, -128, 1))
	}},
	{name: "InclusiveScan of floats", call: func(s *sample) error { return algo.InclusiveScan(s.q, s.out, s.x) }},
	{name: "InclusiveScan of ints", call: func(s *sample) error { return algo.InclusiveScan(s.q, first(s.ints, s.sizes.Len()), s.sizes) }},
	{name: "InclusiveScanByKey", call: func(s *sample) error { return algo.InclusiveScanByKey(s.q, s.out, s.x, s.runs, 0, plus) }},
	{name: "InclusiveScanFunc", call: func(s *sample) error { return algo.InclusiveScanFunc(s.q, s.out, s.x, 0, plus) }},
	{name: "InclusiveScanSegments", call: func(s *sample) error { return algo.InclusiveScanSegments(s.q, s.out, s.x, s.offsets, 0, plus) }},
	{name: "Insert", call: func(s *sample) error {
		return errors.Join(kiln.Clear(s.q, s.table), algo.Insert(s.q, s.table, s.each, first(s.x, distinct)), s.sumsByKey())
	}},
	{name: "Join", call: func(s *sample) error {
		return algo.Join(s.q, s.ints, s.places, s.count, first(s.keys, items/4), first(s.keys, distinct))
	}, anyOrder: true},
	{name: "Lookup", call: func(s *sample) error { return algo.Lookup(s.q, s.out, nil, s.filled, s.keys) }},
	{name: "LowerBound", call: func(s *sample) error {
		return algo.LowerBound(s.q, first(s.ints, items/8), s.sorted, first(s.x, items/8), ascending)
	}},
	{name: "MatMul", call: func(s *sample) error {
		return algo.MatMul(s.q, matrix(s.out, 128, 128), matrix(s.x, 128, 128), matrix(s.sorted, 128, 128))
	}},
	{name: "MatMul by a vector", call: func(s *sample) error {
		return algo.MatMul(s.q, matrix(s.out, 256, 1), matrix(s.x, 256, 512), matrix(s.sorted, 512, 1))
	}},
	{name: "MatMulInt8", call: func(s *sample) error {
		return algo.MatMulInt8(s.q, matrix(s.words, 128, 128), matrix(s.bytes, 128, 128), matrix(s.bytes, 128, 128))
	}},
	{name: "Max", call: func(s *sample) error { return algo.Max(s.q, first(s.out, 1), s.x) }},
	{name: "Normal", call: func(s *sample) error { return algo.Normal(s.q, s.out, 1) }},
	{name: "RMSNorm", call: func(s *sample) error { return algo.RMSNorm(s.q, s.out, s.x, first(s.sorted, 512), 512, 1e-5) }},
	{name: "Random", call: func(s *sample) error { return algo.Random(s.q, s.out, 1) }},
	{name: "Reduce", call: func(s *sample) error { return algo.Reduce(s.q, first(s.out, 1), s.x, 0, plus) }},
	{name: "ReduceByKey", call: func(s *sample) error { return algo.ReduceByKey(s.q, s.words, s.out, s.count, s.runs, s.x, 0, plus) }},
	{name: "ReduceSegments", call: func(s *sample) error {
		return algo.ReduceSegments(s.q, first(s.out, items/segment), s.x, s.offsets, 0, plus)
	}},
	{name: "RunLengths", call: func(s *sample) error { return algo.RunLengths(s.q, s.words, s.ints, s.count, s.runs) }},
	{name: "Softmax of short rows", call: func(s *sample) error { return algo.Softmax(s.q, s.out, s.x, 8) }},
	{name: "Sort", call: func(s *sample) error { return errors.Join(kiln.Copy(s.q, s.out, s.x), algo.Sort(s.q, s.out)) }},
	{name: "SortFunc", call: func(s *sample) error {
		part := first(s.out, items/4)
		return errors.Join(kiln.Copy(s.q, part, first(s.x, items/4)), algo.SortFunc(s.q, part, ascending))
	}},
	{name: "SortPairs", call: func(s *sample) error {
		return errors.Join(kiln.Copy(s.q, s.out, s.x), kiln.Copy(s.q, s.words, s.keys), algo.SortPairs(s.q, s.words, s.out))
	}},
	{name: "SortSegments", call: func(s *sample) error {
		return errors.Join(kiln.Copy(s.q, s.out, s.x), algo.SortSegments(s.q, s.out, s.offsets, ascending))
	}},
	{name: "SparseMatVec", call: func(s *sample) error {
		return algo.SparseMatVec(s.q, first(s.out, items/segment), algo.CSR[float32, int32]{Offsets: s.offsets, Columns: s.keys, Values: s.x}, s.sorted)
	}},
	{name: "Sum of bytes", call: func(s *sample) error {
		total, err := kiln.View[int8](s.count)
		return errors.Join(err, algo.Sum(s.q, first(total, 1), s.bytes))
	}},
	{name: "Sum of float16", call: func(s *sample) error {
		total, err := kiln.View[gpu.Float16](s.count)
		return errors.Join(err, algo.Sum(s.q, first(total, 1), first(s.halves, items/4)))
	}},
	{name: "TopK", call: func(s *sample) error { return algo.TopK(s.q, first(s.out, 8), first(s.ints, 8), s.x, items, 8) }},
	{name: "TopK of short rows", call: func(s *sample) error { return algo.TopK(s.q, first(s.out, items/16), nil, s.x, 64, 4) }},
	{name: "Transpose", call: func(s *sample) error { return algo.Transpose(s.q, s.out, s.x, 512) }},
	{name: "Unique", call: func(s *sample) error { return algo.Unique(s.q, s.words, s.count, s.runs) }},
}

type algoCall struct {
	name     string
	call     func(*sample) error
	anyOrder bool // of the results
}

func (c algoCall) row() row {
	return row{name: "algo " + c.name, prepare: func(bench *bench) (race, error) {
		got, err := newSample(bench.cpu)
		want, errPlain := newSample(bench.plain)
		return race{
			kiln:  repeated(bench.cpu, func() error { return c.call(got) }),
			plain: repeated(bench.plain, func() error { return c.call(want) }),
			check: func() error {
				return errors.Join(buffersAgree(got.out, want.out, c.anyOrder), buffersAgree(got.words, want.words, c.anyOrder),
					buffersAgree(got.ints, want.ints, c.anyOrder), buffersAgree(got.places, want.places, c.anyOrder), buffersAgree(got.count, want.count, false))
			},
		}, errors.Join(err, errPlain)
	}}
}

func buffersAgree[T cmp.Ordered](got, want *kiln.Buffer[T], anyOrder bool) error {
	ours, err := got.Download()
	right, errWant := want.Download()
	if err != nil || errWant != nil {
		return errors.Join(err, errWant)
	}
	if anyOrder {
		slices.Sort(ours)
		slices.Sort(right)
	}
	return agree("Kiln", ours, right)
}

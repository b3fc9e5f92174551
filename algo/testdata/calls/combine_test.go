package calls

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// An affine is the map x -> scale*x + shift. Composing those is associative, and not commutative.
type affine[T uint8 | uint64] struct{ scale, shift T }

func compose[T uint8 | uint64](f, g affine[T]) affine[T] {
	return affine[T]{f.scale * g.scale, f.shift*g.scale + g.shift}
}

func anyAffine[T uint8 | uint64](r *rig) affine[T] {
	return affine[T]{T(r.rand.Uint64()) | 1, T(r.rand.Uint64())}
}

// A bulky is too large for a tile.
type bulky struct {
	affine[uint64]
	sums [11]uint64
}

func composeBulky(a, b bulky) bulky {
	a.affine = compose(a.affine, b.affine)
	for i := range a.sums {
		a.sums[i] += b.sums[i]
	}
	return a
}

func anyBulky(r *rig) bulky { return bulky{anyAffine[uint64](r), [11]uint64{10: r.rand.Uint64()}} }

// running returns the exclusive scan, and then the total.
func running[T any](s []T, identity T, combine func(a, b T) T) []T {
	sums := []T{identity}
	for i, v := range s {
		sums = append(sums, combine(sums[i], v))
	}
	return sums
}

func TestReduce(t *testing.T) {
	onEach(t, func(r *rig) {
		testReduce(r, 4096, anyAffine[uint64], affine[uint64]{1, 0}, compose[uint64])
		if !r.brief() {
			testReduce(r, 16384, anyAffine[uint8], affine[uint8]{1, 0}, compose[uint8])
			testReduce(r, 1024, anyBulky, bulky{affine: affine[uint64]{1, 0}}, composeBulky)
		}
	})
}

func testReduce[T comparable](r *rig, tile int, random func(*rig) T, identity T, combine func(a, b T) T) {
	r.eachLength(tile, 16384, func(n int) {
		src, result := tabulate(n, func(int) T { return random(r) }), alloc[T](r, 1)
		r.must(algo.Reduce(r.dev, result, upload(r, src), identity, combine))
		same(r, "Reduce", result, running(src, identity, combine)[n:])
	})
}

func TestScans(t *testing.T) {
	onEach(t, func(r *rig) {
		testScans(r, 256*7, anyAffine[uint64], affine[uint64]{1, 0}, compose[uint64])
		if !r.brief() {
			testScans(r, 256*17, anyAffine[uint8], affine[uint8]{1, 0}, compose[uint8])
		}
		if !r.brief() && r.dev.Info().Driver != "cpu" {
			testScans(r, 32, anyBulky, bulky{affine: affine[uint64]{1, 0}}, composeBulky)
		}
	})
}

func testScans[T comparable](r *rig, tile int, random func(*rig) T, identity T, combine func(a, b T) T) {
	r.eachLength(tile, 16384, func(n int) {
		values, offsets := tabulate(n, func(int) T { return random(r) }), r.offsets(n)
		var inclusive, exclusive, totals, runTotals []T
		for s := range len(offsets) - 1 {
			sums := running(values[offsets[s]:offsets[s+1]], identity, combine)
			last := len(sums) - 1
			inclusive, exclusive, totals = append(inclusive, sums[1:]...), append(exclusive, sums[:last]...), append(totals, sums[last])
			if last > 0 {
				runTotals = append(runTotals, sums[last])
			}
		}
		src, dst, bounds, keys := upload(r, values), alloc[T](r, n), upload(r, offsets), upload(r, runKeys(offsets))
		check := func(what string, err error, want []T) {
			r.Helper()
			r.must(err)
			same(r, what, dst, want)
		}
		whole := running(values, identity, combine)
		check("InclusiveScanFunc", algo.InclusiveScanFunc(r.dev, dst, src, identity, combine), whole[1:])
		r.must(kiln.Copy(r.dev, dst, src))
		check("ExclusiveScanFunc in place", algo.ExclusiveScanFunc(r.dev, dst, dst, identity, combine), whole[:n])
		check("InclusiveScanSegments", algo.InclusiveScanSegments(r.dev, dst, src, bounds, identity, combine), inclusive)
		check("ExclusiveScanSegments", algo.ExclusiveScanSegments(r.dev, dst, src, bounds, identity, combine), exclusive)
		check("InclusiveScanByKey", algo.InclusiveScanByKey(r.dev, dst, src, keys, identity, combine), inclusive)
		check("ExclusiveScanByKey", algo.ExclusiveScanByKey(r.dev, dst, src, keys, identity, combine), exclusive)

		dst = alloc[T](r, len(totals))
		check("ReduceSegments", algo.ReduceSegments(r.dev, dst, src, bounds, identity, combine), totals)
		room := len(runTotals) + n%2
		dstKeys, dstValues, count := alloc[int16](r, room), alloc[T](r, room), alloc[int](r, 1)
		r.must(algo.ReduceByKey(r.dev, dstKeys, dstValues, count, keys, src, identity, combine))
		begins(r, "ReduceByKey", dstValues, count, runTotals)
		begins(r, "ReduceByKey's keys", dstKeys, count, slices.Compact(runKeys(offsets)))
	})
}

func TestBadOffsetsFault(t *testing.T) {
	onEach(t, func(r *rig) {
		src := alloc[affine[uint64]](r, 5)
		for words, offsets := range map[string][]int32{"begin with 1": {1, 5}, "end with 4": {0, 4}, "go from 3 to 2": {0, 3, 2, 5}} {
			dst, err := kiln.Alloc[affine[uint64]](r.dev, len(offsets)-1)
			r.must(err)
			r.faults(algo.ReduceSegments(r.dev, dst, src, upload(r, offsets), affine[uint64]{1, 0}, compose[uint64]), words)
		}
	})
}

func TestRecordedCallsReplay(t *testing.T) {
	onEach(t, func(r *rig) {
		const n = 20000
		identity := affine[uint64]{1, 0}
		src, result := alloc[affine[uint64]](r, n), alloc[affine[uint64]](r, 1)
		graph, err := kiln.Record(r.dev, func(q kiln.Queue) error {
			if err := algo.InclusiveScanFunc(q, src, src, identity, compose[uint64]); err != nil {
				return err
			}
			return algo.Reduce(q, result, src, identity, compose[uint64])
		})
		r.must(err)
		defer graph.Close()
		for range 2 {
			values := tabulate(n, func(int) affine[uint64] { return anyAffine[uint64](r) })
			r.must(src.Write(values))
			r.must(graph.Launch(r.dev))
			same(r, "a replay", result, running(running(values, identity, compose)[1:], identity, compose)[n:])
		}
	})
}

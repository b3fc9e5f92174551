package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

// The row "query" filters, joins and groups:
//
//	SELECT region, SUM(cents) FROM sales JOIN customers ON customer = id WHERE day < 180 GROUP BY region
//
// Every contestant starts from unsorted tables on the device. Its peers are in peers/query.py and peers/data_library.cu.

func init() { register("query", timeQuery) }

type sale struct {
	customer uint32
	day      int32
	cents    int64
}

const regionCount, lastDay = 1000, 179

func revenue(s sale, regions []algo.Slot[uint32, uint32]) (region uint32, cents int64, ok bool) {
	if s.day <= lastDay {
		region, ok = algo.Find(regions, s.customer)
	}
	return region, s.cents, ok
}

// A shop is the query's tables, and its result: the first count of regions, each with its sum.
type shop struct {
	sales               *kiln.Buffer[sale]
	ids, homes, regions *kiln.Buffer[uint32]
	sums                *kiln.Buffer[int64]
	count               *kiln.Buffer[int]
}

// query is all of the host code.
func (d shop) query(q kiln.Queue) error {
	s := kiln.NewScope(q)
	homes := kiln.Temp[algo.Slot[uint32, uint32]](s, algo.Slots(d.ids.Len()))
	sums := kiln.Temp[algo.Slot[uint32, int64]](s, algo.Slots(d.regions.Len()))
	kiln.Clear(s, homes)
	kiln.Clear(s, sums)
	algo.Insert(s, homes, d.ids, d.homes)
	algo.GroupBy(s, sums, d.sales, homes, revenue)
	algo.Entries(s, d.regions, d.sums, d.count, sums)
	return s.Close()
}

// customerID gives numbers that differ from each other, and look random.
func customerID(i int) uint32 {
	x := uint32(i) * 2654435761
	return (x ^ x>>15) * 2246822519
}

func timeQuery(t *trial) error {
	w := &workload{trial: t, n: t.size(100_000_000, 4_000_000)}
	customers := w.n / 100
	ids, homes := tabulate(customers, customerID), tabulate(customers, func(i int) uint32 { return uint32(mix(i) % regionCount) })
	sales := tabulate(w.n, func(i int) sale { // one in eleven has no customer
		return sale{customerID(mix(i) % (customers + customers/10)), int32(mix(i+1<<30) % 360), int64(mix(i+1<<29) % 10000)}
	})
	d := shop{input(w, sales), input(w, ids), input(w, homes), zeros[uint32](w, regionCount), zeros[int64](w, regionCount), zeros[int](w, 1)}
	want := queryInGo(sales, ids, homes, split)
	l := line{key: fmt.Sprint("query ", w.n), title: fmt.Sprintf("filter, join and group-by, %d million rows", w.n/1e6), work: 16 * float64(w.n), unit: "GB/s"}
	w.besideTwin(l, problem{
		func() error { return d.query(w.dev) },
		[]any{w.n, d.sales, customers, d.ids, d.homes, d.regions, d.sums, d.count},
		func() error { return d.check(w.dev, want) },
	}, twin{"data_library.cu", "query", "Thrust"})
	if !w.onCPU() {
		return w.err
	}
	inGo := func(peer string, share func(n int, work func(lo, hi int))) error {
		l.peer = peer
		return w.measure(l, func() error { queryInGo(sales, ids, homes, share); return nil }, func(int) error { return nil })
	}
	return cmp.Or(w.err, inGo("plain Go", func(n int, work func(lo, hi int)) { work(0, n) }), inGo("Go on all cores", split))
}

func queryInGo(sales []sale, ids, homes []uint32, share func(n int, work func(lo, hi int))) map[uint32]int64 {
	regions := make(map[uint32]uint32, len(ids))
	for i, id := range ids {
		regions[id] = homes[i]
	}
	var mu sync.Mutex
	sums := map[uint32]int64{}
	share(len(sales), func(lo, hi int) {
		own := map[uint32]int64{}
		for _, s := range sales[lo:hi] {
			if s.day > lastDay {
				continue
			}
			if region, ok := regions[s.customer]; ok {
				own[region] += s.cents
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for region, cents := range own {
			sums[region] += cents
		}
	})
	return sums
}

// check compares the result with want, and clears it for the next contestant.
func (d shop) check(q kiln.Queue, want map[uint32]int64) error {
	count, errCount := d.count.At(0)
	regions, errRegions := d.regions.Download()
	sums, errSums := d.sums.Download()
	if err := cmp.Or(errCount, errRegions, errSums, kiln.Clear(q, d.sums)); err != nil {
		return err
	}
	got := map[uint32]int64{}
	for i, region := range regions[:min(count, len(regions))] {
		got[region] = sums[i]
	}
	if count != len(want) || !maps.Equal(got, want) {
		return errors.New("WRONG RESULT: the sums differ from plain Go's")
	}
	return nil
}

package profile

import (
	"strconv"
	"testing"
	"time"
)

func TestHints(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		longest time.Duration
		usage   usage
		want    string
	}{
		{1000 * s, usage{buffers: 1, lifetime: 200 * s, accesses: 9, density: 0.045}, "cold"},
		{1000 * s, usage{buffers: 1, lifetime: 199 * s}, "notcold"},
		{1000 * s, usage{buffers: 1, lifetime: 200 * s, accesses: 10, density: 0.05}, "notcold"},
		{1000 * s, usage{buffers: 2, lifetime: 300 * s}, "notcold"},
		{2 * s, usage{buffers: 1, lifetime: s}, "cold"},
		{2 * s, usage{buffers: 1, lifetime: s, accesses: 1, passedBy: 20, density: 1}, "cold"},
		{2 * s, usage{buffers: 1, lifetime: s, accesses: 1, passedBy: 19, density: 1}, "notcold"},
		{2 * s, usage{buffers: 1, lifetime: s, accesses: 2, passedBy: 999, density: 2}, "notcold"},
		{2 * s, usage{buffers: 1, lifetime: s, accesses: 1001, density: 1001}, "hot"},
		{2 * s, usage{buffers: 2, lifetime: 2 * s, accesses: 2000, density: 2000}, "notcold"},
	} {
		if got := c.usage.hint(c.longest); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTablesAreBounded(t *testing.T) {
	var sites table
	var calls int64
	for i := range 5 * maxSites {
		s, _ := sites.find("kernel"+strconv.Itoa(i/2), "cpu", "device", []uintptr{uintptr(i)})
		s.calls++
	}
	for _, s := range sites.sites {
		calls += s.calls
	}
	if len(sites.sites) != 2*maxSites+1 || calls != 5*maxSites {
		t.Errorf("%d sites have %d calls", len(sites.sites), calls)
	}
}

package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gokiln/kiln"
)

// A result is the time of one call. A peer that ran outside this program has no title and no device.
type result struct {
	line
	device  kiln.DeviceInfo
	seconds float64
}

// rivals reports whether peer did the same work as Kiln's result r, on the same hardware.
func (r result) rivals(peer result) bool {
	if peer.peer == "" || peer.key != r.key {
		return false
	}
	if peer.forEveryGPU {
		return isGPU(r.device) && !(peer.approximate && r.device.Driver == "cuda")
	}
	return peer.device.Name == r.device.Name
}

type table struct {
	peers    bool // those outside this program are wanted
	results  []result
	notes    []string // about peers
	failures []string // of Kiln's
}

func (t *table) note(text string) {
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

func (t *table) fail(name string, d kiln.DeviceInfo, err error) {
	t.failures = append(t.failures, fmt.Sprintf("%s on %s: %v", name, d.Name, err))
}

// ratio returns the time of r's fastest peer over its own, or infinity if it has none.
func (t *table) ratio(r result) float64 {
	least := math.Inf(1)
	for _, peer := range t.results {
		if r.rivals(peer) {
			least = min(least, peer.seconds/r.seconds)
		}
	}
	return least
}

// printSuites sums up each suite on each device.
func (t *table) printSuites(w io.Writer, own []result) {
	suites := map[string][]result{}
	for _, r := range own {
		if r.suite != "" && !math.IsInf(t.ratio(r), 0) {
			name := r.suite + " on " + r.device.Name
			suites[name] = append(suites[name], r)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(suites)) {
		var logs float64
		members := suites[name]
		for _, r := range members {
			logs += math.Log(t.ratio(r))
		}
		worst := slices.MinFunc(members, func(a, b result) int { return cmp.Compare(t.ratio(a), t.ratio(b)) })
		fmt.Fprintf(w, "%s, against the fastest peer: geometric mean %.2f of %d, worst %.2f (%s)\n",
			name, math.Exp(logs/float64(len(members))), len(members), t.ratio(worst), worst.title)
	}
}

func (t *table) print(w io.Writer, devices []kiln.DeviceInfo) {
	for _, d := range devices {
		fmt.Fprintf(w, "%s: %s, %s\n", d.Name, d.Model, d.Version)
	}
	fmt.Fprintln(w, "A ratio is the peer's time over Kiln's: above 1, Kiln is faster. Every result shown was checked.")
	own := slices.DeleteFunc(slices.Clone(t.results), func(r result) bool { return r.peer != "" })
	first := map[string]int{}
	for i, r := range slices.Backward(own) {
		first[r.title] = i
	}
	slices.SortStableFunc(own, func(a, b result) int { return first[a.title] - first[b.title] })
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "\nwork\tKiln on\ttime\trate\tratios")
	for _, r := range own {
		rate := ""
		if r.work > 0 {
			rate = fmt.Sprintf("%.1f %s", r.work/r.seconds/1e9, r.unit)
		}
		var ratios []string
		for _, peer := range t.results {
			if r.rivals(peer) {
				ratios = append(ratios, fmt.Sprintf("%.2f %s (%s)", peer.seconds/r.seconds, peer.peer, formatTime(peer.seconds)))
			}
		}
		fmt.Fprintf(columns, "%s\t%s %s\t%s\t%s\t%s\n", r.title, r.device.Name, r.variant, formatTime(r.seconds), rate, strings.Join(ratios, ", "))
	}
	columns.Flush()
	t.printSuites(w, own)
	for _, note := range t.notes {
		fmt.Fprintln(w, "note:", note)
	}
	for _, failure := range t.failures {
		fmt.Fprintln(w, "FAILED:", failure)
	}
}

func formatTime(seconds float64) string {
	if seconds < 1e-3 {
		return fmt.Sprintf("%.2f us", seconds*1e6)
	}
	return fmt.Sprintf("%.2f ms", seconds*1e3)
}

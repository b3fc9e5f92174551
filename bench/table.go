package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gokiln/kiln"
)

// A result is the time of one call. For a peer that ran outside this program, only the line's
// key and peer are set.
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
	if peer.device.Name == "" {
		return isGPU(r.device)
	}
	return peer.device.Name == r.device.Name
}

type table struct {
	peers    bool // those outside this program are wanted
	results  []result
	notes    []string // about peers
	failures []string // of Kiln's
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

package main

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

// bySorting returns a query's k nearest vectors.
func bySorting(base vectors, query []float32, k int) []int {
	order, squares := make([]int, base.len()), make([]float64, base.len())
	for i := range order {
		order[i] = i
		for d, x := range base.slice(i, i+1).data {
			squares[i] += float64(x-query[d]) * float64(x-query[d])
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(squares[a], squares[b]) })
	return order[:k]
}

func TestSearchAgreesWithSorting(t *testing.T) {
	const lists, k = 9, 4
	base := invent(731, 40)
	queries := base.sample(20)
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		if dev.Info().Software {
			t.Skip("software Vulkan takes long to compile a product, a sort and top-k")
		}
		s, quiet := kiln.NewScope(dev), &progress{w: io.Discard}
		defer s.Close()
		x, err := buildIndex(s, base, lists, 5, quiet)
		if err != nil {
			t.Fatal(err)
		}
		search := func(k, probe int) []neighbours {
			found, err := x.search(s, queries, k, probe, quiet.stage(""))
			if err != nil {
				t.Fatal(err)
			}
			return found
		}
		exact := search(k, lists)
		for i, query := range slices.Collect(queries.rows()) {
			kilntest.Equal(t, exact[i].ids, bySorting(base, query, k))
		}
		if got := recall(search(k, 2), exact); got < 0.9 {
			t.Errorf("two lists of clustered data give a recall of %v", got)
		}
		// One list cannot hold all vectors, and what it lacks must count against the recall.
		few := search(base.len(), 1)
		if n := len(few[0].ids); n == 0 || n > x.sizes[0] || recall(few, search(base.len(), lists)) > 0.5 {
			t.Errorf("one list of at most %d gave %d neighbours", x.sizes[0], n)
		}
	})
}

func TestRunOnHugeAndEqualVectors(t *testing.T) {
	dir := t.TempDir()
	o := options{queries: 1, k: 2, probe: 9, rounds: 2, files: []string{filepath.Join(dir, "base"), filepath.Join(dir, "query")}, output: filepath.Join(dir, "out")}
	os.WriteFile(o.files[0], fvecs([]float32{3e37, 0}, []float32{3e37, 0}, []float32{-3e38, 1}, []float32{1e37, 0}, []float32{0, 0}), 0o666)
	os.WriteFile(o.files[1], fvecs([]float32{6e36, 0}), 0o666)
	dev, err := kiln.OpenDevice("cpu")
	if err != nil {
		t.Fatal(err)
	}
	defer dev.Close()
	var out, log bytes.Buffer
	if err := run(dev, o, &out, &progress{w: &log}); err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(o.output)
	if string(written) != "3 4\n" || !strings.Contains(out.String(), "recall@2: 1.0000") || !strings.Contains(log.String(), "k-means: 2 of 2 (100%)") {
		t.Errorf("it wrote %q, and printed:\n%s%s", written, &out, &log)
	}
}

package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
)

func TestMain(m *testing.M) {
	os.Unsetenv("CLOUD_PROF_JOB_NAME") // with it, Beam's worker would report to Google's profiler
	beam.Init()
	m.Run()
}

func inOneProcess(n int) []Chain {
	all := make([]Chain, n)
	for i := range all {
		all[i].Start = int64(i + 1)
		Follow(i, all)
	}
	return all
}

// onPrism runs the pipeline, which fails unless its chains are those wanted.
func onPrism(t *testing.T, want []Chain, longest Chain, batchSize int) (beam.PipelineResult, error) {
	t.Setenv("TMPDIR", t.TempDir()) // Beam leaves a file there
	p, s := beam.NewPipelineWithRoot()
	got := chains(s, int64(len(want)), batchSize)
	passert.EqualsList(s, got, want)
	passert.Equals(s, beam.Combine(s, longer, got), longest)
	return beam.Run(t.Context(), "prism", p)
}

func TestPipelineAgreesWithOneProcess(t *testing.T) {
	const n, batchSize = 9999, 256
	want := inOneProcess(n)
	result, err := onPrism(t, want, Chain{6171, 261}, batchSize) // the known record below 10,000
	if err != nil {
		t.Fatal(err)
	}
	var launched int64
	for _, c := range result.Metrics().AllMetrics().Counters() {
		if c.Name() == "launches" {
			launched += c.Result()
		}
	}
	// Each shard may end in a short batch.
	if launched <= n/batchSize || launched > n/batchSize+shards {
		t.Errorf("%d launches for %d elements in batches of %d", launched, n, batchSize)
	}
}

func TestFewerElementsThanShards(t *testing.T) {
	want := inOneProcess(3)
	if _, err := onPrism(t, want, want[2], 256); err != nil {
		t.Error(err)
	}
	wrong := slices.Clone(want)
	wrong[1].Steps++
	if _, err := onPrism(t, wrong, want[2], 256); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("a wrong result gave %v", err)
	}
}

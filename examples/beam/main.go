// Beam finds the longest Collatz chain in an Apache Beam pipeline, with a Kiln kernel as one step.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
)

func init() {
	register.DoFn3x1[context.Context, int64, func(Chain), error](&followFn{})
	register.Function2x0(count)
	register.Function2x1(longer)
	register.Function1x0(report)
	register.Emitter1[int64]()
	register.Emitter1[Chain]()
}

// A span is the numbers from First to Last.
type span struct{ First, Last int64 }

// shards is how many workers can share the numbers.
const shards = 16

func count(s span, emit func(int64)) {
	for n := s.First; n <= s.Last; n++ {
		emit(n)
	}
}

// chains adds the steps that give a Chain for each start from 1 to n.
func chains(s beam.Scope, n int64, batchSize int) beam.PCollection {
	var spans []span
	for i := range int64(shards) {
		spans = append(spans, span{n*i/shards + 1, n * (i + 1) / shards})
	}
	starts := beam.ParDo(s, count, beam.Reshuffle(s, beam.CreateList(s, spans)))
	return beam.ParDo(s, &followFn{BatchSize: batchSize}, starts)
}

func longer(a, b Chain) Chain {
	if a.Steps > b.Steps || a.Steps == b.Steps && a.Start < b.Start {
		return a
	}
	return b
}

func report(c Chain) {
	fmt.Printf("the longest chain starts at %d and has %d steps\n", c.Start, c.Steps)
}

func main() {
	n := flag.Int64("n", 1_000_000, "the last start to try")
	batchSize := flag.Int("batch", 1<<16, "elements in one launch")
	flag.Parse()
	beam.Init() // on a remote worker, this serves the pipeline and never returns
	if *n < 1 || *n > maxStart || *batchSize < 1 || flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "beam: -n must be from 1 to %d and -batch positive, with no arguments after them\n", maxStart)
		os.Exit(2)
	}
	p, s := beam.NewPipelineWithRoot()
	beam.ParDo0(s, report, beam.Combine(s, longer, chains(s, *n, *batchSize)))
	if _, err := beam.Run(context.Background(), cmp.Or(*runners.Runner, "prism"), p); err != nil {
		fmt.Fprintln(os.Stderr, "beam:", err)
		os.Exit(1)
	}
}

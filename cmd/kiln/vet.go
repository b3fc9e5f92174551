package main

import (
	"cmp"
	"flag"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/recording"
	"github.com/gokiln/kiln/vet"
	"golang.org/x/tools/go/analysis/unitchecker"
)

func init() {
	register(&command{
		name:    "vet",
		args:    "[-tags list] [packages]",
		summary: "report what gen would refuse, stale output and likely mistakes",
		help: `Vet compiles the packages' kernels as gen does, and writes nothing. It reports the kernels
that gen would refuse, output that is stale, and code that is allowed but probably wrong or slow.
As with "go vet", any report makes the exit status 1.

The go command can run the same checks:

	go vet -vettool="$(go tool -n kiln)" ./...`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			tags := tagsFlag(flags)
			return func(patterns []string) error {
				plan, err := makePlan(*tags, patterns)
				if plan == nil {
					return err
				}
				misdirected, loadErr := recording.Find(frontend.SplitTags(*tags), patterns...)
				return cmp.Or(err, reportAll(slices.Concat(plan.Warnings(), misdirected, staleOutputs(plan))), loadErr)
			}
		},
	})
}

// serveGoVet answers a call from "go vet -vettool" and exits. For any other call it returns.
func serveGoVet(args []string) {
	if len(args) == 0 {
		return
	}
	first, last := args[0], args[len(args)-1]
	isUnit := strings.HasSuffix(last, ".cfg") && (len(args) == 1 || strings.HasPrefix(first, "-"))
	if isUnit || first == "-V=full" || first == "-flags" {
		unitchecker.Main(vet.Analyzer)
	}
}

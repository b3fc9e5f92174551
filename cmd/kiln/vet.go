package main

import (
	"cmp"
	"flag"
)

func init() {
	register(&command{
		name:    "vet",
		args:    "[-tags list] [packages]",
		summary: "report what gen would refuse, stale output and likely mistakes",
		help: `Vet compiles the packages' kernels as gen does, and writes nothing. It reports the kernels
that gen would refuse, output that is stale, and code that is allowed but probably wrong or slow.
As with "go vet", any report makes the exit status 1.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			tags := tagsFlag(flags)
			return func(patterns []string) error {
				plan, err := makePlan(*tags, patterns)
				if plan == nil {
					return err
				}
				return cmp.Or(err, reportAll(append(plan.Warnings(), staleOutputs(plan)...)))
			}
		},
	})
}

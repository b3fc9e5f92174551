package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/gen"
	_ "github.com/gokiln/kiln/launch" // so that "go mod vendor" copies it before any launcher imports it
)

func init() {
	register(&command{
		name:    "gen",
		args:    "[-check] [-tags list] [packages]",
		summary: "write the launchers of kernels",
		help: `Gen translates each function marked //kiln:kernel. It writes the launchers to kiln_gen.go in
the package, and the kernels' IR to the folder kiln_gen beside it. Kernels in tests or under a
build constraint get a file and a folder of their own. Commit the output: whoever imports the
package then needs only "go build".

The default package is the one in the current folder. If any kernel is refused, nothing is written.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			check := flags.Bool("check", false, "write nothing, and fail if any output is stale")
			tags := tagsFlag(flags)
			return func(patterns []string) error {
				if *check {
					return checkGenerated(*tags, patterns)
				}
				return generate(*tags, patterns)
			}
		},
	})
}

func tagsFlag(flags *flag.FlagSet) *string {
	return flags.String("tags", "", "a comma-separated `list` of build tags, as for go build")
}

const errFileForPackage = usageError("name a package, not a file: a package's launchers share a file of their own")

func isGoFile(pattern string) bool {
	info, err := os.Stat(pattern)
	return strings.HasSuffix(pattern, ".go") && err == nil && !info.IsDir()
}

// makePlan compiles the packages' kernels, and reports those that it refuses.
func makePlan(tags string, patterns []string) (*gen.Plan, error) {
	for _, pattern := range patterns {
		if isGoFile(pattern) {
			return nil, errFileForPackage
		}
		if strings.HasPrefix(pattern, "-") {
			return nil, usageError(fmt.Sprintf("the flag %s must come before the packages", pattern))
		}
	}
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	// Collecting a small heap that only grows is a third of a short run. Untouched, this takes no memory.
	defer runtime.KeepAlive(make([]byte, min(64<<20, addressSpaceLeft()/32)))
	collectEarly()
	plan, err := gen.Make(frontend.Config{Tags: frontend.SplitTags(tags)}, patterns...)
	if err != nil {
		return nil, err
	}
	return plan, reportAll(plan.Errors)
}

// reportAll prints problems, and fails if there are any.
func reportAll(problems []error) error {
	for _, problem := range problems {
		fmt.Fprintln(os.Stderr, problem)
	}
	if len(problems) > 0 {
		return exitStatus(exitBadInput)
	}
	return nil
}

func generate(tags string, patterns []string) error {
	plan, err := makePlan(tags, patterns)
	if err != nil {
		return err
	}
	return plan.Apply()
}

func checkGenerated(tags string, patterns []string) error {
	plan, err := makePlan(tags, patterns)
	if err != nil {
		return err
	}
	return reportAll(staleOutputs(plan))
}

func staleOutputs(plan *gen.Plan) (stale []error) {
	for _, c := range plan.Changes {
		if err := c.StaleError(); err != nil {
			stale = append(stale, err)
		}
	}
	return stale
}

// collectEarly keeps garbage from doubling the gigabyte that the largest table takes, or from filling a capped address space.
func collectEarly() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(min(1280<<20, addressSpaceLeft()/4*3))
	}
}

package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/atomicfile"
)

// A buildTarget declares the flags that only it takes, and returns what compiles for it.
type buildTarget func(flags *flag.FlagSet) func(job *buildJob) ([]buildOutput, error)

var buildTargets = map[string]buildTarget{}

// registerTarget adds a target to "kiln build". Each target's file calls it from init.
func registerTarget(name string, t buildTarget) { buildTargets[name] = t }

// A buildJob is one call of "kiln build".
type buildJob struct {
	launched bool   // the kernels are wanted as their launchers run them, with the program's package variables
	path     string // the input, as it was given
	file     *input // nil if that names a Go package
	kernel   string // the only one to compile, unless empty
	tags     string
	explain  bool // -explain was given
	text     bool // outputs need their text
}

// A buildOutput is a file to write.
type buildOutput struct {
	name string
	data []byte
	text []byte // what -S prints for it, if anything
}

func init() {
	register(&command{
		name:    "build",
		args:    "-target name [-kernel NAME] [-S] [-explain] -o DIR input",
		summary: "compile kernels for use from any language",
		help: `Build compiles the kernels of a Go package, or of a file of Kiln IR ("-" is standard input).
For each it writes the code, such as KERNEL.spv or KERNEL.ptx, and KERNEL.json, which describes
the arguments. With -S it prints the code as text, and -o may be left out.
With -explain it prints the checks and 64-bit arithmetic that remain, by line, and the memory
that each kernel takes; -target may then be left out too. It then describes the kernels as their
launchers run them, and says which package variables each launch reads, and why.

For amd64 and arm64 it writes KERNEL.s, the code that the device cpu would run, which is only for
reading. There -explain says which lines gather, scatter or go lane by lane.

For metal the input may also be LLVM text or bitcode, whose entry -kernel names, and the output
is one INPUT.metallib with its INPUT.json. With -native, on a Mac, there are also Metal's binary
archive of it, and each kernel's machine code in a file such as KERNEL.g13s.bin.

If any kernel is refused, nothing is written. docs/targets.md and docs/metal.md say how to
launch the output.`,
		setup: setupBuild,
	})
}

func setupBuild(flags *flag.FlagSet) func([]string) error {
	names := slices.Sorted(maps.Keys(buildTargets))
	list := strings.Join(names, ", ")
	var job buildJob
	target := flags.String("target", "", "the `name` of what to compile for: "+list)
	dir := flags.String("o", "", "the `folder` to write to")
	tags := tagsFlag(flags)
	flags.StringVar(&job.kernel, "kernel", "", "compile only the kernel of this `name`")
	flags.BoolVar(&job.text, "S", false, "print the code as text")
	explaining := &job.explain
	flags.BoolVar(explaining, "explain", false, "say what the optimiser left in each kernel, and why")

	compilers, owners := map[string]func(*buildJob) ([]buildOutput, error){}, map[string]string{}
	for _, name := range names {
		own := flag.NewFlagSet(name, flag.ContinueOnError)
		compilers[name] = buildTargets[name](own)
		own.VisitAll(func(f *flag.Flag) {
			flags.Var(f.Value, f.Name, "for "+name+", "+f.Usage)
			owners[f.Name] = name
		})
	}
	return func(args []string) error {
		var misplaced error
		flags.Visit(func(f *flag.Flag) {
			if owner := owners[f.Name]; owner != "" && owner != *target {
				misplaced = usageError(fmt.Sprintf("-%s is only for -target %s", f.Name, owner))
			}
		})
		switch {
		case len(args) != 1:
			return usageError("give one Go package or one file, after the flags")
		case *explaining && *target == "" && *dir == "" && !job.text && misplaced == nil:
		case *target == "":
			return usageError("give -target, one of " + list)
		case compilers[*target] == nil:
			return usageError(fmt.Sprintf("unknown target %q: the targets are %s", *target, list))
		case misplaced != nil:
			return misplaced
		case *dir == "" && !job.text && !*explaining:
			return usageError("give -o to write files, or -S to print text")
		}
		job.path, job.tags, job.launched = args[0], *tags, *target == ""
		if err := job.open(); err != nil {
			return err
		}
		var outputs, explanations []buildOutput
		var err error
		if *target != "" {
			outputs, err = compilers[*target](&job)
		}
		if *explaining && err == nil && cpuTargets[*target] == nil {
			explanations, err = explain(&job)
		}
		if err != nil {
			return err
		}
		return cmp.Or(writeOutputs(*dir, outputs), printOutputs(append(outputs, explanations...)))
	}
}

func writeOutputs(dir string, outputs []buildOutput) error {
	if dir == "" {
		return nil
	}
	taken := map[string]bool{}
	for _, out := range outputs {
		if taken[out.name] {
			return fmt.Errorf("%s: two kernels would share this file: build them one at a time", filepath.Join(dir, out.name))
		}
		taken[out.name] = true
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, out := range outputs {
		if err := atomicfile.WriteBytes(filepath.Join(dir, out.name), out.data); err != nil {
			return err
		}
	}
	return nil
}

func printOutputs(outputs []buildOutput) error {
	for _, out := range outputs {
		if len(out.text) > 0 {
			if _, err := os.Stdout.Write(out.text); err != nil {
				return err
			}
		}
	}
	return nil
}

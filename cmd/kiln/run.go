package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"

	"github.com/gokiln/kiln/internal/frontend"
)

func init() {
	register(&command{
		name:    "run",
		args:    "[-tags list] package [args...]",
		summary: "write the launchers, then run a program",
		help: `Run does "kiln gen" for the package and for those of your own that it imports, and then
"go run". Whatever follows the package goes to the program.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			tags := tagsFlag(flags)
			return func(args []string) error { return runProgram(*tags, args) }
		},
	})
}

func runProgram(tags string, args []string) error {
	if len(args) == 0 {
		return usageError("name the package to run")
	}
	if isGoFile(args[0]) {
		return errFileForPackage
	}
	var goFlags []string
	if tags != "" {
		goFlags = []string{"-tags", tags}
	}
	imported, err := importsWithKernels(goFlags, args[0])
	if err != nil {
		return err
	}
	if err := generate(tags, append(imported, args[0])); err != nil {
		return err
	}
	program := exec.Command("go", slices.Concat([]string{"run"}, goFlags, args)...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	// The terminal interrupts the program too, and that decides when to stop.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	err = program.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitStatus(max(exit.ExitCode(), exitBadInput))
	}
	return err
}

// importsWithKernels returns the packages of the main module that a package depends on,
// and that have a directive.
func importsWithKernels(goFlags []string, pattern string) (paths []string, err error) {
	list := exec.Command("go", slices.Concat([]string{"list", "-e", "-deps", "-json=ImportPath,Dir,GoFiles,DepOnly,Module"}, goFlags, []string{"--", pattern})...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: go list: %w", pattern, err)
	}
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p struct {
			ImportPath, Dir string
			GoFiles         []string
			DepOnly         bool
			Module          struct{ Main bool }
		}
		if err := packages.Decode(&p); err != nil {
			return nil, err
		}
		if p.DepOnly && p.Module.Main && slices.ContainsFunc(p.GoFiles, func(name string) bool {
			text, _ := os.ReadFile(filepath.Join(p.Dir, name))
			return frontend.MentionsKernel(text)
		}) {
			paths = append(paths, p.ImportPath)
		}
	}
	return paths, nil
}

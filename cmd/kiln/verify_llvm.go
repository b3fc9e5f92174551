package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/verify"
)

func verifyLLVM(in *input, opts verifyOptions) error {
	// Nearly all that is allocated stays in use to the end, so collecting often is wasted time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	modules, err := in.llvmModules()
	for _, m := range modules {
		err = errors.Join(err, reportLLVM(m, opts))
	}
	return err
}

// reportLLVM verifies m. If it is valid, any warnings are printed; if not, they are part of the error.
func reportLLVM(m *llvm.Module, opts verifyOptions) error {
	var report strings.Builder
	valid := true
	for _, p := range verify.Module(m, verify.Options{MemProf: opts.memprof, Lint: opts.lint}) {
		fmt.Fprintln(&report, p)
		valid = valid && p.Warning
	}
	if !valid {
		return errors.New(strings.TrimSuffix(report.String(), "\n"))
	}
	fmt.Fprint(os.Stderr, report.String())
	return verifyAIR(m, opts)
}

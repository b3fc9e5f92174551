// Package randkernel compares Kiln with the Go compiler on random kernels.
//
// Kernels are built in batches, each one Go package that both compilers read. A batch is then
// plain data, which can be saved and tried on a machine that has a GPU but no Go.
package randkernel

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/randkernel/program"
)

// A Kernel is a program after both compilers have had it.
type Kernel struct {
	Seed      uint64
	Uses      map[string]int
	IR        string
	Refusal   string // in place of IR
	Refusable bool   // so that a refusal is no failure
	Trial     *trial.Trial
}

// Generate returns the programs for n seeds.
func Generate(firstSeed uint64, n int) []*program.Program {
	programs := make([]*program.Program, n)
	for i := range programs {
		programs[i] = program.New(firstSeed + uint64(i))
	}
	return programs
}

func suffix(i int) string { return fmt.Sprint("_", i) }

// Build runs the programs as plain Go, and gives them to the front end.
// It needs the Go toolchain, and must be called inside Kiln's checkout.
func Build(programs []*program.Program) ([]Kernel, error) {
	dir, err := os.MkdirTemp("", "randkernel")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := writeModule(dir, programs); err != nil {
		return nil, err
	}
	trials, err := runInGo(dir)
	if err != nil {
		return nil, err
	}
	kernels := make([]Kernel, len(programs))
	for i, p := range programs {
		kernels[i] = Kernel{Seed: p.Seed, Uses: p.Uses, Refusable: p.Refusable, Trial: trials[i]}
	}
	return kernels, compile(dir, kernels)
}

// The module's path lets it import Kiln's internal packages.
const (
	goMod = `module github.com/gokiln/kiln/batch
go 1.26.0
require github.com/gokiln/kiln v0.0.0
replace github.com/gokiln/kiln => %q
`
	casesFile = `//go:build oracle

package batch

import "github.com/gokiln/kiln/gpu"
import "github.com/gokiln/kiln/internal/test/kerneltest/trial"

var _ gpu.XY
var Cases = []func() trial.Case{
%s}
`
	mainFile = `package main

import ("encoding/gob"; "os")
import "github.com/gokiln/kiln/batch"
import "github.com/gokiln/kiln/internal/test/kerneltest/trial"

func main() {
	var trials []*trial.Trial
	for _, newCase := range batch.Cases {
		c := newCase()
		trials = append(trials, c.Run(0))
	}
	if err := gob.NewEncoder(os.Stdout).Encode(trials); err != nil {
		panic(err)
	}
}
`
)

var goEnv = []string{"GOFLAGS=-mod=mod", "GOWORK=off", "GOPROXY=off", "CGO_ENABLED=0"}

func writeModule(dir string, programs []*program.Program) error {
	root := judge.ModuleRoot()
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	if err != nil {
		return fmt.Errorf("kernels can be built only inside Kiln's checkout: %w", err)
	}
	files := map[string]string{"go.mod": fmt.Sprintf(goMod, root), "go.sum": string(sums), "prelude.go": program.Prelude, "oracle/main.go": mainFile}
	var cases strings.Builder
	for i, p := range programs {
		files[fmt.Sprintf("k%d.go", i)] = p.File(suffix(i))
		fmt.Fprintf(&cases, "func() trial.Case { return %s },\n", p.Case(suffix(i)))
	}
	files["cases.go"] = fmt.Sprintf(casesFile, &cases)
	err = os.Mkdir(filepath.Join(dir, "oracle"), 0o777)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return err
}

// runInGo turns off Go's optimiser, which is then quicker, and no suspect when results differ.
func runInGo(dir string) (trials []*trial.Trial, err error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", "run", "-tags=oracle", "-gcflags=github.com/gokiln/kiln/batch=-N -l -dwarf=false", "./oracle")
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), goEnv...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("running the kernels as plain Go: %w\n%s", err, &stderr)
	}
	return trials, gob.NewDecoder(bytes.NewReader(out)).Decode(&trials)
}

func compile(dir string, kernels []Kernel) error {
	packages, err := frontend.Load(frontend.Config{Dir: dir, Env: goEnv}, ".")
	if err != nil {
		return err
	}
	texts := map[string]string{}
	for _, k := range packages[0].Kernels {
		for _, instance := range k.Instances {
			texts[k.Func.Name()] = instance.IR.String()
		}
	}
	for i := range kernels {
		k := &kernels[i]
		if k.IR = texts["K"+suffix(i)]; k.IR != "" {
			continue
		}
		k.Refusal = "refused"
		for _, d := range packages[0].Errors {
			if strings.Contains(d.Error(), fmt.Sprintf("k%d.go:", i)) {
				k.Refusal += ": " + d.Message
			}
		}
	}
	return nil
}

// Save writes a batch to a file.
func Save(path string, kernels []Kernel) error {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	if err := errors.Join(gob.NewEncoder(zipped).Encode(kernels), zipped.Close()); err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, data.Bytes())
}

// Load reads what Save wrote.
func Load(path string) (kernels []Kernel, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	zipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = gob.NewDecoder(zipped).Decode(&kernels)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a saved batch: %w", path, err)
	}
	return kernels, nil
}

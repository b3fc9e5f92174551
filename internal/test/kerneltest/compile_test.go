package kerneltest

import (
	"errors"
	"flag"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/test/kerneltest/testdata/kernels"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

var (
	saveDir   = flag.String("save", "", "write the front end's output for each case to this `folder`")
	replayDir = flag.String("replay", "", "read the front end's output from this `folder`, and so need no Go toolchain")
)

var cases = sync.OnceValue(kernels.Cases)

var compiled = sync.OnceValues(func() (*frontend.Package, error) {
	packages, err := frontend.Load(frontend.Config{Dir: "testdata/kernels"}, ".")
	if err != nil {
		return nil, err
	}
	return packages[0], nil
})

// kernelFor returns the front end's output for a case.
func kernelFor(t *testing.T, c *trial.Case) *ir.Kernel {
	t.Helper()
	load := compileCase
	if *replayDir != "" {
		load = readCase
	}
	k, err := load(c)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func readCase(c *trial.Case) (*ir.Kernel, error) {
	path := filepath.Join(*replayDir, c.Name+".kir")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, string(text))
}

func compileCase(c *trial.Case) (*ir.Kernel, error) {
	p, err := compiled()
	if err != nil {
		return nil, err
	}
	for _, k := range p.Kernels {
		for _, instance := range k.Instances {
			if k.Func.Name() == c.Function && suits(instance, c) {
				return instance.IR, nil
			}
		}
	}
	return nil, errors.New("the front end gave no instance for this case")
}

func suits(instance *frontend.Instance, c *trial.Case) bool {
	var names []string
	for _, t := range instance.TypeArgs {
		names = append(names, types.TypeString(t, (*types.Package).Name))
	}
	differs := func(f frontend.Fixed) bool { return fmt.Sprint(c.Args[f.Param-1]) != f.Value.ExactString() }
	return strings.Join(names, ",") == c.TypeArgs && !slices.ContainsFunc(instance.Fixed, differs)
}

func TestFrontEndTakesEveryKernel(t *testing.T) {
	if *replayDir != "" {
		t.Skip("the front end's output is replayed")
	}
	p, err := compiled()
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range p.Errors {
		t.Error(d)
	}
	tried := map[*ir.Kernel]bool{}
	for _, c := range cases() {
		if k, err := compileCase(&c); err == nil {
			tried[k] = true
			if *saveDir != "" {
				save(t, *saveDir, c.Name, k)
			}
		}
	}
	for _, k := range p.Kernels {
		for _, instance := range k.Instances {
			if !tried[instance.IR] {
				t.Errorf("%s has no case", instance.Name)
			}
		}
	}
}

func save(t *testing.T, dir, name string, k *ir.Kernel) {
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, name+".kir"), []byte(k.String()), 0o666)); err != nil {
		t.Fatal(err)
	}
}

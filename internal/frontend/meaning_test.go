package frontend_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/testdata/meaning"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

func load(t *testing.T, config frontend.Config, pattern string) *frontend.Package {
	t.Helper()
	packages, err := frontend.Load(config, pattern)
	if err != nil {
		t.Fatal(err)
	}
	return packages[0]
}

func outcome(value int64, err error) string {
	if fault, ok := errors.AsType[*abi.Fault](err); ok {
		return fmt.Sprintf("%s:%d: %s", fault.File, fault.Line, fault.Message)
	}
	return fmt.Sprint(value, err)
}

func TestKernelsMeanWhatTheyDoInGo(t *testing.T) {
	const indices = 32
	p := load(t, frontend.Config{}, "./testdata/meaning")
	for _, d := range p.Errors {
		t.Error(d)
	}
	if len(p.Kernels) != len(meaning.Kernels) {
		t.Errorf("found %d kernels, want %d", len(p.Kernels), len(meaning.Kernels))
	}
	for _, k := range p.Kernels {
		for _, instance := range k.Instances {
			t.Run(instance.Name, func(t *testing.T) {
				program, err := interp.Compile(instance.IR)
				if err != nil {
					t.Fatal(err)
				}
				got, want := make([]int64, indices), make([]int64, indices)
				job, err := program.Bind(interp.Launch{
					Extent: [3]int{indices, 1, 1},
					Args:   []interp.Arg{{Bytes: unsafe.Slice((*byte)(unsafe.Pointer(&got[0])), 8*indices)}},
				})
				if err != nil {
					t.Fatal(err)
				}
				for i := range indices {
					gotErr := job.Run(i, i+1)
					wantErr := cputhread.Catch(func() error { meaning.Kernels[instance.Name](i, want); return nil })
					if g, w := outcome(got[i], gotErr), outcome(want[i], wantErr); g != w {
						t.Errorf("index %d: got %s, want %s", i, g, w)
					}
				}
				if text := instance.IR.String(); strings.Contains(text, p.Dir) {
					t.Errorf("the IR holds the path %s", p.Dir)
				}
			})
		}
	}
}

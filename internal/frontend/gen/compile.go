package gen

import (
	"fmt"
	"go/types"
	"os"
	"runtime"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/embedded"
	writer "github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/internal/backend/target"
	checkcompile "github.com/gokiln/kiln/internal/compiler/check/compile"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/frontend"
	"golang.org/x/sync/errgroup"
)

// compile returns the packed code of each instance in p, or else adds all of p's errors to errs.
func compile(p *frontend.Package, errs *errorList) (code map[*frontend.Instance]string, ok bool) {
	type result struct {
		instance *frontend.Instance
		code     string
		err      error
	}
	var results []*result
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, k := range p.Kernels {
		for _, instance := range k.Instances {
			r := &result{instance: instance}
			results = append(results, r)
			workers.Go(func() error {
				r.code, r.err = compileInstance(p, k, instance)
				return nil
			})
		}
	}
	workers.Wait()

	for _, d := range p.Errors {
		errs.add(d)
	}
	code, ok = map[*frontend.Instance]string{}, len(p.Errors) == 0
	for _, r := range results {
		code[r.instance] = r.code
		if r.err != nil {
			ok = false
			for _, d := range p.Diagnose(r.err) {
				errs.add(d)
			}
		}
	}
	return code, ok
}

// vulkanTileBytes is the shared memory that NVIDIA's Vulkan driver grants. Larger tiles are tuned for CUDA,
// and code for the few other devices that could hold them would triple the kernel's size.
const vulkanTileBytes = 48 << 10

func compileInstance(p *frontend.Package, k *frontend.Kernel, instance *frontend.Instance) (code string, err error) {
	defer func() {
		if os.Getenv("KILN_TRACE") != "" {
			return
		}
		if r := recover(); r != nil {
			err = errorAt(p, k.Func, "internal error in compiling %s: %v (KILN_TRACE=1 shows where)", instance.Name, r)
		}
	}()
	var programs []*abi.Program
	for _, name := range []string{abi.TargetSPIRV, abi.TargetPTX} {
		if name == abi.TargetSPIRV && tiles.SharedBytes(instance.IR, tiles.Unit{}) > vulkanTileBytes {
			lean, err := writer.MatrixVariants(instance.IR) // some need less than plain code
			if err != nil {
				return "", err
			}
			// No device has this feature, so a launch gives it as the reason.
			reason := fmt.Sprintf("tiles that fit in %d KiB of shared memory", vulkanTileBytes>>10)
			programs = append(append(programs, lean...), &abi.Program{Target: name, Requires: []string{reason}})
			continue
		}
		found, err := target.Programs(instance.IR, name)
		if err != nil {
			return "", err
		}
		programs = append(programs, found...)
	}
	rehearsal, err := checkcompile.Program(instance.IR)
	if err != nil {
		return "", err
	}
	return embedded.Pack(append(programs, rehearsal)), nil
}

// An errorList says each thing once, however many instances or kernels meet it.
type errorList struct {
	list []error
	seen map[string]bool
}

func (l *errorList) add(err error) {
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	if text := err.Error(); !l.seen[text] {
		l.seen[text] = true
		l.list = append(l.list, err)
	}
}

func errorAt(p *frontend.Package, at types.Object, format string, args ...any) error {
	return &frontend.Diagnostic{Pos: p.Fset.Position(at.Pos()), Message: fmt.Sprintf(format, args...)}
}

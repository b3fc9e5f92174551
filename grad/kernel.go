package grad

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"weak"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// A kernel is what has been worked out for one of the program's kernels. It lasts as long as that does.
type kernel struct {
	*adjoint.Source
	offsets   []int    // of each parameter in an argument block
	layouts   []layout // of each buffer parameter's type
	effects   memo[string, []adjoint.Effect]
	gradients memo[string, []gradient]
	needs     memo[string, []int]
}

type gradient struct {
	*adjoint.Gradient
	compiled *jit.Kernel
}

var kernels memo[weak.Pointer[driver.Kernel], *kernel]

func kernelOf(e *host.Event) (*kernel, error) {
	key := weak.Make(e.Kernel)
	return kernels.get(key, func() (*kernel, error) {
		runtime.AddCleanup(e.Kernel, kernels.made.Delete, any(key))
		return newKernel(e)
	})
}

func newKernel(e *host.Event) (k *kernel, err error) {
	defer asError(&err)
	var code abi.Code
	if code, _ = e.Kernel.Fuser.(abi.Code); code != nil && e.Limited() {
		if code, err = e.Kernel.Fuser.Limited(); err != nil {
			return nil, err
		}
	}
	stored, ok := code.(*target.Kernel)
	if !ok {
		return nil, errors.New("it has no IR")
	}
	source, err := stored.Source()
	if err != nil {
		return nil, err
	}
	k = &kernel{}
	k.offsets, _ = params.Offsets(source)
	for _, p := range source.Params {
		var l layout
		if isBuffer(p) {
			l = layoutOf(adjoint.Floats(p.Mem), p.Mem.Stride)
		}
		k.layouts = append(k.layouts, l)
	}
	k.Source, err = adjoint.Prepare(source, !stored.Confine)
	return k, err
}

// asError keeps a mistake of the compiler from ending the user's program.
func asError(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("internal error in differentiating: %v", r)
	}
}

func isBuffer(p ir.Param) bool { return p.Mem != nil && p.Mem.Space == ir.Buffer }

func keyOf(buffers []adjoint.Buffer, spread int64) string {
	key := make([]byte, 0, 64)
	for _, b := range buffers {
		key = append(key, byte(b.Class), byte(b.Class>>8), byte(b.Varies.Words), bit(b.Varies.Declared)|bit(b.Lost)<<1|bit(b.Wanted)<<2)
	}
	return string(append(key, byte(spread)))
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (k *kernel) effectsOf(buffers []adjoint.Buffer) []adjoint.Effect {
	effects, _ := k.effects.get(keyOf(buffers, 0), func() ([]adjoint.Effect, error) { return k.Effects(buffers), nil })
	return effects
}

func (k *kernel) gradientOf(buffers []adjoint.Buffer, spread int64) ([]gradient, error) {
	return k.gradients.get(keyOf(buffers, spread), func() (parts []gradient, err error) {
		defer asError(&err)
		if strings.HasSuffix(k.Kernel.Name, adjoint.Suffix) {
			return nil, errNested
		}
		derived, err := k.Derive(buffers, spread)
		if err != nil {
			return nil, err
		}
		for _, part := range derived {
			compiled, err := jit.Compile(part.Kernel)
			if err != nil {
				return nil, err
			}
			parts = append(parts, gradient{part, compiled})
		}
		return parts, nil
	})
}

// needed returns the classes of buffers whose contents a gradient may need, whichever inputs are asked for.
func (k *kernel) needed(classes []adjoint.Buffer) []int {
	needs, _ := k.needs.get(keyOf(classes, 0), func() (needs []int, _ error) {
		all := make([]adjoint.Buffer, len(classes))
		for i, p := range k.Kernel.Params {
			if all[i].Class = classes[i].Class; isBuffer(p) {
				all[i].Wanted, all[i].Varies = true, adjoint.Varies{Declared: true, Words: floatOfSize(p.Mem)}
			}
		}
		derived, err := k.deriveSafely(all)
		for i, effect := range k.Effects(all) {
			// Fewer inputs may have a gradient where all do not.
			if err != nil && effect.Loads {
				needs = append(needs, classes[i].Class)
			}
		}
		for _, arg := range derived {
			if arg.Kind == adjoint.Kept || arg.Kind == adjoint.Copied {
				needs = append(needs, arg.Of)
			}
		}
		return needs, nil
	})
	return needs
}

func (k *kernel) deriveSafely(buffers []adjoint.Buffer) (_ []adjoint.Arg, err error) {
	defer asError(&err)
	return k.Needs(buffers)
}

// floatOfSize returns a type of float that a buffer of integers could be carrying, or Void.
func floatOfSize(m *ir.Memory) ir.Type {
	if len(adjoint.Floats(m)) > 0 || m.Stride != int64(m.Elem.Size()) {
		return ir.Void
	}
	return map[int64]ir.Type{1: ir.F8E5M2, 2: ir.F16, 4: ir.F32, 8: ir.F64}[m.Stride]
}

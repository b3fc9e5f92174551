package fuse

import (
	"encoding/binary"
	"flag"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

var seeds = flag.Uint64("seeds", 300, "how many random kernels to try")

func addressOf(bytes []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(bytes))))
}

// stepOf returns a launch as a graph has it.
func stepOf(k *ir.Kernel, l interp.Launch) abi.Step {
	step := abi.Step{Name: k.Name, Extent: l.Extent, Args: make([]byte, abi.HeaderSize(abi.Axes(k.Rank)))}
	for i, p := range k.Params {
		if arg := l.Args[i]; p.Mem != nil {
			step.Args = abi.AppendBuffer(step.Args, addressOf(arg.Bytes), len(arg.Bytes)/int(p.Mem.Stride))
			step.Scratch, step.Filled = append(step.Scratch, 0), append(step.Filled, false)
		} else {
			step.Args = abi.AppendValue(step.Args, binary.LittleEndian.AppendUint64(nil, arg.Bits), 8)
		}
	}
	return step
}

// launchOf returns that of a fused kernel, whose buffers are among those of from.
func launchOf(k *ir.Kernel, stage Stage, from interp.Launch) interp.Launch {
	l := interp.Launch{Extent: stage.Extent, Args: make([]interp.Arg, len(k.Params))}
	offsets, _ := params.Offsets(k)
	for i, p := range k.Params {
		if p.Mem == nil {
			l.Args[i].Bits = bitsOf(stage.Args[offsets[i]:][:p.Value.Type.Size()])
			continue
		}
		address, _ := abi.ReadBuffer(stage.Args, offsets[i])
		for _, arg := range from.Args {
			if arg.Bytes != nil && addressOf(arg.Bytes) == address {
				l.Args[i] = arg
			}
		}
	}
	return l
}

// The kernels of internal/test/graphs are few and plain. These have every kind of index, test and loop,
// and so try what facts.go proves. Each is fused with itself if it can be, and else made a run of one.
func TestRandomKernelsInRuns(t *testing.T) {
	var faults, pairs int
	for seed := range *seeds {
		k, launches := irtrial.Random(seed)
		source, err := NewSource(k, [32]byte{}, false)
		if err != nil {
			t.Fatal(err)
		}
		for i, l := range launches {
			want, err := irtrial.Run(k, l)
			if err != nil {
				t.Fatal(err)
			}
			l = irtrial.Fresh(l)
			p := new(planner)
			p.launches = []*launch{p.prepare(stepOf(k, l), source), p.prepare(stepOf(k, l), source)}
			if first := p.launches[0]; want.Fault != nil && first.facts != nil && first.doubt == nil {
				t.Fatalf("seed %d, launch %d: it is taken to be safe, and has the fault %v", seed, i, want.Fault)
			}
			r, _ := p.runAt(0, 2)
			switch {
			case len(r.launches) == 0:
				continue
			case len(r.launches) == 2:
				pairs++
				want, _ = irtrial.Run(k, interp.Launch{Extent: l.Extent, Args: want.Args})
			case want.Fault != nil:
				faults++
			}
			got, err := runFused(&r, l)
			if err == nil && got.Fault != nil && want.Fault != nil {
				got.Fault.Kernel = want.Fault.Kernel
			}
			if err == nil {
				err = got.Differs(want, true)
			}
			if err != nil {
				t.Fatalf("seed %d, launch %d: %v\n%v", seed, i, err, k)
			}
		}
	}
	if t.Logf("%d launches fault, and %d pairs are fused", faults, pairs); faults == 0 || pairs == 0 {
		t.Error("the kernels lack one of those")
	}
}

// runFused runs r on the buffers of l, and returns them in l's order.
func runFused(r *run, l interp.Launch) (irtrial.Outcome, error) {
	recipe := newRecipe(r.rank)
	recipe.addRun(r, r.cells())
	stage := recipe.stage(len(r.launches), r.extent, 0, nil)
	fused, err := recipe.Build()
	if err == nil {
		err = interp.Run(fused, launchOf(fused, stage, l))
	}
	if fault, ok := err.(*abi.Fault); ok {
		return irtrial.Outcome{Args: l.Args, Fault: fault}, nil
	}
	return irtrial.Outcome{Args: l.Args}, err
}

package kerneltest

import (
	"encoding/binary"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
)

// The samples have what no Go kernel gives, such as vectors. They are built for the newest system, which has fences.
func TestSamplesOnMetal(t *testing.T) {
	if err := metalrun.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	m := Metal{Options: metal.Options{MacOS: metallib.Version{Major: 26}}, Optimize: *optimize}
	defer m.Close()
	all := samples.All()
	var kernels []*ir.Kernel
	for _, s := range all {
		kernels = append(kernels, s.Kernel)
	}
	if err := m.Prepare(kernels...); err != nil {
		t.Fatal(err)
	}
	for _, s := range all {
		t.Run(s.Kernel.Name, func(t *testing.T) {
			l := launchOf(s)
			got, err := m.Executor().Run(s.Kernel, l)
			if err != nil {
				t.Fatal(err)
			}
			buffers := make([][]byte, len(l.Args))
			for i, a := range l.Args {
				if a.Buffer {
					buffers[i] = got.Memory[a.Offset:][:len(s.Args[i].Bytes)]
				}
			}
			if err := s.Check(metalrun.Lanes, buffers, got.Fault); err != nil {
				t.Error(err)
			}
		})
	}
}

func launchOf(s samples.Sample) *trial.Launch {
	l := &trial.Launch{Extent: s.Extent}
	for i, p := range s.Kernel.Params {
		switch arg := s.Args[i]; {
		case p.Value != nil:
			l.Args = append(l.Args, trial.Arg{Value: binary.LittleEndian.AppendUint64(nil, arg.Bits)[:p.Value.Type.Size()], Align: p.Value.Type.Size()})
		case p.Mem.Space == ir.Argument:
			l.Args = append(l.Args, trial.Arg{Value: arg.Bytes, Align: p.Mem.Elem.Scalar().Size()})
		default:
			l.Args = append(l.Args, trial.Arg{Buffer: true, Offset: len(l.Memory), Len: len(arg.Bytes) / int(p.Mem.Stride), Stride: int(p.Mem.Stride)})
			l.Memory = append(l.Memory, arg.Bytes...)
			l.Memory = append(l.Memory, make([]byte, abi.Align(len(l.Memory), 256)-len(l.Memory))...)
		}
	}
	return l
}

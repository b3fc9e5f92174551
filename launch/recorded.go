package launch

import (
	"encoding/binary"
	"os"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

// A recorded is a kernel's Go code in a graph. A graph keeps the package variables as they were when it was
// recorded, and Go code reads them in place. So once they have changed, the kernel's IR is interpreted.
type recorded struct {
	driver.HostKernel
	reading     *reading
	interpreted func() (*interp.Job, error)
}

func (r *reading) record(code driver.HostKernel, args host.HostArguments) driver.HostKernel {
	return &recorded{code, r, sync.OnceValues(func() (*interp.Job, error) { return r.interpret(args) })}
}

func (r *recorded) Run(lo, hi int) error {
	if r.reading.current() {
		return r.HostKernel.Run(lo, hi)
	}
	job, err := r.interpreted()
	if err != nil {
		return err
	}
	return job.Run(lo, hi)
}

func (f *form) interpret(args host.HostArguments) (*interp.Job, error) {
	k, err := f.source()
	if err != nil {
		return nil, err
	}
	if tiles.Used(k) {
		k = k.Clone()
		if _, err := tiles.Expand(k, tiles.Unit{}); err != nil {
			return nil, err
		}
	}
	program, err := interp.Compile(k)
	if err != nil {
		return nil, err
	}
	return program.Bind(interp.Launch{Extent: args.Extent, Args: unpack(k, args), Lanes: args.Lanes, Output: os.Stderr})
}

// unpack takes an argument block apart.
func unpack(k *ir.Kernel, from host.HostArguments) (args []interp.Arg) {
	offsets, _ := params.Offsets(k)
	for i, p := range k.Params {
		size, _ := params.Slot(p)
		data := from.Block[offsets[i]:][:size]
		var arg interp.Arg
		switch {
		case p.Value != nil:
			var bits [8]byte
			copy(bits[:], data)
			arg.Bits = binary.LittleEndian.Uint64(bits[:])
		case p.Mem.Space == ir.Argument:
			arg.Bytes = data
		default:
			_, length := abi.ReadBuffer(from.Block, offsets[i])
			arg.Bits = uint64(length)
			arg.Bytes, from.Buffers = from.Buffers[0], from.Buffers[1:]
		}
		args = append(args, arg)
	}
	return args
}

package kerneltest

import (
	"encoding/binary"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

// Interpreter runs the front end's output as it stands.
func Interpreter(lanes int) Executor {
	return Executor{"interpreter", "the front end", lanes, func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
		memory := trial.Aligned(l.Memory)
		var output strings.Builder
		err := interp.Run(k, interp.Launch{Extent: l.Extent, Args: bind(l, memory), Lanes: lanes, Output: &output})
		return withFault(&trial.Outcome{Memory: memory, Output: output.String()}, err)
	}}
}

// Lowered interprets what a back end that had every operation would be given,
// with the status block that a driver would keep.
func Lowered(lanes int) Executor { return loweredWith(lanes, tiles.Unit{}, func(*ir.Kernel) {}) }

// LoweredFor is Lowered for a matrix unit of 32 lanes, whose instructions imitate must replace.
func LoweredFor(u tiles.Unit, imitate func(*ir.Kernel)) Executor { return loweredWith(32, u, imitate) }

func loweredWith(lanes int, u tiles.Unit, imitate func(*ir.Kernel)) Executor {
	target := lower.Target{Name: "interpreter", Unit: u, Native: func(*ir.Kernel, *ir.Value) bool { return true }}
	return Executor{"lowered", "optimisation or lowering", lanes, func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
		lowered, err := lower.Kernel(k, target)
		if err != nil {
			return nil, err
		}
		imitate(lowered.Kernel)
		got := &trial.Outcome{Memory: trial.Aligned(l.Memory)}
		status := make([]byte, abi.StatusSize)
		err = interp.Run(lowered.Kernel, interp.Launch{
			Extent:      lowered.Program.Groups(l.Extent),
			Args:        append(header(lowered, l.Extent, status), bind(l, got.Memory)...),
			Lanes:       lanes,
			DirtyShared: true,
		})
		got.Output, got.Fault = abi.ReadReport(status, func(uint32) (string, []abi.Site) { return k.Name, lowered.Program.Sites })
		return got, err
	}}
}

func header(lowered *lower.Result, extent [3]int, status []byte) []interp.Arg {
	block := make([]byte, abi.HeaderSize(lowered.Program.Axes)+8)
	block[abi.LaunchOffset] = 1
	lowered.Program.SetExtent(block, extent)
	args := []interp.Arg{{Bytes: status}, {Bytes: status}}
	for _, offset := range lowered.Offsets[len(args):lowered.Header] {
		args = append(args, interp.Arg{Bits: binary.LittleEndian.Uint64(block[offset:])})
	}
	return args
}

func bind(l *trial.Launch, memory []byte) []interp.Arg {
	args := make([]interp.Arg, len(l.Args))
	for i, a := range l.Args {
		switch {
		case !a.Buffer:
			args[i] = interp.Arg{Bits: a.Bits(), Bytes: a.Value}
		case !a.Nil:
			args[i] = interp.Arg{Bits: uint64(a.Len), Bytes: memory[a.Offset:a.End()]}
		}
	}
	return args
}

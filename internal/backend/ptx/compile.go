// Package ptx translates kernels to PTX for sm_75 and later.
package ptx

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

const (
	// Version is the first ISA that knows Architecture, so that the oldest drivers can load the code.
	Version      = "6.3"
	Architecture = "sm_75"

	parameterLimit = 4096
	addressSize    = 8
	warpSize       = 32
)

// Compile lowers and translates a verified kernel. With lines, the code says where it came from.
func Compile(k *ir.Kernel, lines bool) (*abi.Program, *lower.Result, error) {
	return oldest.compile(k, tiles.Unit{}, abi.Shape{}, lines)
}

func (g *generation) target(unit tiles.Unit, shape abi.Shape) lower.Target {
	return lower.Target{Name: abi.TargetPTX, Native: g.native, Unit: unit, Shape: &shape, ExactArithmetic: true, Fences: true, SlowArrays: true, Votes: true, Lanes: warpSize}
}

func (g *generation) compile(k *ir.Kernel, unit tiles.Unit, shape abi.Shape, lines bool) (*abi.Program, *lower.Result, error) {
	lowered, err := lower.Kernel(k, g.target(unit, shape))
	if err != nil {
		return nil, nil, err
	}
	p := lowered.Program
	p.Target, p.Entry, p.Inline = abi.TargetPTX, entryName(k.Name), p.Size
	if p.Size > parameterLimit {
		p.Inline, p.Spills = parameterLimit-addressSize, true
	}
	w := newWriter(lowered, p.Inline, lines)
	w.recent = g != &oldest
	p.Requires, p.Shared = g.requires, w.placeShared(p.Shared, unit != tiles.Unit{})
	w.block(w.kernel.Body, nil)
	if w.err != nil {
		return nil, nil, w.err
	}
	p.Code = w.assemble(&p, g)
	return &p, lowered, nil
}

func (w *writer) assemble(p *abi.Program, g *generation) []byte {
	var out bytes.Buffer
	g.writeHeader(&out)
	out.Write(w.globals.Bytes())
	fmt.Fprintf(&out, ".visible .entry %s(.param .align 8 .b8 %s[%d])\n", p.Entry, argumentsName, p.Passed())
	fmt.Fprintf(&out, ".reqntid %d, %d, %d\n", p.Group[0], p.Group[1], p.Group[2])
	writeRegisterHints(&out, w.kernel)
	out.WriteString("{\n")
	w.writeDeclarations(&out)
	out.Write(w.prologue.Bytes())
	out.Write(w.body.Bytes())
	out.WriteString("}\n")
	return out.Bytes()
}

func (g *generation) writeHeader(out *bytes.Buffer) {
	fmt.Fprintf(out, ".version %s\n.target %s\n.address_size 64\n\n", g.version, g.architecture)
}

// writeDeclarations writes those of the registers and the arrays.
func (w *writer) writeDeclarations(out *bytes.Buffer) {
	for class, count := range w.registers {
		if count > 0 {
			fmt.Fprintf(out, "\t.reg .%s %s<%d>;\n", classes[class].typ, classes[class].prefix, count)
		}
	}
	out.Write(w.arrays.Bytes())
}

// reserved are the words that the assembler does not take as a name.
var reserved = []string{"", "WARP_SZ", "A7", "function_name", "inlined_at"}

// entryName returns the kernel's name as an identifier. The writer's own names start with "$".
func entryName(name string) string {
	name = identifier(name)
	if slices.Contains(reserved, name) || name[0] == '_' || name[0] <= '9' {
		return "kernel_" + name
	}
	return name
}

func identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name[:min(len(name), 200)])
}

// quoted returns a file's name as a string. The assembler has no escapes, and reads only ASCII.
func quoted(name string) string {
	return `"` + strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '_'
		}
		return r
	}, name) + `"`
}

package arm64

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
)

// An encoding is one row of Arm's manual: the bits of an instruction whose operands are all zero, and its text.
//
// In the text, %d, %n, %m and %a stand for the numbers of the registers in those fields. A
// constant stands as %i, and is counted in units from an origin in a field of its own.
type encoding struct {
	text         string
	bits         uint32
	shift, width int   // of the constant's field
	unit, origin int64 // the field holds (constant - origin) / unit
}

// encodings lists them all, for the test that has LLVM judge each.
var encodings []*encoding

func define(bits uint32, text string) *encoding {
	e := &encoding{text: text, bits: bits, unit: 1}
	encodings = append(encodings, e)
	return e
}

// constant gives the row a constant.
func (e *encoding) constant(shift, width int, unit, origin int64) *encoding {
	e.shift, e.width, e.unit, e.origin = shift, width, unit, origin
	return e
}

// holds reports whether the row can take a constant.
func (e *encoding) holds(n int64) bool {
	field := (n - e.origin) / e.unit
	return (n-e.origin)%e.unit == 0 && 0 <= field && field < 1<<e.width
}

// emit writes an instruction with the registers d, n, m and a, as far as it has them.
func (a *assembler) emit(e *encoding, constant int64, registers ...mir.Phys) {
	bits := e.bits
	for i, r := range registers {
		bits |= uint32(r) << [...]int{0, 5, 16, 10}[i]
	}
	if e.width > 0 {
		bits ^= uint32((constant-e.origin)/e.unit) << e.shift
	}
	text := e.text
	if a.Listing != nil {
		for i, r := range registers {
			text = strings.ReplaceAll(text, "%"+"dnma"[i:i+1], fmt.Sprint(r))
		}
		text = strings.ReplaceAll(text, "%i", fmt.Sprint(constant))
	}
	a.raw(text, bits)
}

// raw writes an instruction that has no row.
func (a *assembler) raw(text string, bits uint32) {
	if a.Listing != nil {
		fmt.Fprintf(a.Listing, "\t%s\n", text)
	}
	a.Bytes = binary.LittleEndian.AppendUint32(a.Bytes, bits)
}

// A pair is an instruction on 32 bits and the same on 64.
type pair [2]*encoding

func (p pair) of(long bool) *encoding { return p[bit(long)] }

// definePair takes R for the letter of the registers. The top bit makes them long.
func definePair(bits uint32, text string) pair {
	return pair{define(bits, strings.ReplaceAll(text, "R", "w")), define(bits|1<<31, strings.ReplaceAll(text, "R", "x"))}
}

// A transfer is a load or a store, in its three ways of addressing.
type transfer struct{ scaled, unscaled, indexed *encoding }

// defineTransfer takes the bits of the form with a scaled offset, and the bytes that it moves.
func defineTransfer(bits uint32, name, register string, size int64) transfer {
	text := name + " " + register + "%d, [x%n, "
	near := define(bits&^(1<<24)|1<<20, name[:2]+"u"+text[2:]+"#%i]").constant(12, 9, 1, -256) // the sign's bit is flipped
	return transfer{define(bits, text+"#%i]").constant(10, 12, size, 0), near, define(bits&^(1<<24)|0x00206800, text+"x%m]")}
}

// transfer moves a register to or from base + offset.
func (a *assembler) transfer(t transfer, r, base mir.Phys, offset int64) {
	switch {
	case t.scaled.holds(offset):
		a.emit(t.scaled, offset, r, base)
	case t.unscaled.holds(offset):
		a.emit(t.unscaled, offset, r, base)
	default:
		a.SetInt(second, offset)
		a.emit(t.indexed, 0, r, base, second)
	}
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func either[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}

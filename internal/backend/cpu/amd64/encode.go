package amd64

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
)

// An encoding is one row of Intel's manual.
type encoding struct {
	name, wideName string // the second is for AVX-512
	scheme         scheme
	prefix         byte // 0x66, 0xf2, 0xf3 or 0
	escape         byte // 1 for 0F, 2 for 0F38, 3 for 0F3A
	opcode         byte
	extension      byte // in the reg field, if no operand is
	w, wideW, long bool // the W bit always, the same only in EVEX, and the L bit always
	slots          []slot
}

type scheme uint8

const (
	legacy scheme = iota
	vex
	vector // VEX on AVX2, and EVEX on AVX-512
)

// A slot is where an operand goes, and what it is.
type slot struct {
	field byte // r, v or m for ModRM.reg, VEX.vvvv and ModRM.rm; i for a constant; s for a register in a constant's top bits
	// Kind is V, H or Q for a whole, half or quarter vector; X for 16 bytes; K for a mask; A for a bare
	// address; or the digit for the bytes in an integer.
	kind byte
	size int // of the operand in memory, if not the kind's
}

// encodings lists them all, for the test that has LLVM judge each.
var encodings []*encoding

// define parses a row such as ("vaddps", "V 0F 58", "rV vV mV"). A name "a|b" is b on AVX-512;
// "|b" is only there, and "a|-" is not there.
//
//go:noinline
func define(name, code, operands string) *encoding {
	e := new(encoding)
	e.name, e.wideName, _ = strings.Cut(name, "|")
	words := strings.Fields(code)
	for i, word := range words {
		number, _ := strconv.ParseUint(word, 16, 8)
		switch {
		case word[0] == '/':
			e.extension = word[1] - '0'
		case i == len(words)-1 || words[i+1][0] == '/':
			e.opcode = byte(number)
		case word == "V":
			e.scheme = vector
		case word == "VEX":
			e.scheme = vex
		case word == "W":
			e.w = true
		case word == "Q":
			e.wideW = true
		case word == "L":
			e.long = true
		case strings.HasPrefix(word, "0F"):
			e.escape = map[string]byte{"0F": 1, "0F38": 2, "0F3A": 3}[word]
		default:
			e.prefix = byte(number)
		}
	}
	for word := range strings.FieldsSeq(operands) {
		size, _ := strconv.Atoi(word[2:])
		e.slots = append(e.slots, slot{word[0], word[1], size})
	}
	encodings = append(encodings, e)
	return e
}

// An operand is a register, a place in memory or a constant.
type operand struct {
	reg         mir.Phys
	memory      bool
	index       mir.Phys // or noIndex
	vectorIndex byte     // the kind of the index, if it is a vector
	scale       uint8
	n           int64 // the displacement or the constant
	// The first operand says which lanes an AVX-512 instruction writes, and whether it clears the others.
	mask  mir.Phys
	clear bool
}

const noIndex = -1

func reg(p mir.Phys) operand { return operand{reg: p} }
func imm(n int64) operand    { return operand{n: n} }

func at(base mir.Phys, offset int) operand {
	return operand{reg: base, memory: true, index: noIndex, n: int64(offset)}
}

func (o operand) under(mask mir.Phys, clear bool) operand {
	o.mask, o.clear = mask, clear
	return o
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// bytesOf returns the size of a kind of operand.
func (a *assembler) bytesOf(kind byte) int {
	switch kind {
	case 'V':
		return a.vectorBytes
	case 'H':
		return a.vectorBytes / 2
	case 'Q':
		return a.vectorBytes / 4
	case 'X':
		return 16
	case 'K':
		return 2
	case 'A':
		return 8
	}
	return int(kind - '0')
}

func isVector(kind byte) bool { return kind == 'V' || kind == 'H' || kind == 'Q' || kind == 'X' }

// emit writes an instruction, with its operands in Intel's order.
func (a *assembler) emit(e *encoding, operands ...operand) {
	if a.Listing != nil {
		a.list(e, operands)
	}
	r, v, length, unit := byte(e.extension), byte(0), 16, 1
	var rm operand
	var tail []byte
	var room [8]byte
	byteRegister := false
	for i, s := range e.slots {
		o := operands[i]
		switch s.field {
		case 'r':
			r = byte(o.reg)
		case 'v':
			v = byte(o.reg)
		case 'm':
			rm, unit = o, a.memoryBytes(s)
		case 's':
			tail = append(room[:0], byte(o.reg)<<4)
		default:
			tail = binary.LittleEndian.AppendUint64(room[:0], uint64(o.n))[:a.bytesOf(s.kind)]
		}
		if isVector(s.kind) {
			length = max(length, a.bytesOf(s.kind))
		}
		byteRegister = byteRegister || s.kind == '1' && s.field != 'i' && !o.memory && o.reg >= rsp
	}
	x, b := byte(rm.reg)>>4&1, byte(rm.reg)>>3&1
	if rm.memory && rm.index != noIndex {
		x = byte(rm.index) >> 3 & 1
	}
	pp := [256]byte{0x66: 1, 0xf3: 2, 0xf2: 3}[e.prefix]
	inverted := ^(r>>3&1<<2 | x<<1 | b) << 5
	evex := e.scheme == vector && a.wide
	switch {
	case evex:
		high := v >> 4
		if rm.vectorIndex != 0 {
			high = byte(rm.index) >> 4
		}
		a.put(0x62, inverted|^r&16|e.escape, bit(e.w || e.wideW)<<7|^v&15<<3|4|pp,
			bit(operands[0].clear)<<7|byte(length/32)<<5|^high&1<<3|byte(operands[0].mask))
	case e.scheme != legacy:
		last := ^v&15<<3 | bit(length > 16 || e.long)<<2 | pp
		if x == 0 && b == 0 && !e.w && e.escape == 1 {
			a.put(0xc5, inverted&0x80|last)
		} else {
			a.put(0xc4, inverted|e.escape, bit(e.w)<<7|last)
		}
	default:
		if e.prefix != 0 {
			a.put(e.prefix)
		}
		if rex := bit(e.w)<<3 | ^inverted>>5; rex != 0 || byteRegister {
			a.put(0x40 | rex)
		}
		if e.escape == 1 {
			a.put(0x0f)
		}
	}
	a.put(e.opcode)
	if !evex {
		unit = 1
	}
	a.modRM(r&7, rm, int64(unit))
	a.put(tail...)
}

func (a *assembler) memoryBytes(s slot) int {
	if s.size != 0 {
		return s.size
	}
	return a.bytesOf(s.kind)
}

//go:noinline
func (a *assembler) put(bytes ...byte) { a.Bytes = append(a.Bytes, bytes...) }

// modRM writes the operands. A displacement of one byte counts units.
func (a *assembler) modRM(r byte, o operand, unit int64) {
	base := byte(o.reg) & 7
	if !o.memory {
		a.put(0xc0 | r<<3 | base)
		return
	}
	mod := byte(2)
	if o.n == 0 && base != byte(rbp) {
		mod = 0
	} else if o.n%unit == 0 && o.n/unit == int64(int8(o.n/unit)) {
		mod = 1
	}
	switch {
	case o.index != noIndex:
		a.put(mod<<6|r<<3|4, [9]byte{2: 1, 4: 2, 8: 3}[o.scale]<<6|byte(o.index)&7<<3|base)
	case base == byte(rsp):
		a.put(mod<<6|r<<3|4, 0x24)
	default:
		a.put(mod<<6 | r<<3 | base)
	}
	if mod == 1 {
		a.put(byte(o.n / unit))
	} else if mod == 2 {
		a.Bytes = binary.LittleEndian.AppendUint32(a.Bytes, uint32(o.n))
	}
}

// raw writes an instruction that has no row.
func (a *assembler) raw(text string, bytes ...byte) {
	if a.Listing != nil {
		fmt.Fprintf(a.Listing, "\t%s\n", text)
	}
	a.put(bytes...)
}

func (a *assembler) list(e *encoding, operands []operand) {
	name := e.name
	if a.wide && e.wideName != "" {
		name = e.wideName
	}
	texts := make([]string, len(operands))
	for i, s := range e.slots {
		texts[i] = a.spell(s, operands[i])
	}
	if o := operands[0]; o.mask != 0 {
		texts[0] += fmt.Sprintf(" {k%d}%s", o.mask, " {z}"[:4*bit(o.clear)])
	}
	fmt.Fprintf(a.Listing, "\t%s %s\n", name, strings.Join(texts, ", "))
}

var sizeNames = map[int]string{1: "byte", 2: "word", 4: "dword", 8: "qword", 16: "xmmword", 32: "ymmword", 64: "zmmword"}

func (a *assembler) spell(s slot, o operand) string {
	switch {
	case s.field == 'i':
		return fmt.Sprint(o.n)
	case !o.memory:
		return a.registerName(s.kind, o.reg)
	}
	text := a.registerName('8', o.reg)
	if o.index != noIndex {
		text += fmt.Sprintf(" + %d*%s", o.scale, a.registerName(max(o.vectorIndex, '8'), o.index))
	}
	if o.n != 0 {
		text += strings.Replace(fmt.Sprintf(" + %d", o.n), "+ -", "- ", 1)
	}
	if s.kind == 'A' || o.vectorIndex != 0 {
		return "[" + text + "]"
	}
	return sizeNames[a.memoryBytes(s)] + " ptr [" + text + "]"
}

func (a *assembler) registerName(kind byte, p mir.Phys) string {
	switch {
	case kind == 'K':
		return fmt.Sprint("k", p)
	case isVector(kind):
		return fmt.Sprintf("%cmm%d", "xyz"[a.bytesOf(kind)/32], p)
	case p >= 8:
		return fmt.Sprint("r", p, map[byte]string{'1': "b", '2': "w", '4': "d"}[kind])
	}
	name := strings.Fields("ax cx dx bx sp bp si di")[p]
	if kind == '1' {
		return strings.TrimSuffix(name, "x") + "l"
	}
	return map[byte]string{'4': "e", '8': "r"}[kind] + name
}

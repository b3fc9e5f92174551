// Package amd64 selects and encodes the instructions of AVX2 and AVX-512.
package amd64

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
)

// The integer registers that have a job. The host passes the state's address in rax, which is then
// any instruction's to use for itself.
const (
	rax    mir.Phys = 0
	rdx    mir.Phys = 2
	rsp    mir.Phys = 4
	rbp    mir.Phys = 5
	frame  mir.Phys = 3
	budget mir.Phys = 15
)

// A Target is AVX2 or, if Wide is set, AVX-512.
type Target struct{ Wide bool }

// Machine returns the registers.
func (t Target) Machine() *mir.Machine {
	m := &mir.Machine{VectorBytes: 32, Frame: frame}
	m.Registers[mir.Int] = []mir.Phys{1, 6, 7, 8, 9, 10, 11, 12, 13, 14, rbp, rdx}
	if t.Wide {
		m.VectorBytes = 64
		m.Registers[mir.Mask] = []mir.Phys{1, 2, 3, 4, 5, 6, 7}
	}
	for p := range mir.Phys(m.VectorBytes / 2) {
		m.Registers[mir.Vector] = append(m.Registers[mir.Vector], p)
	}
	return m
}

// Selector returns what emits instructions into f.
func (t Target) Selector(f *mir.Func) mir.Selector { return &selector{f, t.Wide} }

// Assemble finishes f, and returns its code.
func (t Target) Assemble(f *mir.Func, listing *strings.Builder) *mir.Code {
	a := &assembler{Code: mir.Code{Listing: listing}, f: f, wide: t.Wide, vectorBytes: t.Machine().VectorBytes, local: mir.FirstLocalLabel}
	a.raw(".intel_syntax noprefix")
	f.Assemble(a)
	a.routines(t.Machine())
	for _, j := range a.jumps {
		binary.LittleEndian.PutUint32(a.Bytes[j.end-4:], uint32(a.Labels[j.label]-j.end))
	}
	return &a.Code
}

type assembler struct {
	mir.Code
	f           *mir.Func
	wide        bool
	vectorBytes int
	jumps       []jump
	local       int // the next label that an instruction may make for itself
}

// A jump has 32 bits before end that must become the distance from there to a label.
type jump struct{ end, label int }

// An encoder writes an instruction of some form.
type encoder func(a *assembler, in *mir.Instr)

func (a *assembler) Instr(in *mir.Instr) { in.Form.Encoding.(encoder)(a, in) }

// arg returns an operand of an instruction.
func (a *assembler) arg(in *mir.Instr, i int) operand {
	if in.At[i] == mir.InFrame {
		return at(frame, a.f.Home(in.Args[i]))
	}
	return reg(in.At[i])
}

// address returns where an access goes.
func address(in *mir.Instr) operand {
	o := at(in.At[0], int(in.Imm))
	if in.Args[1] != mir.None {
		o.index, o.scale = in.At[1], in.Scale
	}
	return o
}

var (
	loadInt, storeInt       = define("mov", "W 8B", "r8 m8"), define("mov", "W 89", "m8 r8")
	loadVector, storeVector = define("vmovups", "V 0F 10", "rV mV"), define("vmovups", "V 0F 11", "mV rV")
	loadMask, storeMask     = define("kmovw", "VEX 0F 90", "rK mK"), define("kmovw", "VEX 0F 91", "mK rK")
	loads, stores           = [...]*encoding{mir.Int: loadInt, loadVector, loadMask}, [...]*encoding{mir.Int: storeInt, storeVector, storeMask}
	setInt                  = [2]*encoding{define("mov", "C7 /0", "m4 i4"), define("mov", "W C7 /0", "m8 i4")}
	jumpTo, popTo           = define("jmp", "FF /4", "m8"), define("pop", "8F /0", "m8")
)

func (a *assembler) Move(class mir.Class, to, from mir.Phys) {
	a.emit(loads[class], reg(to), reg(from))
}

func (a *assembler) Store(class mir.Class, offset int, from mir.Phys) {
	a.emit(stores[class], at(frame, offset), reg(from))
}

func (a *assembler) Load(class mir.Class, to mir.Phys, offset int) {
	a.emit(loads[class], reg(to), at(frame, offset))
}

func (a *assembler) SetInt(to mir.Phys, n int64) {
	if n == int64(uint32(n)) || fits32(n) {
		a.emit(setInt[bit(n < 0)], reg(to), imm(n))
		return
	}
	a.raw(fmt.Sprintf("movabs %s, %d", a.registerName('8', to), n), 0x48|byte(to)>>3, 0xb8|byte(to)&7)
	a.Bytes = binary.LittleEndian.AppendUint64(a.Bytes, uint64(n))
}

func fits32(n int64) bool { return n == int64(int32(n)) }

// nops has the instructions that do nothing in up to 8 bytes.
var nops = [...]string{"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00"}

func (a *assembler) Bind(label int, aligned bool) {
	if aligned {
		a.raw(".p2align 5")
		for len(a.Bytes)%32 != 0 {
			a.Bytes = append(a.Bytes, nops[min(-len(a.Bytes)&31, 8)]...)
		}
	}
	a.Mark(label)
}

// toLabel writes an instruction that ends in the distance to a label.
func (a *assembler) toLabel(name string, label int, opcode ...byte) {
	if a.Listing != nil {
		name += " " + mir.LabelName(label)
	}
	a.raw(name, opcode...)
	a.put(0, 0, 0, 0)
	a.jumps = append(a.jumps, jump{len(a.Bytes), label})
}

func (a *assembler) Jump(label int) { a.toLabel("jmp", label, 0xe9) }

func (a *assembler) jumpIf(c condition, label int) {
	a.toLabel(jumpNames[c], label, 0x0f, 0x80|byte(c))
}

func (a *assembler) Branch(test *mir.Instr, outcome bool, label int) {
	a.jumpIf(a.compare(test)^condition(bit(!outcome)), label)
}

func (a *assembler) Poll(cost, label int) {
	a.withImmediate(subtract, true, reg(budget), int64(cost))
	a.jumpIf(greater, label)
	a.pause()
	a.Jump(label)
}

func (a *assembler) pause() { a.toLabel("call", mir.PauseLabel, 0xe8) }

var state *abi.MachineState // only for the offsets of its fields

func field(offset uintptr) operand { return at(rax, int(offset)) }

// leave returns to the host, with the state's address in rax.
func (a *assembler) leave() {
	a.emit(storeInt, field(unsafe.Offsetof(state.Frame)), reg(frame))
	a.emit(storeInt, field(unsafe.Offsetof(state.Left)), reg(budget))
	a.raw("vzeroupper", 0xc5, 0xf8, 0x77)
	a.raw("ret", 0xc3)
}

// nextGang passes the turn on, and goes on from here when it comes back.
func (a *assembler) nextGang() {
	back := a.local
	a.local--
	a.raw("lea rax, [rip + "+mir.LabelName(back)+"]", 0x48, 0x8d, 0x05, 0, 0, 0, 0)
	a.jumps = append(a.jumps, jump{len(a.Bytes), back})
	a.emit(storeInt, at(frame, abi.FrameResume), reg(rax))
	a.emit(loadInt, reg(frame), at(frame, abi.FrameNext))
	a.emit(jumpTo, at(frame, abi.FrameResume))
	a.Mark(back)
}

// routines writes the ways in from the host, and the way out for a pause.
func (a *assembler) routines(m *mir.Machine) {
	enter := func(label int) {
		a.Mark(label)
		a.emit(loadInt, reg(frame), field(unsafe.Offsetof(state.Frame)))
		a.emit(loadInt, reg(budget), field(unsafe.Offsetof(state.Left)))
	}
	eachSaved := func(visit func(class mir.Class, r, saved operand)) {
		offset := unsafe.Offsetof(state.Saved)
		for class, registers := range m.Registers {
			for _, p := range registers {
				visit(mir.Class(class), reg(p), field(offset))
				offset += uintptr(either(mir.Class(class) == mir.Vector, a.vectorBytes, 8))
			}
		}
	}
	enter(mir.StartLabel)
	a.emit(jumpTo, at(frame, abi.FrameResume))

	enter(mir.ResumeLabel)
	eachSaved(func(class mir.Class, r, saved operand) { a.emit(loads[class], r, saved) })
	a.emit(jumpTo, field(unsafe.Offsetof(state.Resume)))

	a.Mark(mir.PauseLabel)
	a.emit(loadInt, reg(rax), at(frame, abi.FrameState))
	a.emit(popTo, field(unsafe.Offsetof(state.Resume)))
	eachSaved(func(class mir.Class, r, saved operand) { a.emit(stores[class], saved, r) })
	a.leave()
}

var (
	pauseForm = &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, _ *mir.Instr) { a.pause() })}
	leaveForm = &mir.Form{Effect: mir.Writes, Encoding: encoder(func(a *assembler, _ *mir.Instr) {
		a.emit(loadInt, reg(rax), at(frame, abi.FrameState))
		a.leave()
	})}
	switchForm = &mir.Form{Effect: mir.Writes, Clobbers: true, Encoding: encoder(func(a *assembler, _ *mir.Instr) { a.nextGang() })}
)

type selector struct {
	f    *mir.Func
	wide bool
}

func (*selector) Pause() mir.Instr  { return mir.Instr{Form: pauseForm} }
func (*selector) Leave() mir.Instr  { return mir.Instr{Form: leaveForm} }
func (*selector) Switch() mir.Instr { return mir.Instr{Form: switchForm} }

// Abilities says that AVX2's masked stores are slow, as they are on AMD's processors.
func (s *selector) Abilities() mir.Abilities {
	return mir.Abilities{MaskedBits: either(s.wide, 8, 32), SlowMaskedStores: !s.wide, Gathers: true, Scatters: s.wide, PermutesTwo: s.wide,
		ConvertsHalves: true, CountsOnes: true}
}

func either[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}

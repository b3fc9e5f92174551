// Package arm64 selects and encodes the instructions of Armv8.0 and its Neon.
package arm64

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
)

// The registers that have a job. The host passes the state's address in the first of the three that
// any instruction may use for itself. R18 is the system's, and R28 and R29 are Go's.
const (
	first, second, third mir.Phys = 16, 17, 27
	frame                mir.Phys = 25
	budget               mir.Phys = 26
	link                 mir.Phys = 30
	spare                mir.Phys = 31 // a vector
)

// Target is the only one.
type Target struct{}

// Machine returns the registers.
func (Target) Machine() *mir.Machine {
	m := &mir.Machine{VectorBytes: 16, Frame: frame}
	for p := range spare {
		m.Registers[mir.Vector] = append(m.Registers[mir.Vector], p)
		if p < first || 18 < p && p < frame {
			m.Registers[mir.Int] = append(m.Registers[mir.Int], p)
		}
	}
	return m
}

// Selector returns what emits instructions into f.
func (Target) Selector(f *mir.Func) mir.Selector { return &selector{f} }

// nearValues is the most values in a function whose conditional branches are sure to reach. They span 1 MiB.
const nearValues = 10_000

// Assemble finishes f, and returns its code.
func (t Target) Assemble(f *mir.Func, listing *strings.Builder) *mir.Code {
	a := &assembler{Code: mir.Code{Listing: listing}, f: f, far: f.Size() > nearValues, local: mir.FirstLocalLabel}
	f.Assemble(a)
	a.routines(t.Machine())
	for _, j := range a.jumps {
		distance := (a.Labels[j.label] - j.at) / 4
		if limit := 1 << (j.width - 1); distance < -limit || distance >= limit {
			panic("a branch is too far")
		}
		word := a.Bytes[j.at:]
		binary.LittleEndian.PutUint32(word, binary.LittleEndian.Uint32(word)|uint32(distance)&(1<<j.width-1)<<either(j.width == 26, 0, 5))
	}
	return &a.Code
}

type assembler struct {
	mir.Code
	f     *mir.Func
	far   bool
	jumps []jump
	local int // the next label that an instruction may make for itself
}

// A jump has a field of 19 or 26 bits that must become the distance to a label.
type jump struct{ at, label, width int }

// An encoder writes an instruction of some form.
type encoder func(a *assembler, in *mir.Instr)

func (a *assembler) Instr(in *mir.Instr) { in.Form.Encoding.(encoder)(a, in) }

var (
	loadInt, storeInt       = defineTransfer(0xf9400000, "ldr", "x", 8), defineTransfer(0xf9000000, "str", "x", 8)
	loadVector, storeVector = defineTransfer(0x3dc00000, "ldr", "q", 16), defineTransfer(0x3d800000, "str", "q", 16)
	loads, stores           = [...]transfer{mir.Int: loadInt, loadVector}, [...]transfer{mir.Int: storeInt, storeVector}
	moveInt                 = definePair(0x2a0003e0, "mov R%d, R%m")
	jumpTo                  = define(0xd61f0000, "br x%n")

	setZeros, setOnes = define(0xd2800000, "movz x%d, #%i").constant(5, 16, 1, 0), define(0x92800000, "movn x%d, #%i").constant(5, 16, 1, 0)
	setHalves         = [4]*encoding{1: setHalf(1), setHalf(2), setHalf(3)}
)

func setHalf(n uint32) *encoding {
	return define(0xf2800000|n<<21, "movk x%d, #%i, lsl #"+fmt.Sprint(16*n)).constant(5, 16, 1, 0)
}

func (a *assembler) Move(class mir.Class, to, from mir.Phys) {
	if class == mir.Int {
		a.emit(moveInt[1], 0, to, 0, from)
	} else {
		a.emit(orVectors, 0, to, from, from)
	}
}

func (a *assembler) Store(class mir.Class, offset int, from mir.Phys) {
	a.transfer(stores[class], from, frame, int64(offset))
}

func (a *assembler) Load(class mir.Class, to mir.Phys, offset int) {
	a.transfer(loads[class], to, frame, int64(offset))
}

func (a *assembler) SetInt(to mir.Phys, n int64) {
	rest := n >> 63 & 0xffff
	a.emit(either(n < 0, setOnes, setZeros), (n^rest)&0xffff, to)
	for i := 1; i < 4; i++ {
		if half := n >> (16 * i) & 0xffff; half != rest {
			a.emit(setHalves[i], half, to)
		}
	}
}

func (a *assembler) Bind(label int, _ bool) { a.Mark(label) }

func (a *assembler) newLabel() int {
	a.local--
	return a.local + 1
}

// toLabel writes an instruction that holds the distance to a label.
func (a *assembler) toLabel(text string, bits uint32, width, label int) {
	if a.Listing != nil {
		text += " " + mir.LabelName(label)
	}
	a.jumps = append(a.jumps, jump{len(a.Bytes), label, width})
	a.raw(text, bits)
}

func (a *assembler) Jump(label int) { a.toLabel("b", 0x14000000, 26, label) }

func (a *assembler) jumpNear(c condition, label int) {
	a.toLabel("b."+conditionNames[c], 0x54000000|uint32(c), 19, label)
}

func (a *assembler) jumpIf(c condition, label int) {
	if !a.far {
		a.jumpNear(c, label)
		return
	}
	past := a.newLabel()
	a.jumpNear(c^1, past)
	a.Jump(label)
	a.Mark(past)
}

func (a *assembler) Branch(test *mir.Instr, outcome bool, label int) {
	a.jumpIf(a.compare(test)^condition(bit(!outcome)), label)
}

var spend, spendMuch = define(0xf1000000, "subs x%d, x%n, #%i").constant(10, 12, 1, 0), define(0xf1400000, "subs x%d, x%n, #%i, lsl #12").constant(10, 12, 1, 0)

func (a *assembler) Poll(cost, label int) {
	if spend.holds(int64(cost)) {
		a.emit(spend, int64(cost), budget, budget)
	} else {
		a.emit(spendMuch, int64(min(cost>>12, 4095)), budget, budget)
	}
	a.jumpIf(greater, label)
	a.pause()
	a.Jump(label)
}

// goOnFromHere leaves in a register the address of what follows the instructions that jump writes.
func (a *assembler) goOnFromHere(jump func()) {
	back := a.newLabel()
	a.toLabel(fmt.Sprintf("adr x%d,", third), 0x10000000|uint32(third), 19, back)
	jump()
	a.Mark(back)
}

// pause leaves the link register alone, which leads back to the host.
func (a *assembler) pause() { a.goOnFromHere(func() { a.Jump(mir.PauseLabel) }) }

func (a *assembler) nextGang() {
	a.goOnFromHere(func() {
		a.Store(mir.Int, abi.FrameResume, third)
		a.Load(mir.Int, frame, abi.FrameNext)
		a.resumeGang()
	})
}

func (a *assembler) resumeGang() {
	a.Load(mir.Int, third, abi.FrameResume)
	a.emit(jumpTo, 0, 0, third)
}

var state *abi.MachineState // only for the offsets of its fields

// field moves a register to or from the state, whose address is in first.
func (a *assembler) field(t transfer, r mir.Phys, offset uintptr) {
	a.transfer(t, r, first, int64(offset))
}

func (a *assembler) leave() {
	a.field(storeInt, frame, unsafe.Offsetof(state.Frame))
	a.field(storeInt, budget, unsafe.Offsetof(state.Left))
	a.raw("ret", 0xd65f0000|uint32(link)<<5)
}

// routines writes the ways in from the host, and the way out for a pause.
func (a *assembler) routines(m *mir.Machine) {
	enter := func(label int) {
		a.Mark(label)
		a.field(loadInt, frame, unsafe.Offsetof(state.Frame))
		a.field(loadInt, budget, unsafe.Offsetof(state.Left))
	}
	moveSaved := func(by [3]transfer) {
		offset := (unsafe.Offsetof(state.Saved) + 15) &^ 15
		for class := mir.Int; class <= mir.Vector; class++ {
			for _, p := range m.Registers[class] {
				a.field(by[class], p, offset)
				offset += 16
			}
		}
	}
	enter(mir.StartLabel)
	a.resumeGang()

	enter(mir.ResumeLabel)
	moveSaved(loads)
	a.field(loadInt, third, unsafe.Offsetof(state.Resume))
	a.emit(jumpTo, 0, 0, third)

	a.Mark(mir.PauseLabel)
	a.Load(mir.Int, first, abi.FrameState)
	a.field(storeInt, third, unsafe.Offsetof(state.Resume))
	moveSaved(stores)
	a.leave()
}

func effect(result mir.Class, kind mir.Effect, encode encoder) *mir.Form {
	return &mir.Form{Result: result, Effect: kind, Encoding: encode}
}

func pure(result mir.Class, encode encoder) *mir.Form { return effect(result, mir.Pure, encode) }

var (
	pauseForm = effect(mir.NoClass, mir.Writes, func(a *assembler, _ *mir.Instr) { a.pause() })
	leaveForm = effect(mir.NoClass, mir.Writes, func(a *assembler, _ *mir.Instr) {
		a.Load(mir.Int, first, abi.FrameState)
		a.leave()
	})
	switchForm = &mir.Form{Effect: mir.Writes, Clobbers: true, Encoding: encoder(func(a *assembler, _ *mir.Instr) { a.nextGang() })}
)

type selector struct{ f *mir.Func }

func (*selector) Pause() mir.Instr  { return mir.Instr{Form: pauseForm} }
func (*selector) Leave() mir.Instr  { return mir.Instr{Form: leaveForm} }
func (*selector) Switch() mir.Instr { return mir.Instr{Form: switchForm} }

func (*selector) Abilities() mir.Abilities { return mir.Abilities{} }

package interp

import (
	"fmt"
	"io"
	"math"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A Thread is one index of an element kernel, or one thread of a group.
type Thread struct {
	*Job
	Number int // in its group

	fuel      *int64
	registers []uint64
	regions   []region
	private   []byte
	next      int32
	stopped   *instruction // the wait or return that it has reached, or nil if it can run
}

func f32(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }
func bitsOf(x float32) uint64 { return uint64(math.Float32bits(x)) }

// run gives t a turn. That ends when it returns, has to wait for others, is halted by the observer,
// or has used half of the fuel above floor.
func (t *Thread) run(floor int64) (State, error) {
	code, r := t.code, t.registers
	floor += (*t.fuel - floor) / 2
	for next, steps := t.next, int64(1); ; steps++ {
		in := &code[next]
		next++
		switch in.code {
		case codeCall:
			r[in.to] = in.fn(r[in.x], r[in.y], r[in.z])
		case codeAdd:
			r[in.to] = (r[in.x] + r[in.y]) & in.mask
		case codeMul:
			r[in.to] = r[in.x] * r[in.y] & in.mask
		case codeLess:
			r[in.to] = truth(r[in.x]^in.mask < r[in.y]^in.mask)
		case codeAddF32:
			r[in.to] = bitsOf(f32(r[in.x]) + f32(r[in.y]))
		case codeSubF32:
			r[in.to] = bitsOf(f32(r[in.x]) - f32(r[in.y]))
		case codeMulF32:
			r[in.to] = bitsOf(f32(r[in.x]) * f32(r[in.y]))
		case codeAddF64:
			r[in.to] = math.Float64bits(math.Float64frombits(r[in.x]) + math.Float64frombits(r[in.y]))
		case codeSubF64:
			r[in.to] = math.Float64bits(math.Float64frombits(r[in.x]) - math.Float64frombits(r[in.y]))
		case codeMulF64:
			r[in.to] = math.Float64bits(math.Float64frombits(r[in.x]) * math.Float64frombits(r[in.y]))
		case codeSelect:
			r[in.to] = r[in.z] ^ (r[in.y]^r[in.z])&-r[in.x]
		case codeMove:
			r[in.to] = r[in.x]
		case codeBitcast:
			var bytes [8 * ir.MaxLanes]byte
			store(bytes[:], in.source.Args[0].Type, r[in.x:])
			load(r[in.to:], in.source.Type, bytes[:])
		case codeLoad, codeStore, codeAtomic:
			if goOn, err := t.access(in); !goOn {
				return t.endTurn(next, steps, Halted), err
			}
		case codeTarget:
			if !t.observer.Target(t, in.source) {
				return t.endTurn(next, steps, Halted), nil
			}
		case codeJump:
			next = in.to
		case codeRepeat:
			next = in.to
			if *t.fuel-steps <= floor {
				return t.endTurn(next, steps, Tired), nil
			}
		case codeJumpUnless:
			if r[in.x] == 0 {
				next = in.to
			}
		case codeCheck:
			if r[in.x] == 0 {
				site, operands := t.site(in)
				fault := site.Fault(t.kernel.Name, operands)
				fault.Place = t.place()
				return t.endTurn(next, steps, Ended), fault
			}
		case codePrint:
			if err := t.print(in); err != nil {
				return t.endTurn(next, steps, Ended), err
			}
		case codeWait, codeReturn:
			t.stopped = in
			return t.endTurn(next, steps, Ended), nil
		}
	}
}

func (t *Thread) endTurn(next int32, steps int64, why State) State {
	t.next = next
	*t.fuel -= steps
	return why
}

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (t *Thread) site(in *instruction) (site *abi.Site, operands []uint64) {
	v := in.source
	site = new(edit.Site(v))
	shown := v.Args
	if v.Op == ir.OpCheck {
		shown = shown[1:]
	}
	for _, arg := range shown {
		site.Operands = append(site.Operands, arg.Type.String())
		operands = append(operands, t.Value(arg))
	}
	return site, operands
}

func (t *Thread) place() abi.Place {
	var unit, local [3]int
	for axis := range unit {
		unit[axis], local[axis] = int(t.registers[regUnit+axis]), int(t.registers[regLocal+axis])
	}
	if t.kernel.Rank == 0 {
		return abi.AtThread(unit, local)
	}
	return abi.AtIndex(unit[:t.kernel.Rank]...)
}

func (t *Thread) print(in *instruction) error {
	if t.launch.Output == nil {
		return nil
	}
	site, operands := t.site(in)
	t.printing.Lock()
	defer t.printing.Unlock()
	_, err := io.WriteString(t.launch.Output, site.Format(operands))
	return err
}

// undefined reports that the thread did something that has no meaning.
func (t *Thread) undefined(v *ir.Value, what string) error {
	r := t.registers
	where := fmt.Sprintf("index %v", r[regUnit:regUnit+t.kernel.Rank])
	if t.kernel.Rank == 0 {
		where = fmt.Sprintf("thread %v of group %v", r[regLocal:regLocal+3], r[regUnit:regUnit+3])
	}
	return &ir.Error{Pos: v.Pos, Message: fmt.Sprintf("kernel %s: %s: %v %s", t.kernel.Name, where, v.Op, what)}
}

package vm

type thread struct {
	group     *group
	serial    uint32 // from 1, in the order in which threads start
	registers []uint64
	private   []byte
	next      int32
	knows     int32  // the event that it comes after
	polls     int    // atomics in a row that have changed nothing
	polled    uint64 // the highest address among those
}

// patience is how many times a thread polls before others get their turn.
const patience = 16

// run goes on until t has to wait, or the fuel is down to floor.
func (m *machine) run(t *thread, floor int64) state {
	code, r := m.Code, t.registers
	for next, steps := t.next, int64(0); ; {
		in := &code[next]
		next++
		steps++
		var stop state
		switch in.Op {
		case Move:
			r[in.To] = r[in.X]
			continue
		case Add: // short cuts for the commonest operators
			r[in.To] = (r[in.X] + r[in.Y]) & (^uint64(0) >> (-in.Bits & 63))
			continue
		case Lt:
			r[in.To] = truth(r[in.X] < r[in.Y])
			continue
		case Select:
			r[in.To] = r[in.Z] ^ (r[in.Y]^r[in.Z])&-r[in.X]
			continue
		case JumpUnless:
			if r[in.X] == 0 {
				next = in.Z
			}
			continue
		case Jump:
			if next = in.Z; m.fuel-steps > floor {
				continue
			}
			stop = tired
		case Check:
			if r[in.X] != 0 {
				continue
			}
			m.err, stop = ErrFault, tired
		case TouchMatrix:
			if m.touchMatrix(t, in); m.err == nil {
				continue
			}
			stop = tired
		case Touch, Load, Store, Update, CompareAndSwap:
			if m.access(t, in); m.err == nil && t.polls < patience {
				continue
			}
			t.polls, stop = 0, polling
		case Barrier, Uniform:
			stop = atGroup
		case Reduce, Prefix, Shuffle, Ballot:
			stop = atSubgroup
		case Return:
			stop = ended
		default:
			r[in.To] = apply(in.Op, in.Bits, r[in.X], r[in.Y])
			continue
		}
		t.next = next
		m.fuel -= steps
		return stop
	}
}

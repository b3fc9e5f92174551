package mir

import "slices"

// The instructions for a gang's vectors come side by side, which suits long chains but takes many
// registers. Here some are put off until their results are needed. The processor starts them early all the same.

// maxReordered is the most instructions in a block that a processor can be trusted to reorder as a whole.
const maxReordered = 128

// schedule puts off all loads of vectors, and in a short block that would spill, all their arithmetic too.
func (f *Func) schedule() {
	s := &scheduler{Func: f, escapes: make([]bool, len(f.values)), waiting: make([]*Instr, len(f.values))}
	for _, b := range f.blocks {
		b.eachUse(func(r Reg, _ int32) { s.escapes[r] = s.escapes[r] || f.values[r].block != b })
		for _, e := range b.edges {
			for _, r := range e.args {
				s.escapes[r] = true
			}
		}
		for _, r := range b.test.Args {
			s.escapes[r] = true
		}
	}
	const forConstants = 2
	room := len(f.machine.Registers[Vector]) - forConstants
	for _, b := range f.blocks {
		if b.cold || b.loop.depth == 0 {
			continue
		}
		b.code = s.putOff(b.code, func(in *Instr) bool { return in.Form.Effect == Reads && !slices.ContainsFunc(in.Args[:], f.isVector) })
		if len(b.code) > maxReordered || len(b.code) <= room {
			continue
		}
		if peak := s.peak(b, b.code); peak > room {
			if code := s.putOff(b.code, func(in *Instr) bool { return !s.escapes[in.Dst] }); s.peak(b, code) < peak {
				b.code = code
			}
		}
	}
}

type scheduler struct {
	*Func
	escapes []bool   // the value is used outside its block's instructions
	waiting []*Instr // by result
}

func (f *Func) isVector(r Reg) bool { return f.values[r].class == Vector }

// putOff returns the code with some instructions moved down to their first use. No load passes a write.
func (s *scheduler) putOff(code []Instr, lazy func(*Instr) bool) []Instr {
	out := make([]Instr, 0, len(code))
	var emit func(in *Instr)
	need := func(regs ...Reg) {
		for _, r := range regs {
			if in := s.waiting[r]; in != nil {
				s.waiting[r] = nil
				emit(in)
			}
		}
	}
	emit = func(in *Instr) {
		need(in.Args[:]...)
		out = append(out, *in)
	}
	var loads []Reg
	for i := range code {
		in := &code[i]
		switch {
		case in.Form.Effect == Writes:
			need(loads...)
			loads = loads[:0]
		case s.isVector(in.Dst) && lazy(in):
			if s.waiting[in.Dst] = in; in.Form.Effect == Reads {
				loads = append(loads, in.Dst)
			}
			continue
		}
		emit(in)
	}
	for i := range code {
		need(code[i].Dst)
	}
	return out
}

// peak returns the most vectors that are live at once in b's code, of those that change in its loop.
func (s *scheduler) peak(b *block, code []Instr) (most int) {
	live := map[Reg]bool{}
	for i := range code {
		if r := code[i].Dst; s.isVector(r) && s.escapes[r] {
			live[r] = true
		}
	}
	for _, in := range slices.Backward(code) {
		most = max(most, len(live))
		delete(live, in.Dst)
		for _, r := range in.Args {
			if s.isVector(r) && s.values[r].block.loop == b.loop {
				live[r] = true
			}
		}
	}
	return most
}

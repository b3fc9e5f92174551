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
			code := s.putOff(b.code, func(in *Instr) bool { return !s.escapes[in.Dst] })
			if s.bringForward(b, code); s.peak(b, code) < peak {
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

// bringForward moves up each operator that is the last use of two vectors, to where it first would be. That frees a register.
func (s *scheduler) bringForward(b *block, code []Instr) {
	for i := range code {
		in := code[i]
		if in.Form.Effect != Pure || !s.isVector(in.Dst) {
			continue
		}
		uses := func(r Reg) func(Instr) bool {
			return func(other Instr) bool { return slices.Contains(other.Args[:], r) }
		}
		var ending []Reg
		for _, r := range in.Args {
			v := &s.values[r]
			local := v.block == b && !s.escapes[r] || v.index < 0 && v.block == b.loop.header
			if s.isVector(r) && local && !slices.Contains(ending, r) && !slices.ContainsFunc(code[i+1:], uses(r)) {
				ending = append(ending, r)
			}
		}
		to := i
		for len(ending) >= 2 && to > 0 && (code[to-1].Dst == None || !uses(code[to-1].Dst)(in)) &&
			!slices.ContainsFunc(ending, func(r Reg) bool { return uses(r)(code[to-1]) }) {
			to--
		}
		copy(code[to+1:], code[to:i])
		code[to] = in
	}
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

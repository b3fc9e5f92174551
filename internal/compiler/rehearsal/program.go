package rehearsal

import (
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// A Program is a kernel that is ready for rehearsals. It is an abi.Inspection.
type Program struct {
	kernel   *ir.Kernel
	code     *interp.Program
	group    [3]int       // 1, 1, 1 for an element kernel
	offsets  []int        // of the parameters in the argument block
	memories []*ir.Memory // that threads share: the buffers in the order of the parameters, and then shared arrays
	buffers  int
	accesses []access            // the interpreter's, by their numbers, and then those of matrices
	matrices map[*ir.Value]int32 // the numbers of the latter
}

// An access is an instruction that reaches memory which threads share. That of other memory has no size.
type access struct {
	memory        int
	place         string // in the source
	size          int64
	reads, writes bool
	atomic        bool
	moves         bool // its data matters
	orders        bool // it is an atomic that acquires if it reads, and releases if it writes
	polls         bool // it is an atomic whose result steers the thread
	byGroup       bool // it is a tile's, so which of the group's threads makes it is not the kernel's affair
}

// newProgram compiles a slice. ByTile tells the accesses of tiles from the kernel's own.
func newProgram(s *slice, byTile func(*ir.Value) bool) (*Program, error) {
	k := s.kernel
	code, err := interp.CompilePart(k, s.keeps)
	if err != nil {
		return nil, err
	}
	p := &Program{kernel: k, code: code, group: k.Group, matrices: map[*ir.Value]int32{}}
	p.offsets, _ = params.Offsets(k)
	if k.Rank > 0 {
		p.group = [3]int{1, 1, 1}
	}
	numbers := map[*ir.Memory]int{}
	number := func(m *ir.Memory) int {
		if _, ok := numbers[m]; !ok {
			numbers[m], p.memories = len(p.memories), append(p.memories, m)
		}
		return numbers[m]
	}
	for _, param := range k.Params {
		if param.Mem != nil && param.Mem.Space == ir.Buffer {
			number(param.Mem)
			p.buffers++
		}
	}
	for _, a := range code.Accesses() {
		v := a.Source
		if !visible(v.Mem) {
			p.accesses = append(p.accesses, access{memory: -1})
			continue
		}
		atomic := v.Op.Atomic()
		p.accesses = append(p.accesses, access{
			memory: number(v.Mem), place: placeOf(v), size: a.Size, reads: v.Op.Reads(), writes: v.Op.Writes(), atomic: atomic,
			moves: s.moves(v), orders: atomic && v.Imm == ir.Ordered && s.steered, polls: atomic && s.needed.Marked(v), byGroup: byTile(v),
		})
	}
	for v := range k.Body.All() {
		if v.Op == ir.OpTarget && visible(v.Mem) {
			p.matrices[v] = int32(len(p.accesses))
			p.accesses = append(p.accesses, access{
				memory: number(v.Mem), place: placeOf(v), size: int64(v.Args[5].Imm),
				reads: v.Intrinsic == intrinsic.ReadMatrix, writes: v.Intrinsic == intrinsic.WriteMatrix, byGroup: true,
			})
		}
	}
	return p, nil
}

// placeOf returns the line of an access, with the calls that led there.
func placeOf(v *ir.Value) string {
	if v.Pos == nil {
		return fmt.Sprintf("%v @%s", v.Op, v.Mem.Name)
	}
	text := fmt.Sprintf("%s:%d", v.Pos.File, v.Pos.Line)
	for inner, call := v.Pos, v.Pos.Caller; call != nil; inner, call = call, call.Caller {
		if call.File != inner.File || call.Line != inner.Line {
			text += fmt.Sprintf(", called at %s:%d", call.File, call.Line)
		}
	}
	return text
}

// Manner implements abi.Inspection.
func (p *Program) Manner(buffer int) abi.Manner {
	manner := abi.Never
	for i := range p.accesses {
		if a := &p.accesses[i]; a.memory == buffer {
			if !a.atomic {
				return abi.Plainly
			}
			manner = abi.Atomically
		}
	}
	return manner
}

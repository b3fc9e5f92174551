package algo

import (
	"math/bits"

	"github.com/gokiln/kiln/gpu"
)

// A holding is a thread's registers, in one class of kernel.
type holding interface {
	single16 | single24 | single32 | packed32 | packed40 | packed48 | packed64
}

type (
	single16 [16]float32
	single24 [24]float32
	single32 [32]float32
	packed32 [32]float32
	packed40 [40]float32
	packed48 [48]float32
	packed64 [64]float32
)

// packOf returns the neighbours that move as one in a class.
func packOf[T Real, H holding]() int {
	switch any((*H)(nil)).(type) {
	case *packed32, *packed40, *packed48, *packed64:
		return packBytes / sizeOf[T]()
	}
	return 1
}

// A share is one thread's elements of a part of a row. The members of a team take turns at its packs.
type share[T Real, H holding] struct {
	held *H // apart from the rest, which the compiler must see through before it unrolls any loop

	// Places count packs.
	row, start, column int    // the part starts at start, and the thread's first pack is at column
	length             uint32 // of the part
	team, reach        uint32 // the distances from the thread's first pack to its next, and to the end of the part
}

// locate finds the thread's place. Past the last row it has nothing.
func (s *share[T, H]) locate(t gpu.Thread, p *rowPlan) {
	size, me, group := uint32(t.GroupSize().X), uint32(t.Local().X), t.Group()
	teamBits, room := uint32(p.teamBits%16), int(size)*s.packs()
	s.held, s.team = new(H), 1<<teamBits
	s.row, s.start = group.X*int(size>>teamBits)+int(me>>teamBits), p.part(group.Y)*room
	if s.row < p.rows {
		s.length = uint32(min(uint(p.packs-s.start), uint(room)))
	}
	member := me & (s.team - 1)
	s.column, s.reach = s.start+int(member), max(s.length, member)-member
}

// packs returns how many a thread has room for.
func (s *share[T, H]) packs() int { return len(*new(H)) / packOf[T, H]() }

// in returns the length of the thread's run, if its first pack is at start, and a way to its elements.
func (s *share[T, H]) in(elements []T, start int) (length uint, element func(pack uint, e int) *T) {
	switch packOf[T, H]() {
	case 4:
		return runOf[T, [4]T](elements, start, s.reach)
	case 8:
		return runOf[T, [8]T](elements, start, s.reach)
	}
	return runOf[T, [1]T](elements, start, s.reach)
}

// runOf bounds reach, which tells the compiler that places in a run fit 32 bits.
func runOf[T Real, P [1]T | [4]T | [8]T](elements []T, start int, reach uint32) (uint, func(pack uint, e int) *T) {
	run := upTo(after(gpu.View[P](elements), start), int(reach%(1<<20)))
	return uint(len(run)), func(pack uint, e int) *T { return &run[pack][e] }
}

// fetch combines each of the thread's elements with its match in a run, unless that is empty.
// The run's last pack stands in for any that it lacks, so that no load waits for a branch.
func (s *share[T, H]) fetch(elements []T, start int, combine func(x, v float32) float32) {
	length, element := s.in(elements, start)
	if length == 0 {
		return
	}
	for i := range len(*s.held) {
		v := *element(min(uint(uint32(i/packOf[T, H]())*s.team), length-1), i%packOf[T, H]())
		(*s.held)[i] = combine((*s.held)[i], gpu.Convert[float32](v))
	}
}

// load gets the thread's elements of a matrix. A thread that has none keeps zeros.
func (s *share[T, H]) load(p *rowPlan, matrix []T) {
	s.fetch(matrix, s.row*p.packs+s.column, func(_, v float32) float32 { return v })
}

// store sets the thread's elements of a matrix.
func (s *share[T, H]) store(t gpu.Thread, p *rowPlan, matrix []T) {
	if p.inPlace {
		t.Barrier() // members read some of each other's elements
	}
	length, element := s.in(matrix, s.row*p.packs+s.column)
	for i := range s.packs() {
		var pack [packBytes / 2]T
		for e := range packOf[T, H]() {
			pack[e] = gpu.Convert[T]((*s.held)[i*packOf[T, H]()+e])
		}
		if at := uint(uint32(i) * s.team); at < length {
			for e := range packOf[T, H]() {
				*element(at, e) = pack[e]
			}
		}
	}
}

// update replaces each of the thread's elements by f of it. It tells f whether the place is in use.
func (s *share[T, H]) update(f func(x float32, used bool) float32) {
	for i := range len(*s.held) {
		(*s.held)[i] = f((*s.held)[i], uint32(i/packOf[T, H]())*s.team < s.reach)
	}
}

// either lets a mask pick a pack's factors, which is cheaper than picking each of its results.
func either(used bool, ifUsed, otherwise float32) float32 {
	if used {
		return ifUsed
	}
	return otherwise
}

// elementAt returns the element at a place, or zero if there is none. It cannot fault, so it leaves no check in a kernel.
func elementAt[T any](elements []T, at int) (v T) {
	if uint(at) < uint(len(elements)) {
		v = elements[at]
	}
	return v
}

// acrossTeam gives each member of a team the combination of their v. The order of two does not matter to combine.
func acrossTeam[V any](t gpu.Thread, team uint32, v V, combine func(a, b V) V) V {
	lanes := uint32(min(t.Lanes(), squad))
	acrossLanes := func(count uint32) {
		for distance := 1; distance < squad; distance *= 2 {
			if uint32(distance) < count {
				v = combine(v, gpu.SubgroupShuffle(t, v, t.Lane()^distance))
			}
		}
	}
	acrossLanes(min(team, lanes))
	if team <= lanes {
		return v
	}
	cells, me := cellForEach[V](t), uint32(t.Local().X)
	cells[me] = v
	t.Barrier()
	// Lane n fetches the result of subgroup n from that one's lane n, so that no two share a bank.
	count := min(team>>bits.TrailingZeros32(lanes), lanes)
	own, last := me&^(team-1)+me&(count-1)*(lanes+1), uint32(len(cells)-1)
	v = cells[own&last]
	for further := lanes * lanes; further < team; further += lanes * lanes {
		v = combine(v, cells[(own+further)&last])
	}
	acrossLanes(count)
	return v
}

// cellForEach returns shared memory for each thread. None is left over, which would have to be zeroed.
func cellForEach[V any](t gpu.Thread) []V {
	switch t.GroupSize().X {
	case 512:
		return gpu.Shared[[512]V](t)[:]
	case 1024:
		return gpu.Shared[[1024]V](t)[:]
	}
	return gpu.Shared[[threads]V](t)[:]
}

// joinParts has the group merge the measures of its row's parts.
func joinParts[M any](t gpu.Thread, rows, parts []M, none M, merge func(a, b M) M) {
	row := t.Group().X
	parts = chunk(parts, row, len(parts)/len(rows))
	for i := t.Local().X; i < len(parts); i += threads {
		none = merge(none, parts[i])
	}
	if all := GroupReduce(t, none, merge); t.Local().X == 0 {
		rows[row] = all
	}
}

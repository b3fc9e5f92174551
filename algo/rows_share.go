package algo

import (
	"math/bits"

	"github.com/gokiln/kiln/gpu"
)

// A holding is a thread's registers, in one class of kernel.
type holding interface {
	single16 | packed16 | packed32 | packed40 | packed48 | packed64 | ragged24 | ragged32 | ragged40 | ragged48 | ragged64
}

type (
	single16 [16]float32
	packed16 [16]float32
	packed32 [32]float32
	packed40 [40]float32
	packed48 [48]float32
	packed64 [64]float32

	// A row is ragged if it is not whole packs. These have a place for each end of its fringe: see share.
	ragged24 [24 + 2]float32
	ragged32 [32 + 2]float32
	ragged40 [40 + 2]float32
	ragged48 [48 + 2]float32
	ragged64 [64 + 2]float32
)

// packOf returns the neighbours that move as one in a class.
func packOf[T Real, H holding]() int {
	if _, single := any((*H)(nil)).(*single16); single {
		return 1
	}
	return packBytes / sizeOf[T]()
}

// A share is one thread's elements of a part of a row. The members of a team take turns at its packs.
//
// Packs are cut from the whole matrix, so that they are aligned even if its rows are ragged.
// What a part then has before its first pack and after its last is its fringe. A member takes up to one element of each end.
type share[T Real, H holding] struct {
	held *H // apart from the rest, which the compiler must see through before it unrolls any loop

	row           int
	start, column uint   // of the part, in the matrix and in its row
	length, lead  uint32 // of the part, and of what comes before its first pack
	member, team  uint32 // the thread's number in its team, and the team's size
	reach         uint32 // the packs from the thread's first to the end of the part
}

// locate finds the thread's place. Past the last row it has nothing.
func (s *share[T, H]) locate(t gpu.Thread, p *rowPlan) {
	size, me, group := uint32(t.GroupSize().X), uint32(t.Local().X), t.Group()
	teamBits, pack := uint32(p.teamBits%16), uint32(packOf[T, H]())
	room := size * uint32(s.places())
	s.held, s.team, s.member = new(H), 1<<teamBits, me&(1<<teamBits-1)
	s.row, s.column = group.X*int(size>>teamBits)+int(me>>teamBits), uint(p.part(group.Y))*uint(room)
	if p.pastHead {
		s.column += longestWhole
	}
	s.start = uint(s.row)*uint(p.cols) + s.column
	if s.row < p.rows {
		s.length = room
		if rest := uint(p.cols) - s.column; rest < uint(room+pack) {
			s.length = uint32(rest) // the last part's fringe may be extra
		}
	}
	if s.ends() > 0 {
		s.lead = min(-uint32(s.start)%pack, s.length)
	}
	s.reach = max((s.length-s.lead)/pack, s.member) - s.member
}

// ends returns how many places the thread has for a fringe.
func (s *share[T, H]) ends() int { return len(*new(H)) % 8 }

// fringe returns where in the part the thread's element at one end is, and whether it has one.
func (s *share[T, H]) fringe(end int) (at uint, used bool) {
	if end == 0 {
		return uint(s.member), s.member < s.lead
	}
	return uint(s.length - 1 - s.member), s.member < (s.length-s.lead)%uint32(packOf[T, H]())
}

// places returns the elements of packs that a thread has room for. Its fringe comes after them.
func (s *share[T, H]) places() int { return len(*new(H)) - s.ends() }

// packs returns how many a thread has room for.
func (s *share[T, H]) packs() int { return s.places() / packOf[T, H]() }

// mostPacks is more than any part has. It tells the compiler that places in a run fit 32 bits.
const mostPacks = 1 << 20

// in returns the length of the thread's run of packs in a matrix, and a way to its elements.
func (s *share[T, H]) in(matrix []T) (length uint, element func(pack uint, e int) *T) {
	pack := uint(packOf[T, H]())
	return s.run(matrix, int((s.start+pack-1)/pack+uint(s.member)), int(s.reach%mostPacks))
}

// run cuts elements into packs, and takes up to count from first on.
func (s *share[T, H]) run(elements []T, first, count int) (length uint, element func(pack uint, e int) *T) {
	switch packOf[T, H]() {
	case 4:
		return runOf[T, [4]T](elements, first, count)
	case 8:
		return runOf[T, [8]T](elements, first, count)
	}
	return runOf[T, [1]T](elements, first, count)
}

func runOf[T Real, P [1]T | [4]T | [8]T](elements []T, first, count int) (uint, func(pack uint, e int) *T) {
	run := upTo(after(gpu.View[P](elements), first), count)
	return uint(len(run)), func(pack uint, e int) *T { return &run[pack][e] }
}

// fringeOf returns the thread's elements of the fringe of a part that begins at start, or zeros.
func (s *share[T, H]) fringeOf(elements []T, start uint) (fringe [2]T) {
	for end := range s.ends() {
		if at, used := s.fringe(end); used {
			fringe[end] = elementAt(elements, int(start+at))
		}
	}
	return fringe
}

// load gets the thread's elements of a matrix. Places that are not in use hold filler or, so that
// no load waits for a branch, the thread's last pack again.
func (s *share[T, H]) load(matrix []T, filler float32) {
	s.update(func(float32, bool) float32 { return filler })
	fringe := s.fringeOf(matrix, s.start)
	if length, element := s.in(matrix); length > 0 {
		for i := range s.places() {
			(*s.held)[i] = gpu.Convert[float32](*element(min(uint(uint32(i/packOf[T, H]())*s.team), length-1), i%packOf[T, H]()))
		}
	}
	for end := range s.ends() {
		_, used := s.fringe(end)
		(*s.held)[s.places()+end] = either(used, gpu.Convert[float32](fringe[end]), filler)
	}
}

// byColumn combines each of the thread's elements with that of its column in a vector, unless that is empty.
// Places that are not in use get any.
func (s *share[T, H]) byColumn(vector []T, combine func(x, v float32) float32) {
	if len(vector) == 0 {
		return
	}
	fringe := s.fringeOf(vector, s.column)
	// After a lead these packs are not aligned, and move an element at a time. They come from the nearest cache.
	if length, element := s.run(after(vector, int(s.lead)), int(s.column/uint(packOf[T, H]())), mostPacks); length > 0 {
		for i := range s.places() {
			at := uint(s.member + uint32(i/packOf[T, H]())*s.team)
			(*s.held)[i] = combine((*s.held)[i], gpu.Convert[float32](*element(min(at, length-1), i%packOf[T, H]())))
		}
	}
	for end := range s.ends() {
		(*s.held)[s.places()+end] = combine((*s.held)[s.places()+end], gpu.Convert[float32](fringe[end]))
	}
}

// store sets the thread's elements of a matrix.
func (s *share[T, H]) store(t gpu.Thread, p *rowPlan, matrix []T) {
	if p.inPlace {
		t.Barrier() // members read some of each other's elements
	}
	length, element := s.in(matrix)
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
	for end := range s.ends() {
		if at, used := s.fringe(end); used && s.start+at < uint(len(matrix)) {
			matrix[s.start+at] = gpu.Convert[T]((*s.held)[s.places()+end])
		}
	}
}

// update replaces each of the thread's elements by f of it. It tells f whether the place is in use.
func (s *share[T, H]) update(f func(x float32, used bool) float32) {
	for i := range len(*s.held) {
		used := uint32(i/packOf[T, H]())*s.team < s.reach
		if i >= s.places() {
			_, used = s.fringe(i - s.places())
		}
		(*s.held)[i] = f((*s.held)[i], used)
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

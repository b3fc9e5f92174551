package algo

import (
	"math/bits"

	"github.com/gokiln/kiln/gpu"
)

// A holding is a thread's registers, in one class of kernel.
type holding interface {
	held4 | held8 | held16 | held32
}

type (
	held4  [4][quadSize]float32
	held8  [8][quadSize]float32
	held16 [16][quadSize]float32
	held32 [32][quadSize]float32
)

// A share is one thread's elements of a part of a row. The matrix is cut into quads from its very start,
// so that all are aligned whatever the length of a row. The members of a team take turns at the quads
// that lie wholly in their part. Up to three elements at each end are left loose, and go to a member each.
//
//	matrix  |. . . .|. . . .|. . . .|. . . .|
//	part         l l|q q q q|q q q q|l
type share[H holding] struct {
	quads *H // apart from the rest, which the compiler must see through before it unrolls any loop
	loose float32

	// These are signed, so that the compiler need not doubt that their arithmetic fits.
	team, member int32
	row          int
	column, head int   // where the part starts, in its row and in the matrix
	length       int32 // of the part
	quadAt       int32 // the place in the part of the thread's first quad
	reach        int32 // quads from there to the end, or less than one
	looseAt      int32 // that of its loose element, if it is below length
}

// locate finds the thread's place. Past the last row it has nothing.
func (s *share[H]) locate(t gpu.Thread, p *rowPlan) {
	teamBits, me := min(uint32(p.teamBits), uint32(bits.Len(threads-1))), uint32(t.Local().X)
	s.quads, s.team = new(H), 1<<teamBits
	s.member = int32(me & (1<<teamBits - 1))
	s.row = t.Group().X*int(uint32(threads)>>teamBits) + int(me>>teamBits)
	room := threads * len(*s.quads) * quadSize
	s.column = int(p.part(t)) * room
	s.head = s.row*p.cols + s.column
	if s.row < p.rows {
		s.length = int32(min(uint(p.cols-s.column), uint(room)))
	}
	lead := min(int32(-s.head&(quadSize-1)), s.length)
	quads := (s.length - lead) >> 2
	s.quadAt, s.reach = lead+s.member*quadSize, quads-s.member
	s.looseAt = s.member
	if s.member >= lead {
		s.looseAt += quads * quadSize
	}
}

// run returns the quads from the thread's first to the end of the part, which starts at elements[start].
func run[T Real, H holding](s *share[H], elements []T, start int) [][quadSize]T {
	return upTo(after(gpu.View[[quadSize]T](elements), (start+int(s.quadAt))>>2), int(max(s.reach, 0)))
}

// fetch combines each of the thread's quads with its match in a run. The run's last
// stands in for any that it lacks, so that no load waits for a branch.
func fetch[T Real, H holding](s *share[H], run [][quadSize]T, combine func(x, v float32) float32) {
	if len(run) == 0 {
		return
	}
	for i := range len(*s.quads) {
		from, to := &run[min(uint(int32(i)*s.team), uint(len(run))-1)], &(*s.quads)[i]
		for e := range quadSize {
			to[e] = combine(to[e], gpu.Convert[float32](from[e]))
		}
	}
}

func loadShare[T Real, H holding](s *share[H], matrix []T) {
	var loose T
	if at := uint(s.head) + uint(s.looseAt); s.looseAt < s.length && at < uint(len(matrix)) {
		loose = matrix[at]
	}
	fetch(s, run(s, matrix, s.head), func(_, v float32) float32 { return v })
	s.loose = gpu.Convert[float32](loose)
}

func storeShare[T Real, H holding](t gpu.Thread, p *rowPlan, s *share[H], matrix []T) {
	if p.inPlace {
		t.Barrier() // members read some of each other's elements
	}
	to := run(s, matrix, s.head)
	for i := range len(*s.quads) {
		var quad [quadSize]T
		for e := range quadSize {
			quad[e] = gpu.Convert[T]((*s.quads)[i][e])
		}
		if at := uint(int32(i) * s.team); at < uint(len(to)) {
			to[at] = quad
		}
	}
	if at := uint(s.head) + uint(s.looseAt); s.looseAt < s.length && at < uint(len(matrix)) {
		matrix[at] = gpu.Convert[T](s.loose)
	}
}

// withColumns combines each element with that of its column in a vector, unless the vector is empty.
func withColumns[T Real, H holding](s *share[H], vector []T, combine func(x, v float32) float32) {
	switch {
	case len(vector) == 0:
	case len(vector)%quadSize == 0: // so its own quads match every row's
		fetch(s, run(s, vector, s.column), combine)
	default:
		part := upTo(after(vector, s.column), threads*len(*s.quads)*quadSize)
		if len(part) == 0 {
			return
		}
		with := func(x float32, at int32) float32 {
			return combine(x, gpu.Convert[float32](part[min(uint(uint32(at)), uint(len(part))-1)]))
		}
		for i := range len(*s.quads) {
			q := &(*s.quads)[i]
			for e := range quadSize {
				q[e] = with(q[e], s.quadAt+int32(i)*s.team*quadSize+int32(e))
			}
		}
		s.loose = with(s.loose, s.looseAt)
	}
}

// greatest returns the greatest of the thread's elements, or of others in the part. It ignores NaN.
func (s *share[H]) greatest() float32 {
	most := [quadSize]float32{lowest, lowest, lowest, lowest}
	for i := range len(*s.quads) {
		for e := range quadSize {
			most[e] = larger(most[e], (*s.quads)[i][e])
		}
	}
	all := larger(larger(most[0], most[1]), larger(most[2], most[3]))
	if s.reach <= 0 {
		all = lowest
	}
	if s.looseAt < s.length {
		all = larger(all, s.loose)
	}
	return all
}

// update replaces each of the thread's elements by f of it. It returns the sum of term of the new ones.
func (s *share[H]) update(f, term func(float32) float32) (sum float32) {
	for i := range len(*s.quads) {
		q := &(*s.quads)[i]
		for e := range quadSize {
			q[e] = f(q[e])
		}
		if terms := term(q[0]) + term(q[1]) + term(q[2]) + term(q[3]); int32(i)*s.team < s.reach {
			sum += terms
		}
	}
	s.loose = f(s.loose)
	if s.looseAt < s.length {
		sum += term(s.loose)
	}
	return sum
}

// total returns the sum of v over the team.
func (s *share[H]) total(t gpu.Thread, v float32) float32 {
	return acrossTeam(t, uint32(s.team), v, 0, plus[float32])
}

func itself(x float32) float32 { return x }

// acrossTeam gives each member of a team the combination of their v. The order of two does not matter to combine.
func acrossTeam(t gpu.Thread, team uint32, v, none float32, combine func(a, b float32) float32) float32 {
	lanes := uint32(min(t.Lanes(), squad))
	if team <= lanes {
		return butterfly(t, v, team, combine)
	}
	// Each lane fetches the results of other subgroups, from a different bank of shared memory.
	cells := gpu.Shared[[threads]float32](t)
	me, width := uint32(t.Local().X), min(uint32(threads)>>bits.TrailingZeros32(lanes), lanes)
	cells[me] = butterfly(t, v, lanes, combine)
	t.Barrier()
	for part, first := me&(width-1), uint32(0); first < threads; first += lanes * lanes {
		if at := first + part*(lanes+1); at < team {
			none = combine(none, cells[(me&^(team-1)+at)%threads])
		}
	}
	return butterfly(t, none, width, combine)
}

// butterfly combines v within each run of so many lanes, which is a power of two up to a squad.
func butterfly(t gpu.Thread, v float32, lanes uint32, combine func(a, b float32) float32) float32 {
	for distance := 1; distance < squad; distance *= 2 {
		if uint32(distance) < lanes {
			v = combine(v, gpu.SubgroupShuffle(t, v, t.Lane()^distance))
		}
	}
	return v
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

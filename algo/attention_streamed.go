package algo

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// With a few queries, as in decoding, memory is the limit and tiles would be mostly empty. So keys and values
// stream straight into registers. A team of lanes takes a key, with a piece of the head for each member.

const (
	attendThreads = 128
	keysAtOnce    = 4 // that a team loads before it uses any
)

// A weighted is a piece of one row's result so far: the sums of some values, each times its key's weight.
// A weight is 2 to the power of the key's scaled score, less the greatest of those.
type weighted struct {
	peak, total float32 // the greatest score, and the sum of the weights
	sums        piece[float32]
}

// rise makes peak, which is no less than the old one, the peak.
func (w *weighted) rise(peak float32) {
	decay := normalExp2(w.peak - peak)
	w.peak, w.total = peak, w.total*decay
	for i := range pieceLength {
		w.sums[i] *= decay
	}
}

func (w *weighted) merge(other *weighted) {
	w.rise(larger(w.peak, other.peak))
	share := normalExp2(other.peak - w.peak)
	w.total += other.total * share
	for i := range pieceLength {
		w.sums[i] += other.sums[i] * share
	}
}

// gather merges what the teams of a group have, and leaves the result with the first team.
func (w *weighted) gather(t gpu.Thread, team int32) {
	for distance := int32(1); distance < maxLanes; distance *= 2 {
		if team <= distance && distance < int32(t.Lanes()) {
			other := gpu.SubgroupShuffle(t, *w, t.Lane()^int(distance))
			w.merge(&other)
		}
	}
	cells, me, step := gpu.Shared[[attendThreads]weighted](t), uint32(t.Local().X), uint32(max(team, int32(t.Lanes())))
	cells[me] = *w
	t.Barrier()
	if me < uint32(team) {
		for at := me + step; at < attendThreads; at += step {
			w.merge(&cells[at])
		}
	}
	t.Barrier()
}

// teamBits returns the logarithm of the lanes that have a piece of the head each.
func (p *attentionPlan) teamBits() int32 {
	const most = 5
	return min(int32(bits.Len32((uint32(max(p.dim, p.valueDim, 1))-1)/pieceLength)), most)
}

// streamsKeys returns how many queries a group of attendStreamed should take together, or 0 if tiles are better.
func streamsKeys[T Real](device kiln.DeviceInfo, p *attentionPlan, heads int, key, value Matrix[T]) int {
	suits := func(m Matrix[T]) bool {
		return !m.empty() && m.dense(pieceLength) && (m.Rows+attendThreads*keysAtOnce) <= math.MaxInt32/max(m.RowStride/pieceLength, 1)
	}
	const most, slight = 16, 128 << 10
	if p.queries > most || !suits(key) || !suits(value) || device.SubgroupSize < 1<<p.teamBits() {
		return 0
	}
	// Where each processor has so few bytes to read, the time is mostly that of starting and ending.
	bytes := float64(heads) * float64(p.queries) * float64(p.keys) * float64(int(p.dim+p.valueDim)*sizeOf[T]())
	brief, mma := bytes <= float64(slight*processors(device)), slices.Contains(device.Features, "mma") && sizeOf[T]() == 2
	switch {
	case p.queries == 1, mma && brief:
		return 1
	case mma, keepsQueries[T](device) && max(p.dim, p.valueDim) <= 128:
		return 0
	}
	return len(fourQueries{})
}

// streamsAtOnce returns how many groups of attendStreamed a device is likely to run at once.
func streamsAtOnce(device kiln.DeviceInfo, together int) int {
	if together > 1 {
		return 2 * processors(device)
	}
	return 4 * processors(device)
}

// streamStep returns the keys that a group takes in one step.
func streamStep(p *attentionPlan) int { return attendThreads * keysAtOnce >> p.teamBits() }

func inPieces[T Real](j *job, b *kiln.Buffer[T]) *kiln.Buffer[piece[T]] {
	return view[piece[T]](j, b.Slice(0, b.Len()/pieceLength*pieceLength))
}

type (
	oneQuery    [1]weighted
	fourQueries [4]weighted
)

// columnOf returns one piece of each of a head's keys or values, from one row to before another, and the pieces between.
func columnOf[T Real](data []piece[T], s *strides, head, from, to int, member int32, cols uint16) []piece[T] {
	at := min(int(member), int(cols/pieceLength)-1)
	stride := int(s.row / pieceLength)
	return upTo(after(data, head*(s.head>>3)+from*stride+at), int(uint32((to-from-1)*stride+1)))
}

//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16 W=oneQuery,fourQueries
func attendStreamed[T Real, W oneQuery | fourQueries](t gpu.Thread, p attentionPlan, q []T, k, v []piece[T], lengths []int, partials []piece[float32]) {
	var rows W
	var queries [len(fourQueries{})]piece[float32]
	var seen [len(fourQueries{})]int32 // of the group's keys
	head, first, teamBits := t.Group().Y, t.Group().X*len(rows), p.teamBits()
	team, teams, me := int32(1)<<teamBits, int32(attendThreads)>>teamBits, int32(t.Local().X)
	member, length := me&(team-1), min(max(p.length(lengths, head), 0), p.keys)
	from, to := p.span(t, length, first+len(rows)-1, streamStep(&p))
	for r := range len(rows) {
		rows[r].peak, seen[r] = lowest, int32(max(min(p.seen(length, first+r), to)-from, 0))
		var loaded piece[T]
		start := p.query.at(head, min(first+r, int(p.queries)-1), int(member)*pieceLength)
		for i := range pieceLength {
			if at := uint(start + i*int(p.query.col)); member*pieceLength < int32(p.dim) && at < uint(len(q)) {
				loaded[i] = q[at]
			}
		}
		for i := range pieceLength {
			queries[r][i] = gpu.Convert[float32](loaded[i])
		}
	}

	keys := columnOf(k, &p.key, p.keyHead(head), from, to, member, p.dim)
	values := columnOf(v, &p.value, p.keyHead(head), from, to, member, p.valueDim)
	scale := p.scale * math.Log2E
	for step := int32(0); step < int32(to-from); step += teams * keysAtOnce {
		// The last key stands in for those past it, so that no load waits for a branch.
		var key, value [keysAtOnce]piece[T]
		number := func(n int) int32 { return step + int32(n)*teams + me>>teamBits }
		for n := range keysAtOnce {
			key[n] = keys[min(uint(uint32(number(n))*(p.key.row/pieceLength)), uint(len(keys))-1)]
			value[n] = values[min(uint(uint32(number(n))*(p.value.row/pieceLength)), uint(len(values))-1)]
		}
		var scores [len(fourQueries{})][keysAtOnce]float32
		for n := range keysAtOnce {
			for r := range len(rows) {
				for i := range pieceLength {
					scores[r][n] += queries[r][i] * gpu.Convert[float32](key[n][i])
				}
			}
		}
		for distance := 1; distance < squad; distance *= 2 {
			if int32(distance) < team {
				for r := range len(rows) {
					for n := range keysAtOnce {
						scores[r][n] += gpu.SubgroupShuffle(t, scores[r][n], t.Lane()^distance)
					}
				}
			}
		}
		for r := range len(rows) {
			w, peak := &rows[r], float32(lowest)
			for n := range keysAtOnce {
				if number(n) >= seen[r] {
					scores[r][n] = gpu.Inf[float32](-1)
				}
				peak = larger(peak, scores[r][n]*scale)
			}
			w.rise(larger(w.peak, peak))
			for n := range keysAtOnce {
				weight := normalExp2(scores[r][n]*scale - w.peak)
				w.total += weight
				for i := range pieceLength {
					w.sums[i] += weight * gpu.Convert[float32](value[n][i])
				}
			}
		}
	}

	for r := range len(rows) {
		w := rows[r]
		w.gather(t, team)
		if record := upTo(after(partials, p.recordAt(head, first+r, t.Group().Z)), p.record()); first+r < int(p.queries) && me < team {
			if me == 0 && len(record) > 0 {
				record[0] = piece[float32]{w.peak, w.total}
			}
			if at := uint(me) + 1; at < uint(len(record)) {
				record[at] = w.sums
			}
		}
	}
}

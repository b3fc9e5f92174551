package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Histogram sets counts[i] to the number of elements v of src for which v >= lo and (v-lo)/width
// rounds down to i. Floats are rounded as T at each step, or as float32 if T is narrower,
// but v-lo never overflows, for any type.
// Other elements, NaN among them, are not counted. width must be above zero.
//
// So with lo 0 and width 1, counts[v] says how often v occurs.
func Histogram[T gpu.Scalar](q kiln.Queue, counts *kiln.Buffer[int], src *kiln.Buffer[T], lo, width T) error {
	j := start("Histogram", q)
	if !(gpu.Convert[float64](width) > 0) {
		j.fail("width is %v, and must be above zero", width)
	}
	if j.admit(as(output, "counts", counts), as(input, "src", src)); j.ok() {
		j.note(kiln.Clear(q, counts))
	}
	switch size, float := sizeOf[T](), classOf[T]().isFloat(); {
	case counts.Len() == 0:
	case float && size <= 4:
		histogram(j, binningOf[float32](lo, width), counts, operand[float32](j, src))
	case float:
		histogram(j, binningOf[float64](lo, width), counts, view[float64](j, src))
	case size == 1:
		histogramOfBytes(j, binningOf[uint8](lo, width), counts, view[uint8](j, src))
	case size == 2:
		histogram(j, binningOf[uint16](lo, width), counts, view[uint16](j, src))
	case size == 4:
		histogram(j, binningOf[uint32](lo, width), counts, view[uint32](j, src))
	default:
		histogram(j, binningOf[uint64](lo, width), counts, view[uint64](j, src))
	}
	return j.finish()
}

// A sample stands for the numbers of its size and kind.
type sample interface{ word | float32 | float64 }

// A binning says where elements are counted. Each is first adjusted by bias, as lo and width have been.
// Adding it makes signed integers compare as unsigned. Multiplying by it keeps the span of floats finite.
type binning[S sample] struct{ bias, lo, width S }

func binningOf[S sample, T gpu.Scalar](givenLo, givenWidth T) binning[S] {
	lo, width := gpu.Convert[S](givenLo), gpu.Convert[S](givenWidth)
	var bias S
	switch {
	case isFloat[S]():
		// Only a huge negative lo can make v-lo overflow, and what then does is past every bin of a width below 1.
		// Halving numbers so large changes no result.
		bias = 1
		if float64(lo) < -0x1p100 && width >= 1 {
			bias /= 2
		}
		return binning[S]{bias, lo * bias, width * bias}
	case classOf[T]() == signed:
		bias = S(uint64(1) << (8*sizeOf[S]() - 1))
	}
	return binning[S]{bias, lo + bias, width}
}

// bin returns where v is counted, or at least bins if it is not.
func (b binning[S]) bin(v S, bins uint) uint {
	if isFloat[S]() {
		v = S(v * b.bias)
	} else {
		v += b.bias
	}
	if !(v >= b.lo) {
		return bins
	}
	if v -= b.lo; b.width != 1 {
		v /= b.width
	}
	if isFloat[S]() && !(float32(v) < 1<<62) { // it would not convert
		return bins
	}
	return uint(int(v)) // which for a float is quicker than going straight to uint
}

const (
	tallyCells = 4096 // counters that a group has in shared memory
	tallyItems = 8    // that a thread loads at a time
	tallyTile  = threads * tallyItems
)

// tallySpan returns the elements for one group or chunk: so many that adding its counters to the
// result costs little, and so few that they have 32 bits.
func (j *job) tallySpan(n int) int {
	parts, least := 4*enoughGroups, 4
	if j.form == chunked {
		parts, least = 64, 16
	}
	return tallyTile * min(max(ceilDiv(n, parts*tallyTile), least), 1<<16)
}

func histogram[S uint16 | uint32 | uint64 | float32 | float64](j *job, b binning[S], counts *kiln.Buffer[int], src *kiln.Buffer[S]) {
	span := j.tallySpan(src.Len())
	parts := ceilDiv(src.Len(), span)
	if j.form != chunked {
		if j.ok() {
			j.note(launchTallyGroup(j.q, kiln.Groups(parts), span, b, counts, src))
		}
		return
	}
	// Each chunk has counters of its own, and no more of them than elements.
	span = max(span, 4*counts.Len())
	parts = ceilDiv(src.Len(), span)
	own := counts
	if parts > 1 {
		if own = temp[int](j, parts*counts.Len()); j.ok() {
			j.note(kiln.Clear(j.q, own))
		}
	}
	switch {
	case !j.ok():
	case j.sweeps(src.Len()) && uint(counts.Len()) < math.MaxUint32:
		j.note(launchTallySwept(j.q, kiln.Groups(parts), span, counts.Len(), b, own, src))
	default:
		j.note(launchTallyChunk(j.q, parts, span, counts.Len(), b, own, src))
	}
	if parts > 1 && j.ok() {
		j.note(launchAddRows(j.q, counts.Len(), counts, own))
	}
}

// tallyGroup counts the first bins in shared memory, and any others straight into the result.
//
//kiln:kernel group=256 S=uint16,uint32,uint64,float32,float64
func tallyGroup[S sample](t gpu.Thread, span int, b binning[S], counts []int, src []S) {
	cells, me := gpu.Shared[[tallyCells]uint32](t), t.Local().X
	for _, v := range streamed(t, tallyItems, chunk(src, t.Group().X, span)) {
		switch bin := b.bin(v, uint(len(counts))); {
		case bin >= uint(len(counts)):
		case bin < tallyCells:
			gpu.AtomicAdd(&cells[bin], 1)
		default:
			gpu.AtomicAdd(&counts[bin], 1)
		}
	}
	t.Barrier()
	for bin := me; bin < min(len(counts), tallyCells); bin += threads {
		if cells[bin] > 0 {
			gpu.AtomicAdd(&counts[bin], int(cells[bin]))
		}
	}
}

//kiln:kernel S=uint16,uint32,uint64,float32,float64
func tallyChunk[S sample](part, span, bins int, b binning[S], counts []int, src []S) {
	counts = chunk(counts, part, bins)
	for _, v := range chunk(src, part, span) {
		if bin := b.bin(v, uint(len(counts))); bin < uint(len(counts)) {
			counts[bin]++
		}
	}
}

//kiln:kernel
func addRows(col int, sums, rows []int) {
	for i := col; i < len(rows); i += len(sums) {
		sums[col] += rows[i]
	}
}

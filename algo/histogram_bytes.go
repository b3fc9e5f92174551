package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// histogramOfBytes counts each of the 256 values, and only then finds their bins.
func histogramOfBytes(j *job, b binning[uint8], counts *kiln.Buffer[int], src *kiln.Buffer[uint8]) {
	head, words, tail := inWords(src)
	span := j.tallySpan(words.Len())
	parts := max(ceilDiv(words.Len(), span), 1)
	switch {
	case !j.ok():
	case j.form == chunked:
		j.note(launchBytesChunk(j.q, parts, span, b, counts, head, words, tail))
	default:
		j.note(launchBytesGroup(j.q, kiln.Groups(parts), span, b, counts, head, words, tail))
	}
}

// inWords splits src into aligned words, and the few bytes before and after them.
func inWords(src *kiln.Buffer[uint8]) (head *kiln.Buffer[uint8], words *kiln.Buffer[uint32], tail *kiln.Buffer[uint8]) {
	for lo := 0; lo < min(4, src.Len()); lo++ {
		hi := src.Len() - (src.Len()-lo)%4
		if words, err := kiln.View[uint32](src.Slice(lo, hi)); err == nil {
			return src.Slice(0, lo), words, src.Slice(hi, src.Len())
		}
	}
	return src, nil, nil
}

// byteCopies is how many counters a group has for each value, so that lanes seldom meet in a bank.
const byteCopies = 16

//kiln:kernel group=256
func bytesGroup(t gpu.Thread, span int, b binning[uint8], counts []int, head []uint8, words []uint32, tail []uint8) {
	cells, me := gpu.Shared[[256][byteCopies]uint32](t), t.Local().X
	for _, word := range streamed(t, tallyItems, chunk(words, t.Group().X, span)) {
		for i := range 4 {
			gpu.AtomicAdd(&cells[uint8(word>>(8*i))][me%byteCopies], 1)
		}
	}
	t.Barrier()
	var count uint32
	for i := range byteCopies {
		count += cells[me][(me/2+i)%byteCopies]
	}
	b.add(counts, uint8(me), int(count))
	if t.Global().X == 0 {
		addEnds(b, counts, head, tail)
	}
}

// bytesChunk has counters for each byte of a word, so that equal neighbours do not wait for each other.
//
//kiln:kernel
func bytesChunk(part, span int, b binning[uint8], counts []int, head []uint8, words []uint32, tail []uint8) {
	var cells [4][256]uint32
	for _, word := range chunk(words, part, span) {
		cells[0][uint8(word)]++
		cells[1][uint8(word>>8)]++
		cells[2][uint8(word>>16)]++
		cells[3][word>>24]++
	}
	for v := range 256 {
		b.add(counts, uint8(v), int(cells[0][v]+cells[1][v]+cells[2][v]+cells[3][v]))
	}
	if part == 0 {
		addEnds(b, counts, head, tail)
	}
}

func (b binning[S]) add(counts []int, v S, times int) {
	if bin := b.bin(v, uint(len(counts))); times > 0 && bin < uint(len(counts)) {
		gpu.AtomicAdd(&counts[bin], times)
	}
}

func addEnds(b binning[uint8], counts []int, head, tail []uint8) {
	for _, v := range head {
		b.add(counts, v, 1)
	}
	for _, v := range tail {
		b.add(counts, v, 1)
	}
}

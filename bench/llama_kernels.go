package main

import "github.com/gokiln/kiln/gpu"

// The kernels of one step of decoding, as a user would write them. Each reads a matrix once, and does on the
// way whatever comes before and after the product, since a launch costs as much as 10 MB of weights.

// The sizes of Llama 3.2 1B.
const (
	modelWidth = 2048
	innerWidth = 8192
	headWidth  = 64
	queryHeads = modelWidth / headWidth
	keyHeads   = 8
	cacheRoom  = 1024 // tokens
)

const (
	projectThreads = 256
	rowsTogether   = 4 // of a matrix of modelWidth, for one group
	octetLength    = 8
	mostSubgroups  = projectThreads / 4
)

type (
	bf16  = gpu.BFloat16
	octet = [octetLength]bf16 // what a thread reads at once
	// The residual stream is float32, since rounding it twice in each layer would blur the logits.
	wideOctet = [octetLength]float32
)

// groupRows returns how many rows of a matrix one group takes, so that every group has as many weights.
func groupRows(width int) int { return rowsTogether * modelWidth / width }

// project multiplies x, of width elements, by some rows of a matrix. If gain is not empty, x is first given the
// RMS norm. Thread i gets the product of row(i), for i below groupRows, and that of the row half of those away.
func project[T bf16 | float32](t gpu.Thread, matrix []octet, x [][octetLength]T, gain []octet, width int, row func(i int) int) (own, partner float32) {
	const squares = rowsTogether // the place of their sum, after those of the rows
	var sums [rowsTogether + 1]float32
	me, octets := t.Local().X, width/octetLength
	rows := groupRows(width)
	for first := 0; first < octets; first += projectThreads {
		var weights [rowsTogether]octet
		for i := range rows {
			weights[i] = matrix[row(i)*octets+first+me]
		}
		for e, v := range x[first+me] {
			input := gpu.Convert[float32](v)
			if gain != nil {
				sums[squares] += input * input
				input *= gain[first+me][e].Float32()
			}
			for i := range rows {
				sums[i] += weights[i][e].Float32() * input
			}
		}
	}

	partials := gpu.Shared[[mostSubgroups][len(sums)]float32](t)
	for i := range sums {
		if i >= rows && (i != squares || gain == nil) {
			continue
		}
		if sum := gpu.SubgroupSum(t, sums[i]); t.Lane() == 0 {
			partials[t.Subgroup()%mostSubgroups][i] = sum
		}
	}
	t.Barrier()
	if me >= rowsTogether {
		return 0, 0
	}
	var total float32
	for subgroup := range t.Subgroups() {
		own += partials[subgroup%mostSubgroups][me]
		partner += partials[subgroup%mostSubgroups][me^(rowsTogether/2)]
		total += partials[subgroup%mostSubgroups][squares]
	}
	if gain == nil {
		return own, partner
	}
	scale := gpu.Rsqrt(total/float32(width) + normEpsilon)
	return own * scale, partner * scale
}

// paired gives a group two runs of rows that lie apart by half a block.
func paired(t gpu.Thread, block int) func(i int) int {
	const run = rowsTogether / 2
	first := t.Group().X * run
	return func(i int) int { return first/(block/2)*block + first%(block/2) + i/run*(block/2) + i%run }
}

// A turn is the cosine and the sine of an angle of the rotary embedding.
type turn struct{ cos, sin float32 }

// projectHeads makes the newest token's queries, and adds its keys and values to the cache.
//
//kiln:kernel group=256
func projectHeads(t gpu.Thread, queries, cache []bf16, matrix []octet, x []wideOctet, gain []octet, turns [][headWidth / 2]turn, length *int) {
	position, row := *length-1, paired(t, headWidth)
	own, partner := project(t, matrix, x, gain, modelWidth, row)
	if t.Local().X >= rowsTogether {
		return
	}
	head, d := row(t.Local().X)/headWidth, row(t.Local().X)%headWidth
	if head < queryHeads+keyHeads {
		if d < headWidth/2 {
			partner = -partner
		}
		by := turns[position][d%(headWidth/2)]
		own = own*by.cos + partner*by.sin
	}
	if head < queryHeads {
		queries[head*headWidth+d] = gpu.NewBFloat16(own)
	} else {
		cache[((head-queryHeads)*cacheRoom+position)*headWidth+d] = gpu.NewBFloat16(own)
	}
}

// projectAndAdd adds a product to the residual stream.
//
//kiln:kernel group=256 width=2048,8192
func projectAndAdd(t gpu.Thread, width int, stream []float32, matrix, x []octet) {
	rows := groupRows(width)
	first, me := t.Group().X*rows, t.Local().X
	var before float32
	if me < rows {
		before = stream[first+me]
	}
	if own, _ := project(t, matrix, x, nil, width, func(i int) int { return first + i }); me < rows {
		stream[first+me] = before + own
	}
}

// projectGated takes a matrix whose first half gates its second.
//
//kiln:kernel group=256
func projectGated(t gpu.Thread, inner []bf16, matrix []octet, x []wideOctet, gain []octet) {
	row := paired(t, 2*innerWidth)
	if gate, up := project(t, matrix, x, gain, modelWidth, row); t.Local().X < rowsTogether/2 {
		inner[row(t.Local().X)] = gpu.NewBFloat16(gate / (1 + gpu.Exp(-gate)) * up)
	}
}

//kiln:kernel group=256
func projectLogits(t gpu.Thread, logits []float32, matrix []octet, x []wideOctet, gain []octet) {
	first, me := t.Group().X*rowsTogether, t.Local().X
	if own, _ := project(t, matrix, x, gain, modelWidth, func(i int) int { return first + i }); me < rowsTogether {
		logits[first+me] = own
	}
}

// embedToken starts a step. When the cache is full, it goes back to the end of the prompt.
//
//kiln:kernel
func embedToken(i int, stream []wideOctet, embeddings []octet, token, length *int) {
	for e, v := range embeddings[*token*len(stream)+i] {
		stream[i][e] = v.Float32()
	}
	if i == 0 {
		*length = promptLength + (*length-promptLength)%(cacheRoom-promptLength) + 1
	}
}

package main

import (
	"math"

	"github.com/gokiln/kiln/gpu"
)

// A plainLlama runs a model in plain Go, in float32.
type plainLlama struct {
	*llama
	cache []float32
}

func widened(x bf16) float32 { return math.Float32frombits(uint32(x.Bits()) << 16) }

func newPlainLlama(m *llama) plainLlama {
	return plainLlama{m, tabulate(len(m.prompt), func(i int) float32 { return widened(m.prompt[i]) })}
}

func (m plainLlama) times(matrix stretch, x []float32) []float32 {
	return tabulate((matrix.end-matrix.start)/len(x), func(row int) float32 {
		var a, b float32
		weights := m.weights[matrix.start+row*len(x):][:len(x)]
		for i := 1; i < len(x); i += 2 {
			a, b = a+widened(weights[i-1])*x[i-1], b+widened(weights[i])*x[i]
		}
		return a + b
	})
}

func (m plainLlama) normed(x []float32, gain stretch) []float32 {
	var squares float32
	for _, v := range x {
		squares += v * v
	}
	scale := gpu.Rsqrt(squares/modelWidth + normEpsilon)
	return tabulate(modelWidth, func(i int) float32 { return x[i] * scale * widened(m.weights[gain.start+i]) })
}

// attend adds a token's keys and values to a layer's cache, and returns what its queries find there.
func (m plainLlama) attend(cache, heads []float32, position int) []float32 {
	const half = headWidth / 2
	row := func(head, position int) []float32 { return cache[(head*cacheRoom+position)*headWidth:][:headWidth] }
	for head := range queryHeads + keyHeads {
		x := heads[head*headWidth:]
		for i, by := range m.turns[position] {
			x[i], x[i+half] = x[i]*by.cos-x[i+half]*by.sin, x[i+half]*by.cos+x[i]*by.sin
		}
	}
	for head := range 2 * keyHeads {
		copy(row(head, position), heads[(queryHeads+head)*headWidth:])
	}
	out := make([]float32, modelWidth)
	for head := range queryHeads {
		var total float32
		shared, sums := head*keyHeads/queryHeads, out[head*headWidth:][:headWidth]
		for key := range position + 1 {
			var score float32
			for d, k := range row(shared, key) {
				score += heads[head*headWidth+d] * k
			}
			weight := gpu.Exp(score / gpu.Sqrt[float32](headWidth))
			total += weight
			for d, v := range row(keyHeads+shared, key) {
				sums[d] += weight * v
			}
		}
		for d := range sums {
			sums[d] /= total
		}
	}
	return out
}

func (m plainLlama) logits(token, position int) []float32 {
	x := tabulate(modelWidth, func(i int) float32 { return widened(m.weights[m.embeddings.start+token*modelWidth+i]) })
	add := func(y []float32) {
		for i, v := range y {
			x[i] += v
		}
	}
	for i, l := range m.layers {
		add(m.times(l.mixing, m.attend(m.cache[i*cacheSize:], m.times(l.heads, m.normed(x, l.gain)), position)))
		both := m.times(l.gated, m.normed(x, l.secondGain))
		add(m.times(l.down, tabulate(innerWidth, func(i int) float32 { return both[i] / (1 + gpu.Exp(-both[i])) * both[innerWidth+i] })))
	}
	return m.times(m.embeddings, m.normed(x, m.gain))
}

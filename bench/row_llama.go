package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

func init() { register("llama", timeLlama) }

// promptLength tokens are in the cache at the start. Their keys and values are random, like the weights.
const promptLength = 512

// The sizes of a layer's parts, in elements.
const (
	headRows  = (queryHeads + 2*keyHeads) * headWidth
	cacheSize = 2 * keyHeads * cacheRoom * headWidth
)

// A stretch is some of the weights, which are all in one buffer.
type stretch struct{ start, end int }

type llamaLayer struct{ gain, heads, mixing, secondGain, gated, down stretch }

// A llama is a model with tied embeddings and random weights.
type llama struct {
	layers           []llamaLayer
	embeddings, gain stretch
	weights          []bf16
	prompt           []bf16 // each layer's keys, and then its values
	turns            [][headWidth / 2]turn
}

func newLlama(layers, vocabulary int) *llama {
	m, size := new(llama), 0
	take := func(rows, cols int) stretch {
		size += rows * cols
		return stretch{size - rows*cols, size}
	}
	m.embeddings, m.gain = take(vocabulary, modelWidth), take(1, modelWidth)
	gains := []stretch{m.gain}
	for range layers {
		l := llamaLayer{take(1, modelWidth), take(headRows, modelWidth), take(modelWidth, modelWidth),
			take(1, modelWidth), take(2*innerWidth, modelWidth), take(modelWidth, innerWidth)}
		m.layers, gains = append(m.layers, l), append(gains, l.gain, l.secondGain)
	}
	// Weights of this size keep the signal's, and so every part of the model shows in the logits.
	levels := tabulate(256, func(i int) bf16 { return gpu.NewBFloat16((float32(i) - 127.5) / 3000) })
	m.weights = make([]bf16, size)
	split(size/3, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			bits := mix(i)
			m.weights[3*i], m.weights[3*i+1], m.weights[3*i+2] = levels[bits&255], levels[bits>>8&255], levels[bits>>16&255]
		}
	})
	for _, gain := range gains {
		for i := gain.start; i < gain.end; i++ {
			m.weights[i] = gpu.NewBFloat16(float32(1 + signal(i)/4))
		}
	}
	m.prompt = tabulate(layers*cacheSize, func(i int) bf16 { return gpu.BFloat16FromBits(uint16(math.Float32bits(float32(3*signal(i))) >> 16)) })
	m.turns = tabulate(cacheRoom, func(position int) (turns [headWidth / 2]turn) {
		for i := range turns {
			sin, cos := math.Sincos(float64(position) * math.Pow(500000, -float64(2*i)/headWidth))
			turns[i] = turn{float32(cos), float32(sin)}
		}
		return turns
	})
	return m
}

// A decoder is a llama on a device. Its graph turns the last token into the next, with no help from the host.
type decoder struct {
	step           *kiln.Graph
	weights, cache *kiln.Buffer[bf16]
	token, length  *kiln.Buffer[int]
	logits         *kiln.Buffer[float32]
}

func newDecoder(s *kiln.Scope, m *llama) *decoder {
	d := &decoder{
		weights: kiln.Put(s, m.weights), cache: kiln.Put(s, m.prompt), token: kiln.Make[int](s, 1), length: kiln.Put(s, []int{promptLength}),
		logits: kiln.Make[float32](s, m.embeddings.end/modelWidth),
	}
	turns, inner := kiln.Put(s, m.turns), kiln.Make[bf16](s, innerWidth)
	stream, queries, attended := kiln.Make[float32](s, modelWidth), kiln.Make[bf16](s, modelWidth), kiln.Make[bf16](s, modelWidth)
	octets := func(b *kiln.Buffer[bf16]) *kiln.Buffer[octet] {
		view, err := kiln.View[octet](b)
		kiln.Fail(s, err)
		return view
	}
	x, err := kiln.View[wideOctet](stream)
	kiln.Fail(s, err)
	w := func(part stretch) *kiln.Buffer[octet] { return octets(d.weights.Slice(part.start, part.end)) }
	groups := func(rows int) kiln.Grid { return kiln.Groups(rows / rowsTogether) }
	d.step = s.Record(func(s *kiln.Scope) {
		launchEmbedToken(s, x.Len(), x, w(m.embeddings), d.token, d.length)
		for i, l := range m.layers {
			cache := d.cache.Slice(i*cacheSize, (i+1)*cacheSize)
			keys := algo.RowMajor(cache.Slice(0, cacheSize/2), cacheRoom, headWidth)
			values := algo.RowMajor(cache.Slice(cacheSize/2, cacheSize), cacheRoom, headWidth)
			launchProjectHeads(s, groups(headRows), queries, cache, w(l.heads), x, w(l.gain), turns, d.length)
			algo.Attention(s, algo.RowMajor(attended, 1, headWidth), algo.RowMajor(queries, 1, headWidth), keys, values, algo.AttentionOptions{Lengths: d.length})
			launchProjectAndAdd(s, groups(modelWidth), modelWidth, stream, w(l.mixing), octets(attended))
			launchProjectGated(s, groups(2*innerWidth), inner, w(l.gated), x, w(l.secondGain))
			launchProjectAndAdd(s, kiln.Groups(modelWidth/groupRows(innerWidth)), innerWidth, stream, w(l.down), octets(inner))
		}
		launchProjectLogits(s, groups(d.logits.Len()), d.logits, w(m.embeddings), x, w(m.gain))
		algo.ArgMax(s, d.token, d.logits)
	})
	return d
}

// check decodes two tokens after the prompt, and compares all their logits with those of plain Go.
func (d *decoder) check(t *trial, m *llama) error {
	token := 7
	if err := errors.Join(d.token.Write([]int{token}), d.length.Write([]int{promptLength})); err != nil {
		return err
	}
	plain := newPlainLlama(m)
	for position := promptLength; position < promptLength+2; position++ {
		errStep := d.step.Launch(t.dev)
		got, errLogits := d.logits.Download()
		next, errToken := d.token.At(0)
		if err := errors.Join(errStep, errLogits, errToken); err != nil {
			return err
		}
		// Logits have a deviation of about 1, and the device rounds to bfloat16 between its kernels.
		for i, want := range plain.logits(token, position) {
			if !(gpu.Abs(got[i]-want) <= 0.15) || got[i] > got[next] {
				return fmt.Errorf("WRONG RESULT: logit %d at position %d is %v, want %v, and the best is said to be %v", i, position, got[i], want, got[next])
			}
		}
		token = next
	}
	return nil
}

func timeLlama(t *trial) error {
	if t.info.Software {
		return nil // a step would take many seconds
	}
	m, s := newLlama(t.size(16, 2), t.size(128256, 4096)), kiln.NewScope(t.dev)
	defer s.Close()
	d, total := newDecoder(s, m), kiln.Make[uint32](s, 1)
	words, err := kiln.View[uint32](d.weights)
	if err := errors.Join(s.Err(), err); err != nil {
		return err
	}
	title := fmt.Sprintf("a token of a Llama of %.2f billion weights", float64(len(m.weights))/1e9)
	l := line{key: "llama", title: title, work: float64(2 * len(m.weights)), unit: "GB/s"}
	if err := t.measure(l, func() error { return d.step.Launch(t.dev) }, func(int) error { return d.check(t, m) }); err != nil {
		return err
	}
	unchecked := func(int) error { return nil }
	if l.peer = "reading the weights once"; !t.onCPU() {
		return t.measure(l, func() error { return algo.Sum(t.dev, total, words) }, unchecked)
	}
	plain := newPlainLlama(m)
	l.peer = "Go on all cores"
	return t.measure(l, func() error { plain.logits(0, promptLength); return nil }, unchecked)
}

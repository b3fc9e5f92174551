package opt

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// JoinBytes finds the words that are put together from the bytes of another word, and uses that word.
//
// Go reads an integer from bytes one at a time, as binary.BigEndian.Uint32 does. Once the bytes are one
// load, or an array has become registers, b[3] | b[2]<<8 | b[1]<<16 | b[0]<<24 is only that word reversed.
func JoinBytes(k *ir.Kernel) {
	if !hasBytes(k) {
		return
	}
	j := &joiner{origins: byteOrigins{}, wordLoads: map[*ir.Value]*ir.Value{}}
	edit.Rewrite(k, k.Body, j.visit)
	if len(j.wordLoads) == 0 {
		return
	}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		word := j.wordLoads[v]
		if word == nil {
			return v
		}
		edit.Append(b, word)
		return b.Bitcast(v.Type, word)
	})
}

type joiner struct {
	origins   byteOrigins
	wordLoads map[*ir.Value]*ir.Value // for a load of four bytes, the load of a u32 that is to take its place
}

func (j *joiner) visit(b *ir.Builder, v *ir.Value) *ir.Value {
	if v.Op == ir.OpStore && movesFourBytes(v) && j.origins[v.Args[1]] != nil {
		v.Args[1] = cmp.Or(j.join(b, j.origins[v.Args[1]]), v.Args[1])
		return v
	}
	bytes, ok := j.origins.trace(v)
	if !ok {
		return v
	}
	j.origins[v] = bytes
	gathers := v.Op == ir.OpOr || v.Op == ir.OpBitcast && v.Args[0].Op == ir.OpVector
	if !gathers || !scalarInt(v.Type) || v.Type.Size() < 4 {
		return v
	}
	joined := j.join(b, bytes)
	if joined == nil {
		return v
	}
	joined = b.Bitcast(v.Type, joined)
	j.origins[joined] = bytes
	return joined
}

// join emits the one or two u32s that have those bytes, or returns nil if they are not whole words.
func (j *joiner) join(b *ir.Builder, bytes []byteOrigin) *ir.Value {
	for word := range slices.Chunk(bytes, 4) {
		if isWord, _ := wordOrder(word); !isWord {
			return nil
		}
	}
	if len(bytes) == 4 {
		return j.word(b, bytes)
	}
	return b.Vector(j.word(b, bytes[:4]), j.word(b, bytes[4:]))
}

// movesFourBytes reports whether a load or a store is of a vector of bytes that could be one word.
func movesFourBytes(v *ir.Value) bool {
	t := edit.Accessed(v)
	return t.IsInt() && t.Lanes() == 4 && t.Size() == 4 && v.Imm >= 4
}

func hasBytes(k *ir.Kernel) bool {
	for v := range k.Body.All() {
		if lane := v.Type.Scalar(); lane == ir.U8 || lane == ir.I8 {
			return true
		}
	}
	return false
}

// A byteOrigin is the byte of some value with that index, counted from the lowest. With no value it is a zero.
type byteOrigin struct {
	value *ir.Value
	index int
}

// byteOrigins has the origin of each byte of the values that only move bytes.
type byteOrigins map[*ir.Value][]byteOrigin

func (o byteOrigins) of(v *ir.Value) []byteOrigin {
	bytes := o[v]
	if bytes == nil {
		bytes = make([]byteOrigin, v.Type.Size())
		for i := range bytes {
			if !isConst(v) || v.Imm != 0 {
				bytes[i] = byteOrigin{v, i}
			}
		}
	}
	return bytes
}

// trace returns the origins of v's bytes, if all that it does is move them.
func (o byteOrigins) trace(v *ir.Value) (bytes []byteOrigin, ok bool) {
	if !v.Op.Pure() || !v.Type.IsInt() || len(v.Args) == 0 || !v.Args[0].Type.IsInt() {
		return nil, false
	}
	x, size := v.Args[0], v.Type.Size()
	switch {
	case v.Op == ir.OpBitcast:
		return o.of(x), true
	case v.Op == ir.OpExtract:
		return o.of(x)[int(v.Imm)*size:][:size], true
	case v.Op == ir.OpVector:
		for _, lane := range v.Args {
			bytes = append(bytes, o.of(lane)...)
		}
		return bytes, true
	case v.Type.Lanes() > 1:
	case v.Op == ir.OpConvert && (size <= x.Type.Size() || !x.Type.IsSigned()):
		bytes = make([]byteOrigin, size)
		copy(bytes, o.of(x))
		return bytes, true
	case v.Op == ir.OpShl, v.Op == ir.OpShr:
		return o.shifted(v)
	case v.Op == ir.OpOr && o[x] != nil && o[v.Args[1]] != nil:
		bytes = slices.Clone(o[x])
		for i, other := range o[v.Args[1]] {
			if bytes[i].value != nil && other.value != nil {
				return nil, false
			}
			bytes[i] = cmp.Or(bytes[i], other)
		}
		return bytes, true
	}
	return nil, false
}

func (o byteOrigins) shifted(v *ir.Value) (bytes []byteOrigin, ok bool) {
	count, isKnown := v.Args[1].Int()
	if !isKnown || count%8 != 0 || count < 0 || count >= int64(v.Type.Bits()) {
		return nil, false
	}
	bytes = make([]byteOrigin, v.Type.Size())
	if v.Op == ir.OpShl {
		copy(bytes[count/8:], o.of(v.Args[0]))
		return bytes, true
	}
	moved := copy(bytes, o.of(v.Args[0])[count/8:])
	for i := moved; i < len(bytes) && v.Type.IsSigned(); i++ {
		bytes[i] = byteOrigin{v, i} // copies of the sign
	}
	return bytes, true
}

// wordOrder reports whether four bytes are those of one aligned word of a value, and whether they are reversed.
func wordOrder(bytes []byteOrigin) (isWord, reversed bool) {
	source, start := bytes[0].value, bytes[0].index&^3
	if source == nil || source.Type.Scalar().Size() < 4 && (source.Op != ir.OpLoad || !movesFourBytes(source)) {
		return false, false
	}
	isWord, reversed = true, true
	for i, origin := range bytes {
		isWord = isWord && origin == byteOrigin{source, start + i}
		reversed = reversed && origin == byteOrigin{source, start + 3 - i}
	}
	return isWord || reversed, reversed
}

// word emits the u32 with those bytes.
func (j *joiner) word(b *ir.Builder, bytes []byteOrigin) *ir.Value {
	word, start := bytes[0].value, bytes[0].index&^3
	switch size := word.Type.Scalar().Size(); {
	case size == 1:
		if j.wordLoads[word] == nil {
			load := *word
			load.Type = ir.U32
			j.wordLoads[word] = b.Kernel.New(load)
		}
		word = j.wordLoads[word]
	case word.Type.Lanes() > 1:
		word, start = b.Extract(word, start/size), start%size
	}
	if start > 0 {
		word = b.Op(ir.OpShr, word, b.Int(word.Type, 32))
	}
	word = b.Convert(ir.U32, word)
	if _, reversed := wordOrder(bytes); !reversed {
		return word
	}
	// Two rotations and a choice of bits, which NVIDIA's cards do in three instructions.
	rotated := func(by, mask int64) *ir.Value {
		all := b.Or(b.Op(ir.OpShl, word, b.Int(ir.U32, by)), b.Op(ir.OpShr, word, b.Int(ir.U32, 32-by)))
		return b.And(all, b.Int(ir.U32, mask))
	}
	return b.Or(rotated(8, 0x00ff00ff), rotated(24, 0xff00ff00))
}

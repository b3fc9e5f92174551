package library

import (
	"regexp"

	"github.com/gokiln/kiln/llvm"
)

// PTX's instructions on the two halves or the four bytes of a word, behind __vadd4 and its kin.

var packedOpcode = regexp.MustCompile(`^v(add|sub|avrg|absdiff|min|max|set)([24])$`)

// packedOperations work on lanes that were extended to 32 bits.
var packedOperations = map[string]func(x, y value) value{
	"add": value.Add, "sub": value.Sub, "min": value.Min, "max": value.Max, "absdiff": distance,
	"avrg": func(x, y value) value { // rounds away from zero
		sum := x.Add(y)
		return sum.Below(0).Pick(sum, sum.Plus(1)).Right(1)
	},
}

// packed packs the results, or with .add, sums them with the last operand.
func (in *ptxInstruction) packed(name string, lanes int) value {
	operation, lane := packedOperations[name], llvm.Int(32/lanes)
	if name == "set" {
		holds := integerComparisons[in.take("eq", "ne", "lt", "le", "gt", "ge")]
		operation = func(x, y value) value { return holds(x, y).To(llvm.I32) }
	}
	saturates, sums, last := in.has("sat"), in.has("add"), len(in.types)-1
	x, y := in.read(in.operands[1], in.types[last-1]), in.read(in.operands[2], in.types[last])
	sum, word := in.word(3), in.I32(0)
	for i := range lanes {
		part := func(v value) value { return v.Right(i * lane.Bits).To(lane).To(llvm.I32).S() }
		result := operation(part(x), part(y)).S()
		if saturates {
			result = narrowSaturated(result, lane, !in.types[0].unsigned).To(llvm.I32)
		}
		sum, word = sum.Add(result), word.Or(result.To(lane).U().To(llvm.I32).Left(i*lane.Bits))
	}
	if sums {
		return sum
	}
	return word
}

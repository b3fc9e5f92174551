package jit_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
	"github.com/gokiln/kiln/kilntest"
)

var (
	expressionKernels = flag.Int("expressions", 6, "how many kernels TestShortExpressions makes")
	expressionSeed    = flag.Uint64("seed", 1, "the seed of the first of them")
)

const (
	expressionsInKernel = 100
	expressionIndices   = 256
	expressionInputs    = expressionIndices + 8*expressionsInKernel
)

var integerTypes = []ir.Type{ir.I8, ir.U8, ir.I16, ir.U16, ir.I32, ir.U32, ir.I64, ir.U64, ir.I32, ir.I64}

// An expression is a value, and how to write it in a message.
type expression struct {
	*ir.Value
	text string
}

// A composer writes short integer expressions, of the shapes that optimisers have rules for.
type composer struct {
	*rand.Rand
	b      *ir.Builder
	inputs *ir.Memory
	loads  int
	made   []expression // each operation, after its operands
}

func (c *composer) note(v *ir.Value, text string) expression {
	c.made = append(c.made, expression{v, text})
	return expression{v, text}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// awkward returns a number near zero or a power of two, or now and then any other.
func awkward(r *rand.Rand) int64 {
	if r.IntN(6) == 0 {
		return r.Int64() ^ r.Int64()<<1
	}
	power := int64(1) << oneOf(r, 0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 62, 63, r.IntN(64))
	return oneOf[int64](r, 1, 1, -1) * (power + oneOf[int64](r, 0, 0, -1, 1))
}

func (c *composer) constant(t ir.Type, n int64) expression {
	v := c.b.Kernel.Const(t, uint64(n)&(1<<t.Bits()-1))
	return expression{v, fmt.Sprintf("%s(%#x)", t, v.Imm)}
}

// leaf loads a value that no other expression has, since many rules need an operand with one use.
// Some are the same for all threads, which a GPU may compute in other units.
func (c *composer) leaf(t ir.Type) expression {
	c.loads++
	at, name := c.b.Int(ir.I64, int64(c.loads%(expressionInputs-expressionIndices))), "same"
	if c.IntN(5) > 0 {
		at, name = c.b.Add(c.b.Index(0), at), "x"
	}
	return expression{c.b.LoadAs(t, c.inputs, at), fmt.Sprintf("%s%d:%s", name, c.loads, t)}
}

func (c *composer) apply(op ir.Op, operands ...expression) expression {
	var values []*ir.Value
	var texts []string
	for _, x := range operands {
		values, texts = append(values, x.Value), append(texts, x.text)
	}
	return c.note(c.b.Op(op, values...), fmt.Sprintf("%s(%s)", op, strings.Join(texts, ", ")))
}

func (c *composer) convert(t ir.Type, x expression) expression {
	return c.note(c.b.Convert(t, x.Value), fmt.Sprintf("%s(%s)", t, x.text))
}

// pair returns two operands, of which one is often a constant, or a copy of the other.
func (c *composer) pair(t ir.Type, depth int) []expression {
	x := c.integer(t, depth)
	y := x
	if n := c.IntN(12); n < 7 {
		y = c.constant(t, awkward(c.Rand))
	} else if n < 11 {
		y = c.integer(t, c.IntN(depth+1))
	}
	return oneOf(c.Rand, []expression{x, y}, []expression{y, x})
}

func (c *composer) condition(depth int) expression {
	if depth > 0 && c.IntN(6) == 0 {
		return c.apply(oneOf(c.Rand, ir.OpAnd, ir.OpOr, ir.OpXor), c.condition(depth-1), c.condition(depth-1))
	}
	return c.apply(oneOf(c.Rand, ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLt, ir.OpLe, ir.OpLe), c.pair(oneOf(c.Rand, integerTypes...), depth)...)
}

func (c *composer) integer(t ir.Type, depth int) expression {
	if depth == 0 {
		return c.leaf(t)
	}
	depth--
	switch n := c.IntN(24); {
	case n < 9:
		op := oneOf(c.Rand, ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpSub, ir.OpMul, ir.OpMul, ir.OpAnd, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpMin, ir.OpMax, ir.OpMulHigh)
		return c.apply(op, c.pair(t, depth)...)
	case n < 12:
		count := c.constant(t, int64(oneOf(c.Rand, 1, 2, 8, t.Bits()/2, t.Bits()-1, c.IntN(t.Bits()))))
		if c.IntN(4) == 0 {
			count = c.integer(t, depth)
		}
		return c.apply(oneOf(c.Rand, ir.OpShl, ir.OpShr), c.integer(t, depth), count)
	case n < 14:
		return c.apply(oneOf(c.Rand, ir.OpNeg, ir.OpNot, ir.OpAbs, ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros, ir.OpBitReverse), c.integer(t, depth))
	case n < 15:
		divisor := c.constant(t, oneOf[int64](c.Rand, 2, 3, 4, 7, 10, 64, 127))
		if c.IntN(3) == 0 {
			divisor = c.apply(ir.OpMax, c.integer(t, depth), c.constant(t, 1))
		}
		return c.apply(oneOf(c.Rand, ir.OpDiv, ir.OpRem), c.integer(t, depth), divisor)
	case n < 18:
		return c.convert(t, c.integer(oneOf(c.Rand, integerTypes...), depth))
	case n < 19:
		// Through a float and back, in a type that has room for the result.
		float := c.convert(oneOf(c.Rand, ir.F32, ir.F64), c.integer(oneOf(c.Rand, integerTypes[:6]...), depth))
		return c.convert(t, c.convert(ir.I64, float))
	case n < 22:
		return c.convert(t, c.condition(depth))
	}
	return c.apply(ir.OpSelect, append([]expression{c.condition(depth)}, c.pair(t, depth)...)...)
}

// TestShortExpressions looks for wrong rules in Kiln's optimiser and in drivers'. It meets far more
// of them in a second than whole random kernels do, and a failure needs no cutting down.
// On a new GPU or driver, run it with -expressions 2000.
func TestShortExpressions(t *testing.T) {
	cpu, err := kiln.OpenDevice("cpu")
	kilntest.Must(t, err)
	defer cpu.Close()
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		if dev.Info().Driver == "cpu" {
			t.Skip("its interpreter is the reference")
		}
		for i := range uint64(*expressionKernels) {
			compareExpressions(t, cpu, dev, *expressionSeed+i)
		}
	})
}

// compose makes a seed's expressions, and returns where each whole one is among the parts made.
func compose(seed uint64) (c *composer, wholes []int) {
	b := ir.NewElementKernel("expressions", 1)
	c = &composer{Rand: rand.New(rand.NewPCG(seed, 0)), b: b, inputs: b.Input("inputs", ir.I64)}
	for range expressionsInKernel {
		c.integer(oneOf(c.Rand, integerTypes...), 2+c.IntN(3))
		wholes = append(wholes, len(c.made)-1)
	}
	return c, wholes
}

var leafName = regexp.MustCompile(`(x|same)(\d+):`)

// mistakes runs a kernel of some of a seed's parts, and describes each that the device gets wrong.
func mistakes(t *testing.T, cpu, dev *kiln.Device, seed uint64, parts ...int) map[int]string {
	c, _ := compose(seed)
	b, results := c.b, c.b.Output("results", ir.I64)
	for i, part := range parts {
		b.Store(results, b.Add(b.Index(0), b.Int(ir.I64, int64(i*expressionIndices))), b.Convert(ir.I64, c.made[part].Value))
	}
	source, err := b.Finish()
	kilntest.Must(t, err)
	k, err := jit.Compile(source)
	kilntest.Must(t, err)
	inputs := make([]int64, expressionInputs)
	for i := range inputs {
		inputs[i] = awkward(c.Rand)
	}
	run := func(dev *kiln.Device) ([]int64, error) {
		in, out := kilntest.Upload(t, dev, inputs), kilntest.Upload(t, dev, make([]int64, len(parts)*expressionIndices))
		defer in.Close()
		defer out.Close()
		if err := k.Launch(dev, []int{expressionIndices}, in, out); err != nil {
			return nil, err
		}
		return out.Download()
	}
	want, err := run(cpu)
	kilntest.Must(t, err)
	got, err := run(dev)
	found := map[int]string{}
	for i, part := range parts {
		text := c.made[part].text
		if err != nil {
			found[part] = fmt.Sprintf("%v: %s", err, text)
		}
		for index := 0; index < expressionIndices && found[part] == ""; index++ {
			if at := i*expressionIndices + index; got[at] != want[at] {
				found[part] = fmt.Sprintf("got %#x, want %#x: %s", got[at], want[at], withInputs(text, inputs, index))
			}
		}
	}
	return found
}

// withInputs writes beside each leaf the number that it loads the low bits of.
func withInputs(text string, inputs []int64, index int) string {
	return leafName.ReplaceAllStringFunc(text, func(name string) string {
		leaf := leafName.FindStringSubmatch(name)
		at, _ := strconv.Atoi(leaf[2])
		if at %= expressionInputs - expressionIndices; leaf[1] == "x" {
			at += index
		}
		return fmt.Sprintf("%s=%#x:", leaf[1], inputs[at])
	})
}

// compareExpressions reports the first part of each wrong expression that is wrong by itself too,
// or else the fewest expressions that go wrong together.
func compareExpressions(t *testing.T, cpu, dev *kiln.Device, seed uint64) {
	_, wholes := compose(seed)
	together, first, explained := mistakes(t, cpu, dev, seed, wholes...), 0, false
	for _, whole := range wholes {
		if together[whole] != "" && len(mistakes(t, cpu, dev, seed, whole)) > 0 {
			for part := first; part <= whole; part++ {
				if alone := mistakes(t, cpu, dev, seed, part)[part]; alone != "" {
					t.Errorf("seed %d: %s", seed, alone)
					explained = true
					break
				}
			}
		}
		first = whole + 1
	}
	if len(together) == 0 || explained {
		return
	}
	for step := len(wholes) / 2; step > 0; step /= 2 {
		for at := 0; at < len(wholes) && step < len(wholes); at += step {
			fewer := slices.Concat(wholes[:at], wholes[min(at+step, len(wholes)):])
			if found := mistakes(t, cpu, dev, seed, fewer...); len(found) > 0 {
				together, wholes, at = found, fewer, at-step
			}
		}
	}
	c, _ := compose(seed)
	for _, whole := range wholes {
		t.Errorf("seed %d, among %d together: %s", seed, len(wholes), cmp.Or(together[whole], "right: "+c.made[whole].text))
	}
}

// Both of NVIDIA's drivers take an absolute value never to be negative.
func TestTheLeastIntegerStaysNegative(t *testing.T) {
	b := ir.NewElementKernel("signs", 1)
	in, out, i := b.Input("in", ir.I32), b.Output("out", ir.I32), b.Index(0)
	positive := b.Le(b.Int(ir.I32, 0), b.Op(ir.OpAbs, b.Load(in, i)))
	b.Store(out, i, b.Select(positive, b.Int(ir.I32, 1), b.Int(ir.I32, -1)))
	source, err := b.Finish()
	kilntest.Must(t, err)
	k, err := jit.Compile(source)
	kilntest.Must(t, err)
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		signs := kilntest.Upload(t, dev, make([]int32, 3))
		kilntest.Must(t, k.Launch(dev, []int{3}, kilntest.Upload(t, dev, []int32{-5, math.MinInt32, 5}), signs))
		got, err := signs.Download()
		kilntest.Must(t, err)
		if want := []int32{1, -1, 1}; !slices.Equal(got, want) {
			t.Errorf("the signs are %v, want %v", got, want)
		}
	})
}

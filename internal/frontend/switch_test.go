package frontend_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

var switchCases = flag.Int("cases", 100, "how many cases the long switches have; try 1100 and 10000")

// A ladder is the text of func f(x int, out *int), which chooses among many cases, and its meaning.
type ladder struct {
	head, rung, foot string // in a rung, # is its number
	declaration      string // for each rung
	meaning          func(x, cases int) int
}

// plain is the meaning of a ladder whose rung n gives 3*x + n when x is n.
func plain(x, cases int) int {
	if x < 0 || x >= cases {
		return -1
	}
	return 4 * x
}

var ladders = map[string]ladder{
	"values":     {head: "switch x * 7 {", rung: "case # * 7: *out = 3*x + #", foot: "default: *out = -1 }", meaning: plain},
	"signs":      {head: "switch uint64(-x) {", rung: "case (1<<64 - #) % (1<<64): *out = 3*x + #", foot: "default: *out = -1 }", meaning: plain},
	"else if":    {rung: "if x >= # && x < # + 1 { *out = 3*x + # } else \\", foot: "{ *out = -1 }", meaning: plain},
	"thresholds": {head: "switch { case x < 0: *out = -1", rung: "case x < # + 1: *out = 3*x + #", foot: "default: *out = -1 }", meaning: plain},
	"falling":    {head: "switch y := -float32(x); { case y > 0: *out = -1", rung: "case y >= -#.5: *out = 3*x + #", foot: "default: *out = -1 }", meaning: plain},
	"returns":    {rung: "if x >= # { *out = 3*x + #; if x == # { return } }", foot: "*out = -1", meaning: plain},
	"lists": {
		head: "switch x {", rung: "case #, -2 - #: *out = 3*x + #", foot: "default: *out = -1 }",
		meaning: func(x, cases int) int {
			if x < -1 {
				return 3*x - 2 - x
			}
			return plain(x, cases)
		},
	},
	"strings": {
		head: "text := [5]byte{}; at := 5; for n := x; at == 5 || n > 0; n /= 10 { at--; text[at] = '0' + byte(n%10) }\n" +
			"if x < 0 { at = 5 }; switch string(text[at:]) {",
		rung: `case "#": *out = 3*x + #`, foot: "default: *out = -1 }", meaning: plain,
	},
	"types": {
		head: "switch box(x).(type) {", rung: "case t#: *out = 3*x + #", foot: "default: *out = -1 } }\n" +
			"func box(x int) any { switch x {\n@case #: return t#{}@}; return nil",
		declaration: "type t# struct{}", meaning: plain,
	},
	"fallthrough": {
		head: "*out = 0; switch x {", rung: "case #: *out += #; fallthrough", foot: "default: *out -= 1 }",
		meaning: func(x, cases int) int {
			if x < 0 || x >= cases {
				return -1
			}
			return (x+cases-1)*(cases-x)/2 - 1
		},
	},
	"loop": {
		head: "*out = -1; for n := x + 2; n >= x; n-- { switch n {",
		rung: "case #: if n == x { *out = 3*x + #; return }", foot: "} }", meaning: plain,
	},
}

// repeat returns a line for each case, with the case's number in place of #.
func repeat(line string, cases int) string {
	var text strings.Builder
	for n := range cases {
		fmt.Fprintln(&text, strings.ReplaceAll(line, "#", fmt.Sprint(n)))
	}
	return strings.ReplaceAll(text.String(), "\\\n", "")
}

func (l ladder) source(cases int) string {
	foot := strings.Split(l.foot, "@")
	if len(foot) > 1 {
		foot[1] = repeat(foot[1], cases)
	}
	return "//kiln:kernel\nfunc K(i int, x []int) { var out int; f(x[i], &out); x[i] = out }\n" + repeat(l.declaration, cases) +
		"func f(x int, out *int) {\n" + l.head + "\n" + repeat(l.rung, cases) + strings.Join(foot, "") + "\n}\n"
}

func nesting(block *ir.Block) (deepest int) {
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			deepest = max(deepest, 1+nesting(inner))
		}
	}
	return deepest
}

// Lavapipe gives wrong results from 80 levels on, and these ladders must leave room for the code around them.
func TestLongSwitchesStayFlat(t *testing.T) {
	const maxNesting = 40
	devices, closeAll, err := kerneltest.Devices()
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll()
	cases := *switchCases
	inputs := []int{-3, -2, -1, cases - 1, cases, cases + 1}
	for x := 0; x < cases; x += 1 + cases/200 {
		inputs = append(inputs, x)
	}
	for name, l := range ladders {
		t.Run(name, func(t *testing.T) {
			p := loadText(t, map[string]string{"k.go": l.source(cases)})
			if len(p.Errors) > 0 {
				t.Fatal(p.Errors)
			}
			k := p.Kernels[0].Instances[0].IR
			lowered, err := lower.Kernel(k, lower.Target{Name: "any", Native: func(*ir.Kernel, *ir.Value) bool { return true }})
			if err != nil {
				t.Fatal(err)
			}
			if before, after := nesting(k.Body), nesting(lowered.Kernel.Body); max(before, after) > maxNesting {
				t.Errorf("blocks nest %d deep, and %d once optimised", before, after)
			}
			c := trial.Each(len(inputs), func(i int, x []int) { x[i] = l.meaning(x[i], cases) }, inputs)
			for _, e := range append([]kerneltest.Executor{kerneltest.Interpreter(32)}, devices...) {
				if err := e.Try(k, c.Run(0)); err != nil {
					t.Errorf("%s: %v", e.Name, err)
				}
			}
		})
	}
}

// Threads part in a ladder and meet after it, whatever lies around it.
func TestBarriersMayFollowLadders(t *testing.T) {
	forms := []ladder{
		{head: "switch x {", rung: "case #: h += #", foot: "}"},
		{head: "switch x {", rung: "case #: h += #; fallthrough", foot: "default: h-- }"},
		{head: "switch {", rung: "case x >= # && h < #: if h == 3 { break }; h += #; fallthrough", foot: "default: h-- }"},
		{head: "switch {", rung: "case x < #: h += #", foot: "}"},
		{rung: "if x == # || h == # { h += # } else \\", foot: "{ h-- }"},
		{head: "for j := range 3 { switch x + j {", rung: "case #: if h > # { continue }; h += #", foot: "}; h++ }"},
	}
	places := []string{
		"if n != 1 { @ }",
		"if n > 1 { if n > 2 { @ } else { h++ }; @ }",
		"for j := range n { if j == 2 { continue }; if j != 1 { @ }; if j == 5 { break } }",
		"if n == 0 { return }; @; if n == 1 { return }; @",
		"switch n { case 1: h++; fallthrough; case 2: @; case 3: h-- }",
	}
	var text strings.Builder
	kernels := 0
	for _, form := range forms {
		for _, place := range places {
			for _, cases := range []int{15, 40} {
				code := form.head + "\n" + repeat(form.rung, cases) + form.foot + "\nt.Barrier()"
				fmt.Fprintf(&text, "//kiln:kernel group=8\nfunc K%d(t gpu.Thread, n int, out []int) {\n", kernels)
				fmt.Fprintf(&text, "x := t.Global().X; h := out[x]\n%s\nout[x] = h }\n", strings.ReplaceAll(place, "@", code))
				kernels++
			}
		}
	}
	p := loadText(t, map[string]string{"k.go": "import \"github.com/gokiln/kiln/gpu\"\n" + text.String()})
	if len(p.Errors) > 0 || len(p.Kernels) != kernels {
		t.Fatalf("got %d of %d kernels: %v", len(p.Kernels), kernels, p.Errors)
	}
	for _, k := range p.Kernels {
		_, err := lower.Kernel(k.Instances[0].IR, lower.Target{Name: "any", Native: func(*ir.Kernel, *ir.Value) bool { return true }})
		if err != nil {
			t.Errorf("%s: %v", k.Instances[0].Name, err)
		}
	}
}

func TestSwitchesHaveALimit(t *testing.T) {
	for _, name := range []string{"values", "else if"} {
		p := loadText(t, map[string]string{"k.go": ladders[name].source(12_001)})
		if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "more than 12000 cases") {
			t.Errorf("%s: got %v, want one refusal of the size", name, p.Errors)
		}
	}
}

func TestLongChainsOfConditions(t *testing.T) {
	const terms = 5000
	var some, all strings.Builder
	for n := range terms {
		fmt.Fprintf(&some, "is(x, %d) ||\n", 2*n)
		fmt.Fprintf(&all, "!is(3, %d) &&\n", 2*n)
	}
	p := loadText(t, map[string]string{"k.go": `
func is(x, y int) bool { return x == y }
var none = ` + all.String() + ` true
//kiln:kernel
func K(i int, x int, out []bool) { x += i; out[i] = (` + some.String() + ` false) == none }`})
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	c := trial.Each(8, func(i, x int, out []bool) { out[i] = (x+i)%2 == 0 && x+i < 2*terms }, 2*terms-5, make([]bool, 8))
	interpreter := kerneltest.Interpreter(32)
	if err := interpreter.Try(p.Kernels[0].Instances[0].IR, c.Run(0)); err != nil {
		t.Error(err)
	}
}

package smooth

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/test/smooth/trial"
)

// prelude has what the kernels call. Each function keeps its result small, so that no loop can blow up.
const prelude = `
import ("math"; "github.com/gokiln/kiln/gpu")

var _ = math.Pi
var _ gpu.Thread

type point struct { X float64; N int; Y float64 }

func squash(x float64) float64 { return x / (1 + x*x) }

func pick(x float64, n int) int { return int(math.Floor(squash(x)*7+8.37)) % n }

func (p *point) turn(by float64) { p.X, p.Y, p.N = squash(p.Y+by), squash(p.X*by+0.3), p.N+1 }

func nudge(x *float64, by float64) bool {
	if by > 0.41 {
		return true
	}
	*x = 0.7**x + squash(by)
	return false
}
`

// A generator writes one kernel.
type generator struct {
	*rand.Rand
	strings.Builder
	group    bool
	floats   []string // the variables in scope
	counters []string // likewise, and never negative
	uses     map[string]bool
	budget   int // statements left
	names    int
}

// where says what surrounds a statement.
type where struct {
	depth, loops int
	divergent    bool // the threads of a group may not all get here
	long         bool // one of the loops has many rounds
}

// source returns the kernel for a seed, and whether it is a group kernel.
func source(seed uint64) (text string, group bool) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 23)), floats: []string{"u", "v", "p.X", "p.Y"}, counters: []string{"i"}, uses: map[string]bool{}}
	g.group, g.budget = g.IntN(4) == 0, 4+g.IntN(7)
	for g.budget > 0 {
		g.statement(where{})
	}
	g.line("%s = squash(u+p.X*v) + p.Y", g.own("out"))
	head, start := fmt.Sprintf("//kiln:kernel\nfunc k%d(i int", seed), ""
	if g.group {
		head, start = fmt.Sprintf("//kiln:kernel group=%d\nfunc k%d(t gpu.Thread", trial.Group, seed), "i := t.Global().X\n"
	}
	start += "u, v, p := a[i], b[i+1], point{X: c[i*3], Y: s}\n"
	for _, local := range [][2]string{
		{"small", "small := [4]float64{u, 0.5, v}\n_ = small\n"},
		{"large", "var large [72]float64\n_ = large\nlarge[i] = u\n"},
		{"shared", fmt.Sprintf("shared := gpu.Shared[[%d]float64](t)\n", trial.Group)},
	} {
		if g.uses[local[0]] {
			start += local[1]
		}
	}
	return head + ", n int, s float64, a, b, c, out, sums []float64) {\n" + start + g.String() + "}\n\n", g.group
}

func (g *generator) line(format string, args ...any) { fmt.Fprintf(g, format+"\n", args...) }

func (g *generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) constant() string { return fmt.Sprintf("(%.4f)", g.Float64()*1.6-0.8+1e-4) }

// index returns an integer below n.
func (g *generator) index(n int) string {
	switch g.IntN(6) {
	case 0:
		return fmt.Sprint(g.IntN(n))
	case 1:
		return fmt.Sprintf("pick(%s, %d)", g.oneOf(g.floats...), n)
	}
	return fmt.Sprintf("(%s+%d)%%%d", g.oneOf(g.counters...), g.IntN(n), n)
}

// own returns an element that no other thread uses, even if c starts one element after out.
func (g *generator) own(buffer string) string {
	return fmt.Sprintf("%s[i*3+%s]", buffer, g.index(2))
}

func (g *generator) place() string {
	switch g.IntN(12) {
	case 0, 1:
		return g.own("out")
	case 2:
		return g.own("c")
	case 3, 4:
		g.uses["small"] = true
		return "small[" + g.index(4) + "]"
	case 5:
		g.uses["large"] = true
		return "large[" + g.index(trial.Threads) + "]"
	}
	return g.oneOf(g.floats...)
}

func (g *generator) expression(depth int) string {
	if depth == 0 {
		if g.IntN(4) == 0 {
			return g.oneOf("a", "b") + "[" + g.index(trial.Length) + "]"
		}
		return g.place()
	}
	form := g.oneOf("(X + Y)", "(X*Y + K)", "(X*Y + K)", "(X - K*Y)", "(X - Y + K)", "(X / (1.5 + squash(Y)))", "min(X, Y+K)", "max(X+K, Y)", "math.Abs(X+K)", "(-X)")
	if g.IntN(8) == 0 {
		form = g.oneOf("math.Sin(X)", "gpu.Cos(X)", "math.Exp(squash(X))", "gpu.Log(1+squash(X))", "gpu.Tanh(X)", "math.Sqrt(1+squash(X))",
			"gpu.Rsqrt(1+squash(X))", "math.Atan(X)", "math.Hypot(X, 1+squash(Y))", "math.FMA(X, Y, s)", "(X * math.Floor(Y+K))",
			"(X * gpu.Sin(float64("+g.oneOf(g.counters...)+")+0.3))")
	}
	operand := func(name string) {
		if before, after, found := strings.Cut(form, name); found {
			form = before + g.expression(g.IntN(depth)) + after
		}
	}
	form = strings.NewReplacer("X", "\x00", "Y", "\x01", "K", g.constant()).Replace(form)
	operand("\x00")
	operand("\x01")
	return form
}

func (g *generator) value() string { return "2*squash(" + g.expression(2) + ")" }

func (g *generator) condition() string {
	if g.IntN(4) == 0 {
		return g.index(3) + " == 1"
	}
	return g.expression(g.IntN(2)) + g.oneOf(" < ", " > ") + g.constant()
}

func (g *generator) block(w where) {
	floats, counters := slices.Clone(g.floats), slices.Clone(g.counters)
	w.depth++
	for range 1 + g.IntN(3) {
		g.statement(w)
	}
	g.floats, g.counters = floats, counters
}

func (g *generator) statement(w where) {
	g.budget--
	choice := g.IntN(20)
	switch nests := w.depth < 3 && g.budget > 0; {
	case g.group && !w.divergent && g.IntN(3) == 0:
		g.exchange()
	case choice < 4 && nests && w.loops < 2:
		g.loop(w)
	case choice < 7 && nests:
		g.branch(w)
	case choice < 9 && (w.divergent && w.loops > 0 && !g.group):
		g.line("if %s { %s }", g.condition(), g.oneOf("break", "continue", "return"))
	case choice < 10:
		name := g.name("x")
		g.line("%s := %s\n_ = %s", name, g.value(), name)
		g.floats = append(g.floats, name)
	case choice < 11:
		g.line("gpu.AtomicAdd(&sums[%s], %s)", g.index(trial.Sums), g.value())
	case choice < 12:
		g.line("p.turn(%s)", g.expression(1))
	case choice < 13:
		g.line("if nudge(&%s, %s) { u, v = v, u }", g.place(), g.expression(1))
	case choice < 16:
		g.line("%s += 0.1*squash(%s)", g.place(), g.expression(2))
	default:
		g.line("%s = %s", g.place(), g.value())
	}
}

func (g *generator) branch(w where) {
	w.divergent = true
	if g.IntN(4) == 0 {
		g.line("switch %s {", g.index(4))
		for _, label := range []string{"case 0:", "case 1, 3:"} {
			g.line("%s", label)
			g.block(w)
		}
		g.line("}")
		return
	}
	g.line("if %s {", g.condition())
	g.block(w)
	if g.IntN(2) == 0 {
		g.line("} else {")
		g.block(w)
	}
	g.line("}")
}

func (g *generator) loop(w where) {
	j := g.name("j")
	w.loops++
	w.divergent = w.divergent || !g.group
	switch choice := g.IntN(8); {
	case choice == 0 && !w.long && !g.group:
		// More rounds than checkpoints. Few of them do anything, or the result would be chaotic.
		w.long = true
		g.line("for %s := range n*40 {\nu += 0.01*squash(v)\nif %s%%53 != 1 { continue }", j, j)
	case choice < 2:
		g.line("for %s := range 3 {", j)
	case choice < 4:
		w.divergent = true
		g.line("for %s := 0; %s < 5 && %s; %s++ {", j, j, g.condition(), j)
	default:
		g.line("for %s := range n {", j)
	}
	g.line("_ = %s", j)
	g.counters = append(g.counters, j)
	g.block(w)
	g.counters = g.counters[:len(g.counters)-1]
	g.line("}")
}

// exchange passes values between the threads of a group, which is one subgroup on every device.
func (g *generator) exchange() {
	if g.IntN(2) == 0 {
		g.uses["shared"] = true
		g.line("shared[t.LocalIndex()] %s %s\nt.Barrier()", g.oneOf("=", "+="), g.value())
		g.line("%s = squash(%s*shared[%s]+0.4)\nt.Barrier()", g.place(), g.expression(0), g.index(trial.Group))
		return
	}
	name := g.name("y")
	form := g.oneOf("gpu.SubgroupSum(t, %s)", "gpu.SubgroupPrefixSum(t, %s)", "gpu.SubgroupMax(t, %s)", "gpu.SubgroupShuffleXor(t, %s, 1)", "gpu.Uniform(t, %s)")
	g.line("%s := "+form, name, g.value())
	g.line("%s = squash(%s+0.2)", g.place(), name)
}

package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// A counter is a basic induction variable: a carried value that each iteration changes by an operator, with
// an operand that does not change. Most have a limit too.
type counter struct {
	carried, first, next *ir.Value
	step                 *ir.Value // next is carried Op step

	// The loop goes on only while tested is below the limit, or above it if down is set.
	// Tested is next, or carried plus a constant. Limit is nil if there is no such test.
	exit, tested, limit *ir.Value
	down, inclusive     bool
}

// A test is a comparison whose truth is known in each iteration that continues.
type test struct {
	exit, less *ir.Value
	truth      bool
}

// counters finds the counters of a loop. Outside reports whether a value is the same in all iterations.
func counters(loop *ir.Value, outside func(*ir.Value) bool) (found []counter) {
	body := loop.Blocks[0]
	if len(body.Params) == 0 {
		return nil
	}
	continues := edit.Exits(body, ir.OpContinue)
	if len(continues) == 0 {
		return nil
	}
	tests := exitTests(body)
carried:
	for i, p := range body.Params {
		c := counter{carried: p, first: loop.Args[i], next: continues[0].Args[i]}
		if !scalarInt(p.Type) || len(c.next.Args) != 2 || !c.next.Op.Lanewise() {
			continue
		}
		for _, other := range continues {
			if other.Args[i] != c.next {
				continue carried
			}
		}
		if x, y := c.next.Args[0], c.next.Args[1]; x == p && outside(y) {
			c.step = y
		} else if y == p && c.next.Op.Commutes() && outside(x) {
			c.step = x
		} else {
			continue
		}
		c.findLimit(tests, outside)
		found = append(found, c)
	}
	return found
}

func (c *counter) findLimit(tests []test, outside func(*ir.Value) bool) {
	for _, t := range tests {
		for side, tested := range t.less.Args {
			if base, _ := linear.Split(tested); (base == c.carried || tested == c.next) && outside(t.less.Args[1-side]) {
				c.exit, c.tested, c.limit = t.exit, tested, t.less.Args[1-side]
				c.down, c.inclusive = (side == 1) == t.truth, !t.truth
				return
			}
		}
	}
}

// maxTests is how many of a loop's tests are tried as limits.
const maxTests = 8

func exitTests(body *ir.Block) (tests []test) {
	var add func(exit, cond *ir.Value, truth bool, depth int)
	add = func(exit, cond *ir.Value, truth bool, depth int) {
		switch {
		case len(tests) == maxTests || depth == 0:
		case cond.Op == ir.OpLt:
			tests = append(tests, test{exit, cond, truth})
		case cond.Op == ir.OpNot:
			add(exit, cond.Args[0], !truth, depth-1)
		case cond.Op == ir.OpAnd && truth, cond.Op == ir.OpOr && !truth:
			add(exit, cond.Args[0], truth, depth-1)
			add(exit, cond.Args[1], truth, depth-1)
		}
	}
	for _, v := range body.Values {
		if v.Op != ir.OpIf {
			continue
		}
		if len(edit.Exits(&ir.Block{Values: []*ir.Value{v}}, ir.OpContinue)) > 0 {
			break
		}
		if first := edit.Yields(v.Blocks[0]); first != edit.Yields(v.Blocks[1]) {
			add(v, v.Args[0], first, 4)
		}
	}
	return tests
}

func continuesAtEnd(loop *ir.Value) bool {
	body := loop.Blocks[0]
	return body.Terminator().Op == ir.OpContinue && len(edit.Exits(body, ir.OpContinue)) == 1
}

// onlyExits reports whether a conditional that leaves a loop tests one comparison, and does nothing else.
func onlyExits(exit *ir.Value) bool {
	stays, leaves := exit.Blocks[mainArm(exit)], exit.Blocks[1-mainArm(exit)]
	return exit.Args[0].Op == ir.OpLt && len(exit.Results) == 0 && len(stays.Values) == 1 && leaves.Terminator().Op == ir.OpBreak
}

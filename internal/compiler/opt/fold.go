package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A folder emits instructions in their simplest form, and only once in a scope.
type folder struct {
	*ranges
	out      *ir.Block // where instructions go
	start    *ir.Block // where those go that depend only on the launch and the thread; nil for out
	pos      *ir.Pos
	replaced edit.Replacements
	contents edit.Contents
	depth    int // of rules that call each other

	known  valueTable
	scope  int32
	closed []bool                // by scope
	epochs [ir.Private + 1]int32 // change whenever a space may have
	clock  int32
}

func newFolder(r *ranges, out *ir.Block) *folder {
	return &folder{ranges: r, out: out, closed: []bool{false}}
}

// Fold does all that one walk can with ranges and the instructions already seen: it folds
// constants and identities, drops repeated instructions and checks that cannot fail, forwards
// stores and loads, and straightens branches.
func Fold(k *ir.Kernel) {
	f := newFolder(newRanges(k), k.Body)
	defer f.release()
	defer f.replaced.Release()
	defer f.known.release()
	f.start = &ir.Block{}
	f.known.reserve(count(k.Body))
	f.fill(k.Body, nil, nil)
	k.Body.Values = slices.Insert(k.Body.Values, 0, f.start.Values...)
}

// fill folds a block in a scope of its own.
func (f *folder) fill(block *ir.Block, owner, loop *ir.Value) {
	out, scope, epochs := f.out, f.scope, f.epochs
	f.out, f.scope = block, int32(len(f.closed))
	f.closed = append(f.closed, false)
	end := f.run(edit.Take(block), loop)
	if end.Op == ir.OpYield || end.Op == ir.OpBreak {
		f.pass(end, edit.Receivers(end, owner, loop))
	}
	block.Values = append(block.Values, end)
	f.closed[f.scope] = true
	f.out, f.scope, f.epochs = out, scope, epochs
}

// run folds instructions into the current block, up to the terminator that control reaches, which it returns.
func (f *folder) run(values []*ir.Value, loop *ir.Value) *ir.Value {
	for _, v := range values {
		f.replaced.Args(v)
		f.pos = v.Pos
		// What a terminator passes on stays as it is: results that are one value on every path are worth more than constants.
		if v.Op.Terminates() {
			return v
		}
		for i, arg := range v.Args {
			if s := f.of(arg); s.exact() && arg.Op != ir.OpConst {
				v.Args[i] = f.k.Const(arg.Type, uint64(s.lo))
			}
		}
		switch {
		case v.Op.Pure():
			f.replaced.Set(v, f.pure(v))
		case edit.Accesses(v):
			f.access(v)
		case v.Op == ir.OpIf:
			if end := f.conditional(v, loop); end != nil {
				return end
			}
		case v.Op == ir.OpLoop:
			f.loop(v)
		case v.Op == ir.OpCheck:
			if f.of(v.Args[0]).lo == 0 {
				f.emit(v)
				f.assume(v.Args[0], true)
			}
		default:
			f.emit(v)
			f.clobber(v)
		}
	}
	panic("opt: a block has no terminator")
}

//go:noinline
func (f *folder) emit(v *ir.Value) {
	f.out.Values = append(f.out.Values, v)
	f.define(v)
}

// clobber forgets the loads that v may make stale.
func (f *folder) clobber(v *ir.Value) {
	effects := f.contents.Of(v)
	for space := ir.Buffer; space <= ir.Private; space++ {
		if effects.Has(edit.Clobbers(space)) {
			f.clock++
			f.epochs[space] = f.clock
		}
	}
}

// pure returns a value equal to an instruction that is in no block yet, and emits what that takes.
func (f *folder) pure(v *ir.Value) *ir.Value {
	if f.depth < maxRuleDepth {
		f.depth++
		simpler := f.simplify(v)
		f.depth--
		if simpler != nil {
			return simpler
		}
	}
	s := f.compute(v)
	if s.exact() {
		return f.k.Const(v.Type, uint64(s.lo))
	}
	if earlier := f.lookup(v, 0); earlier != nil {
		f.budget = 1
		f.refine(earlier, s)
		s = f.of(earlier)
		if s.exact() {
			return f.k.Const(v.Type, uint64(s.lo))
		}
		return earlier
	}
	f.place(v, len(v.Args) == 0, 0)
	return v
}

const maxRuleDepth = 12

// place emits an instruction, here or at the kernel's start, and makes it available.
func (f *folder) place(v *ir.Value, atStart bool, epoch int32) {
	out, scope := f.out, f.scope
	if atStart && f.start != nil {
		f.out, scope = f.start, 0
	}
	f.emit(v)
	f.out = out
	f.known.put(available{v, v, scope, epoch})
}

// lookup returns an earlier value that v would repeat, or nil.
func (f *folder) lookup(v *ir.Value, epoch int32) *ir.Value {
	if a := f.known.get(v); a.value != nil && !f.closed[a.scope] && a.epoch == epoch {
		return a.value
	}
	return nil
}

// count returns the number of instructions in a block and those inside it.
func count(block *ir.Block) int {
	n := len(block.Values)
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			n += count(inner)
		}
	}
	return n
}

// op emits an operator whose type follows from its operands.
func (f *folder) op(op ir.Op, args ...*ir.Value) *ir.Value {
	t := args[len(args)-1].Type
	if op.Compares() {
		t = ir.Bool.Vector(t.Lanes())
	}
	return f.pure(f.k.New(ir.Value{Op: op, Type: t, Args: args, Pos: f.pos}))
}

func (f *folder) cast(op ir.Op, t ir.Type, x *ir.Value) *ir.Value {
	if x.Type == t {
		return x
	}
	return f.pure(f.k.New(ir.Value{Op: op, Type: t, Args: []*ir.Value{x}, Pos: f.pos}))
}

func (f *folder) convert(t ir.Type, x *ir.Value) *ir.Value { return f.cast(ir.OpConvert, t, x) }

//go:noinline
func (f *folder) int(t ir.Type, n int64) *ir.Value { return f.k.Const(t, uint64(n)) }

func (f *folder) plus(x *ir.Value, n int64) *ir.Value {
	if n == 0 {
		return x
	}
	return f.op(ir.OpAdd, x, f.int(x.Type, n))
}

// choose selects by a scalar condition between values of any type.
func (f *folder) choose(cond, x, y *ir.Value) *ir.Value {
	if x == y {
		return x
	}
	if lanes := x.Type.Lanes(); lanes > 1 {
		cond = f.pure(f.k.New(ir.Value{Op: ir.OpVector, Type: ir.Bool.Vector(lanes), Args: slices.Repeat([]*ir.Value{cond}, lanes), Pos: f.pos}))
	}
	return f.op(ir.OpSelect, cond, x, y)
}

package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/ir"
)

// maxStretched is the most instructions in a round of a loop that is stretched.
const maxStretched = 48

// stretch puts before each small counted loop that loads one that makes several of its rounds at a
// time. The old loop makes the last few. A device's own compiler unrolls too, but cannot move a load
// past a check or a store, and does not know that a 32-bit index will not wrap round.
func (o *optimizer) stretch(k *ir.Kernel) {
	var contents edit.Contents
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		if o.Fallbacks[block] {
			return
		}
		b := &ir.Builder{Kernel: k, Block: block}
		for _, v := range edit.Take(block) {
			for _, inner := range v.Blocks {
				walk(inner)
			}
			if v.Op == ir.OpLoop && contents.Of(v).Size <= maxStretched {
				b.Pos = v.Pos
				o.stretchBy(b, v, contents.Of(v))
			}
			edit.Append(b, v)
		}
	}
	walk(k.Body)
}

// stretchBy takes eight rounds at a time if they are short, and then four, since many loops are short rows.
func (o *optimizer) stretchBy(b *ir.Builder, loop *ir.Value, inside edit.Summary) {
	c, ok := o.stretchable(loop, inside)
	if !ok {
		return
	}
	eight := inside.Size <= maxStretched*2/3 && o.afford(8*inside.Size)
	if eight {
		o.stretchLoop(b, loop, c, 8)
	}
	if !(eight && isConst(c.limit)) && o.afford(4*inside.Size) {
		o.stretchLoop(b, loop, c, 4)
	}
}

func (o *optimizer) stretchable(loop *ir.Value, inside edit.Summary) (counter, bool) {
	body := loop.Blocks[0]
	gains := func(v *ir.Value) bool { return o.loadsEarly(v, inside) }
	if inside.Has(edit.Convergent|edit.Returns|edit.Prints) || new(edit.Contents).Of(body.Values...).Has(edit.Loops) ||
		!slices.ContainsFunc(body.Values, gains) || !continuesAtEnd(loop) || len(edit.Exits(body, ir.OpBreak)) != 1 {
		return counter{}, false
	}
	outside := func(v *ir.Value) bool {
		return v.Owner != loop && !slices.Contains(body.Values, v) && !slices.Contains(body.Values, v.Owner)
	}
	for _, c := range counters(loop, outside) {
		if c.limit == nil || c.down || c.next.Op != ir.OpAdd || c.carried.Type.Bits() < 32 {
			continue
		}
		cond, stays := c.exit.Args[0], c.exit.Blocks[mainArm(c.exit)]
		if cond.Op == ir.OpLt && len(stays.Values) == 1 && len(c.exit.Results) == 0 {
			return c, true
		}
	}
	return counter{}, false
}

// loadsEarly reports whether v is a load that may run some rounds ahead of its loop.
func (o *optimizer) loadsEarly(v *ir.Value, loop edit.Summary) bool {
	return v.Op == ir.OpLoad && v.Mem.Space != ir.Private && (o.inRange[v] || !loop.Has(edit.Checks)) && !loop.Has(clobbers(v))
}

func (o *optimizer) stretchLoop(b *ir.Builder, loop *ir.Value, c counter, count int64) {
	body, k := loop.Blocks[0], b.Kernel
	fast := b.Emit(ir.Value{Op: ir.OpLoop, Blocks: []*ir.Block{{}}})
	b = &ir.Builder{Kernel: k, Block: fast.Blocks[0], Pos: b.Pos}
	for i, first := range loop.Args {
		edit.AddCarried(k, fast, first)
		loop.Args[i] = edit.AddResult(k, fast, first.Type)
	}
	carried := fast.Blocks[0].Params
	loop.Text, fast.Text = Rolled, Rolled
	b.If(o.roundsLeft(b, c, carried[slices.Index(body.Params, c.carried)], count), nil, func() { edit.End(b, ir.OpBreak, carried...) })

	rounds := &ir.Builder{Kernel: k, Block: &ir.Block{}}
	values := slices.DeleteFunc(slices.Clone(edit.Body(body)), func(v *ir.Value) bool { return v == c.exit })
	inside, early := new(edit.Contents).Of(loop), map[*ir.Value]bool{}
	for range count {
		copier := edit.Copier{}
		carried = copyRound(rounds, copier, body, values, carried)
		o.inherit(copier)
		for _, v := range values {
			early[copier[v]] = v.Op.Pure() || o.loadsEarly(v, inside)
		}
	}
	// Loads that are safe go first, with the arithmetic that needs nothing else.
	late := map[*ir.Value]bool{}
	for _, v := range rounds.Block.Values {
		if late[v] = !early[v] || slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return late[arg] || late[arg.Owner] }); !late[v] {
			edit.Append(b, v)
		}
	}
	edit.Append(b, slices.DeleteFunc(rounds.Block.Values, func(v *ir.Value) bool { return !late[v] })...)
	edit.End(b, ir.OpContinue, carried...)
}

// roundsLeft emits whether a counter will pass its test in each of the next count rounds.
func (o *optimizer) roundsLeft(b *ir.Builder, c counter, now *ir.Value, count int64) *ir.Value {
	_, offset := offsetOf(c.tested)
	tested, limit := b.Add(now, b.Int(now.Type, offset)), c.limit
	if c.tested == c.next {
		tested = b.Add(now, c.step)
	}
	if o.fitting[c.exit.Args[0]] != wide {
		tested, limit = b.Convert(ir.I32, tested), b.Convert(ir.I32, limit)
	}
	// The distance to the limit is exact as an unsigned number. A step below zero reads as a huge one, and fails.
	room, step := b.Convert(limit.Type.Unsigned(), b.Sub(limit, tested)), b.Convert(now.Type.Unsigned(), c.step)
	enough := b.Lt(b.Mul(b.Convert(room.Type, step), b.Int(room.Type, count-1)), room)
	return b.And(b.And(b.Lt(tested, limit), b.Lt(step, b.Int(step.Type, Small/count))), enough)
}

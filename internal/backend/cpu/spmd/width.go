package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	maxCopied = 6000 // instructions in a kernel that gets a full copy
	maxWide   = 3000 // instructions times vectors, in a gang of several
	// maxLiveOutsideLoops is the most vectors that a gang keeps at once if it has no loop.
	maxLiveOutsideLoops = 64
	// Private arrays of more bytes than these leave a gang one vector, or one lane.
	maxPrivateWide, maxPrivateVector = 1 << 9, 1 << 16
)

// needsOneLane reports whether the kernel must run its indices or threads one by one, and notes why.
func (c *compiler) needsOneLane() bool {
	all := c.contents.Of(c.kernel.Body.Values...)
	switch {
	case c.options.OneLane:
		c.summary.OneLane = "it was asked for"
	case all.Has(edit.Prints):
		c.summary.OneLane = "it prints"
	case c.privateBytes() > maxPrivateVector:
		c.summary.OneLane = "its local arrays are large"
	case all.Has(edit.Atomics) && c.waits(c.kernel.Body, false):
		// Lanes go round a loop together, so one that has taken a lock would wait for those that want it.
		c.summary.OneLane = "a loop may wait for another thread"
	}
	return c.summary.OneLane != ""
}

// What vectors gain and lose for each lane, in the time that they save on one integer operator.
const (
	floatGain               = 4 // scalar code also waits for each result
	gatherLoss, scatterLoss = 4, 10
	maskLoss                = 2
	mispredictedGain        = 6  // scalar code cannot foresee the end of a loop whose length is data
	chasingGain             = 12 // nor start a round before the last one's loads are done
)

// gainsNothing reports whether the loops of a kernel mostly move scattered data, which scalar code does as well or better.
func (g *gang) gainsNothing() bool {
	gain, scattered := 0, 0
	// Weight is how often the block runs, and is 0 outside loops. Scalar code may skip an arm, which vectors then do in vain.
	var walk func(block *ir.Block, weight int, arm bool)
	walk = func(block *ir.Block, weight int, arm bool) {
		for _, v := range block.Values {
			switch {
			case v.Op == ir.OpLoop:
				limit := limitOf(v)
				rounds := min(max(weight, 1)*either(limit == ir.OpConst, 8, 32), 1<<20)
				gain += either(limit == ir.OpLoad && g.diverges[v.ID] != 0, rounds*mispredictedGain, 0)
				gain += either(g.chases(v), rounds*chasingGain, 0)
				walk(v.Blocks[0], rounds, false)
			case v.Op == ir.OpIf:
				gain -= either(g.branches[v.ID] || g.isPatch(v), 0, weight*maskLoss)
				for _, inner := range v.Blocks {
					if !g.fallbacks[inner] && !g.rare[inner] {
						walk(inner, weight, arm || !g.branches[v.ID] && !g.fallbacks[v.Blocks[1]])
					}
				}
			case edit.Accesses(v) && g.scatters(v):
				loss := weight * either(v.Op == ir.OpLoad, gatherLoss, scatterLoss)
				if g.groups[v] == nil && !v.Op.Atomic() { // a further field of a struct
					loss /= 2
				}
				gain, scattered = gain-loss, scattered+loss
			case v.Type.IsFloat() || v.Op.Compares() && v.Args[0].Type.IsFloat():
				gain += weight * either(arm, floatGain/2, floatGain)
			case v.Type != ir.Void && v.Op != ir.OpConvert && !arm && !g.varies64(v):
				gain += weight
			}
		}
	}
	walk(g.kernel.Body, 0, false)
	if gain < 0 && scattered > 0 {
		g.summary.OneLane = "its loops mostly gather and scatter"
	}
	return g.summary.OneLane != ""
}

// chases reports whether each round of a loop gathers from a place that the last round's gather has decided, as in a tree.
func (g *gang) chases(loop *ir.Value) bool {
	body := loop.Blocks[0]
	for i, carried := range body.Params {
		// Each value that follows from the carried one, and whether it does so by way of a gather.
		gathered := map[*ir.Value]bool{carried: false}
		for _, v := range body.Values {
			for _, arg := range v.Args {
				if through, follows := gathered[arg]; follows {
					gathered[v] = gathered[v] || through || v.Op == ir.OpLoad && v.Mem.Space != ir.Private && g.scatters(v)
				}
			}
		}
		if end := body.Terminator(); end.Op == ir.OpContinue && gathered[end.Args[i]] {
			return true
		}
	}
	return false
}

// limitOf returns the operation that gives what a loop starts by comparing with. One that ends at a constant tends to make few rounds.
func limitOf(loop *ir.Value) ir.Op {
	body := loop.Blocks[0].Values
	test := body[slices.IndexFunc(body, func(v *ir.Value) bool { return !v.Op.Pure() })]
	if test.Op != ir.OpIf || test.Args[0].Op != ir.OpLt {
		return test.Op
	}
	limit := test.Args[0].Args[1]
	for limit.Op == ir.OpConvert {
		limit = limit.Args[0]
	}
	return limit.Op
}

// scatters reports whether the lanes of an access lie far apart.
func (g *gang) scatters(v *ir.Value) bool {
	s := g.shape(v.Args[0])
	return !s.maybeLinear() || max(s.stride, -s.stride)*v.Scale >= 64 && len(g.groups[v]) == 1
}

// varies64 reports whether v takes twice the vectors, where scalar code has it in one instruction.
func (g *gang) varies64(v *ir.Value) bool {
	return len(v.Args) > 0 && v.Args[len(v.Args)-1].Type.Bits() == 64 && !g.shape(v).maybeLinear()
}

// waits reports whether a loop uses the result of an atomic operation.
func (c *compiler) waits(block *ir.Block, inLoop bool) bool {
	for _, v := range block.Values {
		if inLoop && v.Op.Atomic() && c.uses.Get(v) > 0 {
			return true
		}
		for _, inner := range v.Blocks {
			if c.waits(inner, inLoop || v.Op == ir.OpLoop) {
				return true
			}
		}
	}
	return false
}

func (c *compiler) usesSubgroups() bool {
	for v := range c.kernel.Body.All() {
		if v.Op.SubgroupWide() || v.Op == ir.OpLane || v.Op == ir.OpSubgroup {
			return true
		}
	}
	return false
}

// groupGang returns the gang of a group kernel, and how many of its lanes have threads.
func (c *compiler) groupGang() (g *gang, active int) {
	size, threads := c.kernel.Group, edit.Threads(c.kernel)
	switch {
	case c.usesSubgroups() && c.options.Lanes > 1:
		return c.newGang(max(c.options.Lanes, c.perVector), false), c.options.Lanes
	case c.usesSubgroups() || threads == 1 || c.needsOneLane():
		return c.newGang(1, false), 1
	}
	g = c.newGang(c.perVector, false)
	lanes := g.chooseLanes()
	if c.contents.Of(c.kernel.Body.Values...).Has(edit.GroupOps) {
		lanes = min(2*lanes, 4*c.perVector) // each gang pays for each barrier
	}
	for lanes > c.perVector && (threads%lanes != 0 || int64(lanes) > g.period || g.rows && size[0]%lanes != 0) {
		lanes /= 2
	}
	g.setLanes(lanes)
	return g, lanes
}

// chooseLanes returns as many lanes as keep most values of the innermost loops in registers.
func (g *gang) chooseLanes() int {
	if g.privateBytes() > maxPrivateWide {
		return g.perVector
	}
	p := &pressure{gang: g, last: edit.NewTable[int](g.kernel)}
	p.number(g.kernel.Body)
	p.walk(g.kernel.Body, 0, 0)
	// Some spills cost less than waiting for a chain of dependent operations, above all where no loop repeats them.
	vectors, room := 4, either(p.depth == 0, maxLiveOutsideLoops, g.registers*3/2)
	limit := maxWide
	if g.kernel.Rank == 0 && p.depth > 1 && !g.contents.Of(g.kernel.Body.Values...).Has(edit.GroupOps) {
		limit *= 3 // as in a product with an epilogue, little of such code is in the innermost loop
	}
	for vectors > 1 && (p.most*vectors > room || p.size*vectors > limit || p.diverges && vectors*g.perVector > 32) {
		vectors /= 2
	}
	if p.walksRows { // each lane has a cache line of its own, and those of rows often share a set
		return g.perVector
	}
	if p.diverges && g.perVector <= 8 {
		vectors = min(vectors, 2)
	}
	return vectors * g.perVector
}

// pressure estimates how many vectors are live at once in the deepest code, if a gang has one.
type pressure struct {
	*gang
	last      edit.Table[int] // the position of each value's last use
	position  int
	size      int
	depth     int
	most      int
	diverges  bool
	walksRows bool
}

func (p *pressure) number(block *ir.Block) {
	position := 0
	for v := range block.All() {
		position++
		for _, arg := range v.Args {
			p.last.Set(arg, position)
		}
	}
}

func (p *pressure) cost(v *ir.Value) int {
	if kind := p.shape(v).kind; kind == linear || kind == likely || v.Type == ir.Void || v.Type == ir.Bool && p.maskClass == mir.Mask {
		return 0
	}
	return held(v.Type).Size() / 4
}

// alongRow reports whether v is an access such as a[i*cols+k], for a k that a loop carries.
func (p *pressure) alongRow(v *ir.Value) bool {
	if !edit.Accesses(v) || v.Args[0].Op != ir.OpAdd || p.shape(v.Args[0]).maybeLinear() {
		return false
	}
	return slices.ContainsFunc(v.Args[0].Args, func(arg *ir.Value) bool { return arg.Op == ir.OpCarried && p.shape(arg).uniform() })
}

// walk follows a block, at whose start so many vectors of the innermost loop are live.
func (p *pressure) walk(block *ir.Block, depth, live int) {
	ending := map[int]int{}
	define := func(values ...*ir.Value) {
		for _, v := range values {
			if p.last.Get(v) > p.position {
				live += p.cost(v)
				ending[p.last.Get(v)] += p.cost(v)
			}
		}
	}
	define(block.Params...)
	for _, v := range block.Values {
		p.position++
		p.size++
		p.walksRows = p.walksRows || depth > 0 && p.alongRow(v)
		from := p.position
		for _, inner := range v.Blocks {
			switch {
			case p.fallbacks[inner], p.rare[inner]:
				for range inner.All() {
					p.position++
				}
			case v.Op == ir.OpLoop:
				masks := either(p.gang.diverges[v.ID] != 0, 1+len(v.Results), 0)
				p.diverges = p.diverges || masks > 0
				p.walk(inner, depth+1, masks)
			default:
				p.walk(inner, depth, live)
			}
		}
		for ; from <= p.position; from++ {
			live -= ending[from]
		}
		define(v)
		define(v.Results...)
		if depth > p.depth {
			p.depth, p.most = depth, 0
		}
		if depth == p.depth {
			p.most = max(p.most, live)
		}
	}
}

package tiles_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/ir"
)

// A program is a random kernel of tile operations. Each is emitted together with a step that does
// the same in Go. The numbers are small and whole, so every order of addition gives the same bits.
type program struct {
	*ir.Builder
	rand            *rand.Rand
	in, out, shared *region
	zero            *ir.Value // a parameter, which hides a constant from the optimiser
	sides           []int
	narrow, wide    []ir.Type // of factors, and of sums
	tiles, walks    []operand // that the present block can name
	steps           []func()
	rounds          []round // of the loops around the present block
	leaving         ir.Op   // while the steps skip to the end of a round
	inexact         bool
}

// A round is a loop's counter, in the kernel and in the steps.
type round struct {
	counter *ir.Value
	now     *int
}

type region struct {
	mem   *ir.Memory
	bytes []byte
}

// An operand is a tile or its transpose.
type operand struct {
	gpu.Matrix[int]
	name, turned *ir.Value
	elem         ir.Type
	next         func() // emits a walk's step
}

func (x operand) T() operand {
	x.Matrix, x.name, x.turned = x.Matrix.T(), x.turned, x.name
	return x
}

// at repeats a single row or column.
func (x operand) at(row, col int) *int { return &x.Data[row%x.Rows*x.RowStride+col%x.Cols*x.ColStride] }

func (x operand) set(f func(row, col int) int) {
	values := make([]int, len(x.Data))
	for i := range values {
		values[i] = f(i/x.Cols, i%x.Cols)
	}
	for i, v := range values {
		*x.at(i/x.Cols, i%x.Cols) = v
	}
}

// A patch is a matrix in memory.
type patch struct {
	*region
	elem                             ir.Type
	start                            int
	rows, cols, rowStride, colStride int
}

func (m patch) cell(row, col int) []byte {
	return m.bytes[m.start+(row*m.rowStride+col*m.colStride)*m.elem.Size():][:m.elem.Size()]
}

func access[T gpu.TileElement](cell []byte, v *int) int {
	if v != nil {
		gpu.View[T](cell)[0] = gpu.Convert[T](*v)
	}
	return gpu.Convert[int](gpu.View[T](cell)[0])
}

var accessors = map[ir.Type]func([]byte, *int) int{
	ir.F32: access[float32], ir.I32: access[int32], ir.I8: access[int8], ir.F16: access[gpu.Float16], ir.BF16: access[gpu.BFloat16],
}

func (m patch) get(row, col int) int {
	if row >= m.rows || col >= m.cols {
		return 0
	}
	return accessors[m.elem](m.cell(row, col), nil)
}

func (m patch) put(row, col, v int) { accessors[m.elem](m.cell(row, col), &v) }

func oneOf[T any](p *program, choices ...T) T { return choices[p.rand.IntN(len(choices))] }

func (p *program) chance(in int) bool { return p.rand.IntN(in) == 0 }
func (p *program) side() int          { return oneOf(p, p.sides...) }
func (p *program) do(step func())     { p.steps = append(p.steps, step) }

func (p *program) number(n int) *ir.Value {
	if p.chance(4) {
		return p.Int(ir.I64, int64(n))
	}
	return p.Add(p.zero, p.Int(ir.I64, int64(n)))
}

// newProgram gives most seeds a group and shapes that some matrix unit takes.
func newProgram(seed int) *program {
	p := &program{rand: rand.New(rand.NewPCG(uint64(seed), 1))}
	group := [3]int{oneOf(p, 8, 16, 32, 32, 64, 128, 128), 1, 1}
	least := max(group[0]/2, 16)
	p.sides, p.narrow, p.wide = []int{least, oneOf(p, max(least, 32), 2*least)}, []ir.Type{oneOf(p, ir.F16, ir.F16, ir.BF16)}, []ir.Type{ir.F32}
	switch p.rand.IntN(6) {
	case 0:
		p.narrow, p.wide = []ir.Type{ir.I8}, []ir.Type{ir.I32}
	case 1, 2:
		group = oneOf(p, [3]int{1, 1, 1}, [3]int{3, 5, 2}, [3]int{7, 1, 1}, [3]int{8, 4, 1}, [3]int{48, 1, 1}, [3]int{16, 16, 1}, group)
		p.sides = []int{1 << p.rand.IntN(3), 1 << p.rand.IntN(5), 1 << p.rand.IntN(min(3+group[0]/4, 7))}
		p.narrow, p.wide = []ir.Type{ir.F32, ir.F16, ir.BF16, ir.I8}, []ir.Type{ir.F32, ir.I32}
	}
	p.Builder = ir.NewGroupKernel(fmt.Sprint("tiles", seed), group[0], group[1], group[2])
	p.out, p.in, p.zero = &region{mem: p.Output("out", ir.U8)}, &region{mem: p.Input("in", ir.U8)}, p.Scalar("zero", ir.I64)
	p.shared = &region{}
	p.product()
	p.block(2, 4)
	for _, x := range p.tiles {
		if p.chance(4) {
			p.store(x, p.out)
		}
	}
	return p
}

// patch sets aside a matrix of about that size.
func (p *program) patch(r *region, elem ir.Type, rows, cols int) patch {
	about := func(n int) int { return oneOf(p, n, n, n, n, n+3, n-1, n/2, p.rand.IntN(n+1)) }
	m := patch{r, elem, len(r.bytes) + oneOf(p, 0, 0, 0, 1)*elem.Size(), about(rows), about(cols), 1, oneOf(p, 1, 1, 1, 1, 2)}
	m.rowStride = m.cols*m.colStride + oneOf(p, 0, 0, 1, 16)
	if p.chance(5) {
		m.rowStride, m.colStride = 1, m.rows
	}
	if !p.chance(3) { // the fast copies need all of this
		m.start, m.cols, m.colStride = len(r.bytes), oneOf(p, cols, cols, cols/32*16, max(cols-16, 0)), 1
		m.rowStride = m.cols + oneOf(p, 0, 16)
	}
	r.bytes = append(r.bytes, make([]byte, (m.rows*m.rowStride+m.cols*m.colStride+1)*elem.Size()/16*16+16)...)
	return m
}

// source returns a matrix to read: random input, or now and then a tile's copy that the kernel has made.
func (p *program) source(elem ir.Type, rows, cols int) patch {
	if len(p.tiles) > 0 && p.chance(5) {
		if x := oneOf(p, p.tiles...); x.elem == elem {
			return p.store(x, oneOf(p, p.out, p.shared))
		}
	}
	m := p.patch(p.in, elem, rows, cols)
	for i := range m.rows * m.cols {
		m.put(i/m.cols, i%m.cols, p.rand.IntN(7)-3)
	}
	return m
}

func (p *program) move(op ir.Op, x operand, m patch, rest ...*ir.Value) {
	p.MoveTile(op, x.name, m.mem, append([]*ir.Value{p.number(m.start), p.number(m.rows), p.number(m.cols), p.number(m.rowStride), p.number(m.colStride)}, rest...)...)
}

func (p *program) store(x operand, r *region) patch {
	m := p.patch(r, x.elem, x.Rows, x.Cols)
	if r == p.shared {
		if r.mem == nil {
			r.mem = p.Shared("room", ir.U32, 1)
		}
		r.mem.Count = int64(len(r.bytes) / 4)
	}
	p.move(ir.OpTileStore, x, m)
	p.do(func() {
		for i := range x.Data {
			if row, col := i/x.Cols, i%x.Cols; row < m.rows && col < m.cols {
				m.put(row, col, *x.at(row, col))
			}
		}
	})
	return m
}

func (p *program) load(x operand) {
	m := p.source(x.elem, x.Rows, x.Cols)
	p.move(ir.OpTileLoad, x, m)
	p.do(func() { x.set(m.get) })
}

func (p *program) clear(x operand) {
	p.Op(ir.OpTileClear, x.name)
	p.do(func() { clear(x.Data) })
}

func (p *program) walk(x *operand) {
	axis, at, own := p.rand.IntN(2), 0, *x
	m := p.source(x.elem, x.Rows*(1+5*(1-axis)), x.Cols*(1+5*axis))
	p.move(ir.OpTileWalk, own, m, p.Int(ir.I64, int64(axis)))
	p.do(func() { at = 0 })
	x.next = func() {
		p.Op(ir.OpTileNext, own.name)
		p.do(func() {
			own.set(func(row, col int) int { return m.get(row+at*own.Rows*(1-axis), col+at*own.Cols*axis) })
			at++
		})
	}
	p.walks = append(p.walks, *x)
	x.next()
}

// tile returns one of that shape, old or new, whose elements are not those of any in others.
func (p *program) tile(elem ir.Type, rows, cols int, others ...operand) operand {
	for _, i := range p.rand.Perm(2 * len(p.tiles)) {
		x := p.tiles[i/2]
		if i%2 == 1 {
			x = x.T()
		}
		taken := slices.ContainsFunc(others, func(o operand) bool { return &o.Data[0] == &x.Data[0] })
		if x.elem == elem && x.Rows == rows && x.Cols == cols && !taken && p.chance(2) {
			return x
		}
	}
	turn := p.chance(3)
	if turn {
		rows, cols = cols, rows
	}
	x := operand{Matrix: gpu.RowMajor(make([]int, rows*cols), rows, cols), name: p.Tile(elem, rows, cols), elem: elem}
	x.turned = p.Op(ir.OpTileTranspose, x.name)
	if p.chance(2) {
		p.walk(&x)
	} else {
		p.clear(x)
		if !p.chance(4) {
			p.load(oneOf(p, x, x, x.T()))
		}
	}
	p.tiles = append(p.tiles, x)
	if turn {
		return x.T()
	}
	return x
}

func (p *program) product() {
	elem, sums := oneOf(p, p.narrow...), ir.F32
	if elem == ir.I8 {
		sums = ir.I32
	}
	rows, cols, depth := p.side(), p.side(), p.side()
	a, b := p.tile(elem, rows, depth), p.tile(elem, depth, cols)
	sum := p.tile(sums, rows, cols, a, b)
	multiply := func() {
		p.Op(ir.OpTileMulAdd, sum.name, a.name, b.name)
		p.do(func() {
			sum.set(func(row, col int) int {
				return p.total(depth+1, func(k int) int {
					if k == depth {
						return *sum.at(row, col)
					}
					return *a.at(row, k) * *b.at(k, col)
				})
			})
		})
	}
	multiply()
	if p.chance(2) {
		p.repeat(p.rand.IntN(7), func() {
			for _, x := range []operand{a, b} {
				p.interrupt()
				if x.next != nil {
					x.next()
				}
			}
			p.interrupt()
			multiply()
		})
	}
	p.store(sum, p.out)
}

// total adds up terms, and notes if float32 might round.
func (p *program) total(n int, term func(int) int) (sum int) {
	size := 0
	for i := range n {
		v := term(i)
		sum, size = sum+v, size+max(v, -v)
	}
	p.inexact = p.inexact || size > 1<<24
	return sum
}

func (p *program) anyTile(rows, cols int) operand {
	return p.tile(oneOf(p, slices.Concat(p.narrow, p.wide)...), rows, cols)
}

func (p *program) mapping() {
	rows, cols := p.side(), p.side()
	x, y := p.anyTile(rows, cols), p.anyTile(oneOf(p, rows, rows, 1), oneOf(p, cols, cols, 1))
	dst := p.anyTile(rows, cols)
	p.MapTile(dst.name, func(row, col *ir.Value) *ir.Value {
		sum := p.Int(ir.I32, 0)
		for i, v := range []*ir.Value{p.Op(ir.OpTileElement, x.name), p.Op(ir.OpTileElement, y.name), row, col} {
			sum = p.MulAdd(p.Convert(ir.I32, v), p.Int(ir.I32, int64(i+1)), sum)
		}
		return p.Convert(dst.elem, p.Op(ir.OpRem, sum, p.Int(ir.I32, 7)))
	})
	p.do(func() {
		dst.set(func(row, col int) int { return (*x.at(row, col) + 2**y.at(row, col) + 3*row + 4*col) % 7 })
	})
	if p.chance(2) {
		p.store(dst, p.out)
	}
}

func (p *program) reduction() {
	op, x := oneOf(p, ir.OpTileSum, ir.OpTileMin, ir.OpTileMax), p.tile(oneOf(p, p.wide...), p.side(), p.side())
	dst := p.tile(x.elem, x.Rows, 1)
	if p.chance(2) {
		p.Op(op, dst.name, x.name)
	} else {
		p.Op(op, dst.turned, x.turned)
	}
	p.do(func() {
		dst.set(func(row, _ int) int {
			line := make([]int, x.Cols)
			for col := range line {
				line[col] = *x.at(row, col)
			}
			switch op {
			case ir.OpTileMin:
				return slices.Min(line)
			case ir.OpTileMax:
				return slices.Max(line)
			}
			return p.total(len(line), func(i int) int { return line[i] })
		})
	})
	p.store(dst, p.out)
}

// nested emits an inner block, and returns its step.
func (p *program) nested(body func()) func() {
	steps, tiles, walks := p.steps, len(p.tiles), len(p.walks)
	p.steps = nil
	body()
	inner := p.steps
	p.steps, p.tiles, p.walks = steps, p.tiles[:tiles], p.walks[:walks]
	return func() {
		for _, step := range inner {
			if p.leaving == 0 {
				step()
			}
		}
	}
}

func (p *program) repeat(n int, body func()) {
	var step func()
	var now int
	p.For(p.Int(ir.I64, 0), p.number(n), func(i *ir.Value) {
		p.rounds = append(p.rounds, round{i, &now})
		step = p.nested(body)
		p.rounds = p.rounds[:len(p.rounds)-1]
	})
	p.do(func() {
		for now = 0; now < n && p.leaving != ir.OpBreak; now++ {
			p.leaving = 0
			step()
		}
		p.leaving = 0
	})
}

// interrupt now and then emits a check that passes, or leaves one round of a loop.
func (p *program) interrupt() {
	if p.chance(10) {
		p.Check(p.Le(p.zero, p.Convert(ir.I64, p.Local(0))), "never")
	} else if len(p.rounds) > 0 && p.chance(6) {
		r, at, how, leave := p.rounds[len(p.rounds)-1], p.rand.IntN(4), ir.OpBreak, p.Break
		if p.chance(2) {
			how, leave = ir.OpContinue, p.Continue
		}
		p.If(p.Eq(r.counter, p.number(at)), leave, nil)
		p.do(func() {
			if *r.now == at {
				p.leaving = how
			}
		})
	}
}

func (p *program) block(depth, length int) {
	for range 1 + p.rand.IntN(length) {
		inner := func() { p.block(depth-1, 3) }
		p.interrupt()
		switch choice := p.rand.IntN(9); {
		case choice == 0 && depth > 0:
			p.repeat(p.rand.IntN(4), inner)
		case choice == 1 && depth > 0:
			var arms [2]func()
			taken := p.rand.IntN(2)
			p.If(p.Eq(p.number(taken), p.zero), func() { arms[0] = p.nested(inner) }, func() { arms[1] = p.nested(inner) })
			p.do(arms[taken])
		case choice == 2 && len(p.walks) > 0:
			oneOf(p, p.walks...).next()
		case choice == 3:
			oneOf(p, p.load, p.load, p.clear)(oneOf(p, p.tiles...))
		case choice == 4:
			p.reduction()
		case choice < 7:
			p.mapping()
		default:
			p.product()
		}
	}
}

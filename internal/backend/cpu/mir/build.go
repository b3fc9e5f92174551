package mir

import "slices"

// A Func is a function under construction.
type Func struct {
	// Vars are variables, which may be set and appended freely. Labels and loops turn them into SSA form.
	Vars []Reg

	machine *Machine
	values  []value
	blocks  []*block
	current *block   // nil where no path leads
	chain   []*block // the dominators of current, by depth
	loop    *Loop
	known   map[pureKey]Reg
	ints    map[int64]Reg
	pool    map[poolKey]Reg
	data    map[Reg]string

	frameSize int
}

// A Machine describes the registers of a processor.
type Machine struct {
	VectorBytes int
	Registers   [classes][]Phys // that the allocator may use, in the order in which it takes them
	Frame       Phys
}

type pureKey struct {
	form  *Form
	imm   int64
	args  [4]Reg
	small int64 // Scale and Aux, so that the key has no padding and hashes quickly
}

type poolKey struct {
	class Class
	data  string
}

// NewFunc starts a function. The first bytes of its frame are the caller's.
func NewFunc(m *Machine, reserved int) *Func {
	f := &Func{machine: m, loop: &Loop{open: true, rounds: 1}, frameSize: reserved,
		known: map[pureKey]Reg{}, ints: map[int64]Reg{}, pool: map[poolKey]Reg{}, data: map[Reg]string{}}
	f.enter(&block{})
	f.newValue(NoClass, f.current)
	f.newValue(NoClass, f.current)
	return f
}

//go:noinline
func (f *Func) newValue(class Class, b *block) Reg {
	f.values = append(f.values, value{class: class, block: b, index: -1})
	return Reg(len(f.values) - 1)
}

// Size returns how many values the function has so far.
func (f *Func) Size() int { return len(f.values) }

// Reserve returns the offset of new room in the frame. The alignment is a power of two up to 64.
func (f *Func) Reserve(size, align int) int {
	offset := (f.frameSize + align - 1) &^ (align - 1)
	f.frameSize = offset + size
	return offset
}

// Int returns a constant.
//
//go:noinline
func (f *Func) Int(n int64) Reg {
	r := f.ints[n]
	if r == None {
		r = f.newValue(Int, f.blocks[0])
		v := &f.values[r]
		v.constant, v.stored, v.imm = true, true, n
		f.ints[n] = r
	}
	return r
}

// IntOf returns the constant that r is, if it is one.
func (f *Func) IntOf(r Reg) (int64, bool) {
	v := &f.values[r]
	return v.imm, v.constant && v.class == Int
}

// Const returns a constant vector or mask.
//
//go:noinline
func (f *Func) Const(class Class, data []byte) Reg {
	key := poolKey{class, string(data)}
	r := f.pool[key]
	if r == None {
		r = f.newValue(class, f.blocks[0])
		f.values[r].constant, f.values[r].stored = true, true
		f.pool[key], f.data[r] = r, key.data
	}
	return r
}

// Splat returns the vector whose lanes, of size bytes, all have the low bits of bits.
func (f *Func) Splat(size int, bits uint64) Reg {
	data := make([]byte, f.machine.VectorBytes)
	for i := range data {
		data[i] = byte(bits >> (i % size * 8))
	}
	return f.Const(Vector, data)
}

// BytesOf returns the contents of a constant vector, or nothing for another value.
func (f *Func) BytesOf(r Reg) string { return f.data[r] }

// SplatOf returns the bits of r's lanes, if it is a constant vector whose lanes of that size are equal.
func (f *Func) SplatOf(size int, r Reg) (bits uint64, ok bool) {
	if v := &f.values[r]; !v.constant || v.class != Vector {
		return 0, false
	}
	data := f.data[r]
	for i := range size {
		bits |= uint64(data[i]) << (8 * i)
	}
	return bits, data[size:] == data[:len(data)-size]
}

// Field returns the word at an offset in the frame, which the host sets and the code never changes.
func (f *Func) Field(offset int) Reg {
	r := f.newValue(Int, f.blocks[0])
	f.values[r].home, f.values[r].stored = int32(offset), true
	return r
}

// Def returns the instruction that computes r. It has no Form if there is none.
func (f *Func) Def(r Reg) Instr {
	if v := &f.values[r]; v.index >= 0 {
		return v.block.code[v.index]
	}
	return Instr{}
}

// Unchanged reports whether r was computed in the current block, with nothing written since.
func (f *Func) Unchanged(r Reg) bool {
	const furthest = 16 // that it looks back
	v := &f.values[r]
	return v.block == f.current && v.index >= 0 && len(v.block.code)-int(v.index) <= furthest &&
		!slices.ContainsFunc(v.block.code[v.index:], func(in Instr) bool { return in.Form.Effect == Writes })
}

// Available reports whether r may be used where the function has got to.
//
//go:noinline
func (f *Func) Available(r Reg) bool {
	b := f.values[r].block
	return f.dominates(b) && b.loop.open
}

// Invariant reports whether r is computed before the innermost loop.
func (f *Func) Invariant(r Reg) bool { return f.values[r].block.loop != f.loop }

func (f *Func) dominates(b *block) bool { return b.depth < len(f.chain) && f.chain[b.depth] == b }

// Op emits an instruction that has only operands.
func (f *Func) Op(form *Form, args ...Reg) Reg { return f.OpImm(form, 0, args...) }

// OpImm emits an instruction that has operands and a constant.
func (f *Func) OpImm(form *Form, imm int64, args ...Reg) Reg {
	in := Instr{Form: form, Imm: imm}
	copy(in.Args[:], args)
	return f.Emit(in)
}

// Emit emits an instruction, and returns its result if it has one.
func (f *Func) Emit(in Instr) Reg {
	if in.Form.Effect == Pure {
		return f.EmitPure(in)
	}
	return f.append(f.current, in)
}

// EmitPure is Emit for an instruction that is pure where it stands, such as a load of an argument.
func (f *Func) EmitPure(in Instr) Reg {
	key := pureKey{in.Form, in.Imm, in.Args, int64(in.Scale)<<8 | int64(in.Aux)}
	if r := f.known[key]; r != None && f.Available(r) {
		return r
	}
	r := f.append(f.placeFor(&in), in)
	f.known[key] = r
	return r
}

// placeFor returns the block before the outermost loop in which the operands do not change.
// Cold code stays where it is, since it would otherwise be paid for even if it never ran.
func (f *Func) placeFor(in *Instr) *block {
	depth := 0
	for _, arg := range in.Args {
		depth = max(depth, f.values[arg].block.loop.depth)
	}
	place := f.current
	for l := f.loop; l.depth > depth && (!place.cold || l.before.cold && l.header.cold); l = l.parent {
		place = l.before
	}
	return place
}

func (f *Func) append(b *block, in Instr) Reg {
	if in.Form.Result != NoClass {
		in.Dst = f.newValue(in.Form.Result, b)
		f.values[in.Dst].index = int32(len(b.code))
	}
	b.code = append(b.code, in)
	return in.Dst
}

// enter makes b, whose idom is set, the next block.
//
//go:noinline
func (f *Func) enter(b *block) {
	b.loop, f.current = f.loop, b
	if b.idom != nil {
		b.depth = b.idom.depth + 1
	}
	f.blocks = append(f.blocks, b)
	for len(f.chain) <= b.depth {
		f.chain = append(f.chain, nil)
	}
	f.chain = f.chain[:b.depth+1]
	for ; b != nil && f.chain[b.depth] != b; b = b.idom {
		f.chain[b.depth] = b
	}
}

// A Label is a place that the function has not got to yet.
type Label struct {
	block *block
	vars  int
	cold  bool
}

// NewLabel returns a label. The variables that exist now are those that reach it.
//
//go:noinline
func (f *Func) NewLabel() *Label { return &Label{block: &block{}, vars: len(f.Vars)} }

// NewColdLabel is NewLabel for code that seldom runs.
func (f *Func) NewColdLabel() *Label {
	l := f.NewLabel()
	l.cold = true
	return l
}

// Reached reports whether any path leads to l so far.
func (l *Label) Reached() bool { return len(l.block.preds) > 0 }

// Reachable reports whether any path leads to where the function has got to. If not, nothing may be emitted.
func (f *Func) Reachable() bool { return f.current != nil }

// Cold reports whether the place that the function has got to seldom runs.
func (f *Func) Cold() bool { return f.current.cold }

//go:noinline
func (f *Func) link(to *block, args []Reg) {
	e := &edge{from: f.current, to: to, args: slices.Clone(args)}
	f.current.edges = append(f.current.edges, e)
	to.preds = append(to.preds, e)
}

func (f *Func) linkLabel(l *Label) {
	f.link(l.block, f.Vars[:l.vars])
	if l.block.idom == nil {
		l.block.idom = f.current
	}
	for !f.dominates(l.block.idom) {
		l.block.idom = l.block.idom.idom
	}
}

// Jump goes to l, if this place can be reached.
//
//go:noinline
func (f *Func) Jump(l *Label) {
	if f.current != nil {
		f.linkLabel(l)
		f.current = nil
	}
}

// Branch goes to l if the test holds, and otherwise goes on.
func (f *Func) Branch(test Instr, l *Label) {
	f.current.test = test
	f.linkLabel(l)
	next := &block{idom: f.current, cold: f.current.cold}
	f.link(next, nil)
	f.enter(next)
}

// Stop ends a path with an instruction that does not go on.
func (f *Func) Stop(in Instr) {
	f.Emit(in)
	f.current = nil
}

// Bind puts l here, after a jump to it. It reports whether any path leads there.
func (f *Func) Bind(l *Label) bool {
	f.Jump(l)
	b := l.block
	f.Vars = append(f.Vars[:0], make([]Reg, l.vars)...)
	if len(b.preds) == 0 {
		return false
	}
	b.cold = l.cold || !slices.ContainsFunc(b.preds, func(e *edge) bool { return !e.from.cold })
	f.enter(b)
	for i := range f.Vars {
		f.Vars[i] = f.merge(b, i)
	}
	for _, e := range b.preds {
		e.args = e.args[:len(b.params)]
	}
	return true
}

// merge returns the value of variable i at the start of b. If that takes a parameter, the
// edges' operands for it move down to its place.
func (f *Func) merge(b *block, i int) Reg {
	only, several := None, false
	for _, e := range b.preds {
		if arg := e.args[i]; arg != None {
			several = several || only != None && only != arg
			only = arg
		}
	}
	if only == None || !several && f.Available(only) {
		return only
	}
	for _, e := range b.preds {
		e.args[len(b.params)] = e.args[i]
	}
	b.params = append(b.params, f.newValue(f.values[only].class, b))
	return b.params[len(b.params)-1]
}

// BeginLoop starts a loop that carries the last variables, of which classes has the classes.
// The others must not change in it. A loop that polls returns to the host now and then.
func (f *Func) BeginLoop(polls bool, classes ...Class) *Loop {
	header := &block{idom: f.current, cold: f.current.cold, heads: true}
	l := &Loop{parent: f.loop, depth: f.loop.depth + 1, before: f.current, header: header, first: len(f.blocks),
		vars: len(f.Vars) - len(classes), open: true, inner: true, polls: polls, rounds: 1}
	f.link(header, f.Vars[l.vars:])
	f.loop.inner = f.loop.inner && header.cold
	f.loop = l
	f.enter(header)
	for i, class := range classes {
		f.Vars[l.vars+i] = f.newValue(class, header)
		header.params = append(header.params, f.Vars[l.vars+i])
	}
	return l
}

// Repeats says how many rounds a loop that does not poll makes at most.
func (l *Loop) Repeats(rounds int) { l.rounds = rounds }

// Continue starts the next round of l, if this place can be reached.
//
//go:noinline
func (f *Func) Continue(l *Loop) {
	if f.current != nil {
		f.link(l.header, f.Vars[l.vars:][:len(l.header.params)])
		f.current = nil
	}
}

// EndLoop follows the last block of l, which must have ended in a jump.
func (f *Func) EndLoop(l *Loop) {
	l.open, l.last = false, len(f.blocks)-1
	f.loop = l.parent
}

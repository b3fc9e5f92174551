package mir

import (
	"slices"
	"sort"
)

// The allocator walks the blocks once, and keeps track of what each register holds. When it
// needs a register and none is free, it evicts the value whose next use is furthest off. A live
// value that is in no register is at its home in the frame. A block starts with the registers of
// one of its predecessors, and the other edges get moves, so cold code adapts to hot code.
//
// A value is stored either at each eviction or once, where it is defined, whichever runs less often.

// registers holds the value in each real register.
type registers [classes][32]Reg

// The instructions that the allocator adds. The value in Args[0] gives the class and the home.
var (
	move   = new(Form) // At[0] to DstAt
	store  = new(Form) // At[0] to the home
	evict  = new(Form) // a store that is left out if the value is stored where it is defined
	reload = new(Form) // the home, or the constant, to DstAt
)

type allocator struct {
	*Func
	lives []lifetime
	held  registers
	at    []Phys // the inverse of held
	// A value that becomes a parameter is best computed in the parameter's register.
	becomes   []Reg
	preferred []Phys
	atBirth   []bool // the value must be stored where it is defined
	locked    [classes]uint32

	block    *block
	position int32
	out      []Instr
}

func (f *Func) allocate() *allocator {
	n := len(f.values)
	nowhere := func() []Phys { return slices.Repeat([]Phys{InFrame}, n) }
	a := &allocator{Func: f, lives: f.lifetimes(), at: nowhere(), preferred: nowhere(), atBirth: make([]bool, n), becomes: make([]Reg, n)}
	for _, b := range f.blocks {
		for _, e := range b.edges {
			for i, arg := range e.args {
				if a.becomes[arg] == None || e.to.heads {
					a.becomes[arg] = e.to.params[i]
				}
			}
		}
	}
	placed := make([][]Instr, len(f.blocks))
	for i, b := range f.blocks {
		placed[i] = a.allocateBlock(b)
	}
	for i, b := range f.blocks {
		b.code = placed[i]
		for _, e := range b.edges {
			a.resolve(e)
		}
	}
	return a
}

func (a *allocator) allocateBlock(b *block) []Instr {
	a.block, a.position, a.out = b, b.start, make([]Instr, 0, len(b.code)+len(b.code)/4)
	a.begin(b)
	for _, in := range b.code {
		a.position++
		a.place(&in)
		a.out = append(a.out, in)
	}
	if b.test.Form != nil {
		a.position++
		a.place(&b.test)
	}
	b.exit = a.held
	for _, e := range b.edges {
		for i, p := range e.to.params {
			if a.preferred[p] == InFrame && !b.cold {
				a.preferred[p] = a.at[e.args[i]]
			}
		}
	}
	return a.out
}

//go:noinline
func (a *allocator) class(r Reg) Class { return a.values[r].class }

func (a *allocator) assign(r Reg, p Phys) { a.held[a.class(r)][p], a.at[r] = r, p }

func (a *allocator) release(r Reg) {
	if p := a.at[r]; p != InFrame {
		a.held[a.class(r)][p], a.at[r] = None, InFrame
	}
}

// eachHeld visits the values that are in registers.
//
//go:noinline
func (rs *registers) eachHeld(visit func(r Reg, p Phys)) {
	for class := Int; class < classes; class++ {
		for p, r := range &rs[class] {
			if r != None {
				visit(r, Phys(p))
			}
		}
	}
}

// begin decides what the registers hold at the start of b.
func (a *allocator) begin(b *block) {
	a.held.eachHeld(func(r Reg, _ Phys) { a.release(r) })
	a.locked = [classes]uint32{}
	if len(b.preds) > 0 {
		model := b.preds[0]
		if i := slices.IndexFunc(b.preds, func(e *edge) bool { return !e.from.cold }); i > 0 && !b.heads {
			model = b.preds[i]
		}
		model.from.exit.eachHeld(func(r Reg, p Phys) {
			if a.lives[r].end >= b.start {
				a.assign(r, p)
			}
		})
		var invariants []Reg
		if b.heads {
			invariants = a.makeRoom(b.loop)
		}
		a.placeParams(b, model)
		for _, r := range invariants {
			if p := a.free(a.class(r), InFrame); p != InFrame && a.at[r] == InFrame {
				a.assign(r, p)
			}
		}
	}
	b.entry = new(a.held)
}

func (a *allocator) placeParams(b *block, model *edge) {
	for i, p := range b.params {
		if from := model.from.exit.find(a.class(p), model.args[i]); from != InFrame && a.held[a.class(p)][from] == None {
			a.assign(p, from)
		}
	}
	for _, p := range b.params {
		class := a.class(p)
		if a.at[p] == InFrame {
			to := a.free(class, a.preferred[a.becomes[p]])
			if to == InFrame {
				victim, distance := a.furthest(class)
				if r := a.held[class][victim]; a.lives[r].start == b.start || distance <= a.distance(&a.lives[p], b.start, b.loop) {
					a.values[p].stored = true // by the edges
					continue
				}
				a.release(a.held[class][victim])
				to = victim
			}
			a.assign(p, to)
		}
		a.preferred[p] = a.at[p]
	}
}

func (rs *registers) find(class Class, r Reg) Phys {
	if r == None {
		return InFrame
	}
	return Phys(slices.Index(rs[class][:], r))
}

// makeRoom frees the registers that a loop's own values will need, so that nothing is evicted
// and loaded again in each round. It returns the values from outside that get the other registers.
func (a *allocator) makeRoom(l *Loop) (invariants []Reg) {
	start := l.header.start
	uses := map[Reg]int{}
	for _, b := range a.blocks[l.first : l.last+1] {
		if b.cold && !l.header.cold {
			continue
		}
		b.eachUse(func(r Reg, _ int32) {
			if a.lives[r].start < start {
				if uses[r] == 0 {
					invariants = append(invariants, r)
				}
				uses[r] += 1 << min(3*(b.loop.depth-l.depth), 20)
			}
		})
	}
	sort.SliceStable(invariants, func(i, j int) bool { return uses[invariants[i]] > uses[invariants[j]] })
	room := a.spare(l)
	var wanted [classes]int
	for _, r := range invariants {
		wanted[a.class(r)]++
	}
	for class, n := range wanted {
		if n > room[class] {
			room[class]-- // to load the others into
		}
	}
	invariants = slices.DeleteFunc(invariants, func(r Reg) bool {
		room[a.class(r)]--
		if room[a.class(r)] < 0 {
			a.release(r)
		}
		return room[a.class(r)] < 0
	})
	a.held.eachHeld(func(r Reg, _ Phys) {
		if uses[r] == 0 {
			room[a.class(r)]--
			if room[a.class(r)] < 0 {
				a.release(r)
			}
		}
	})
	return invariants
}

// spare returns how many registers are left where most of a loop's own values are live.
func (a *allocator) spare(l *Loop) (room [classes]int) {
	start, end := l.header.start, a.blocks[l.last].end
	change := make([][classes]int32, end-start+2)
	count := func(r Reg) {
		life := &a.lives[r]
		change[life.start-start][a.class(r)]++
		change[min(max(life.end, life.start+1), end+1)-start][a.class(r)]--
	}
	var clobbered bool
	for _, b := range a.blocks[l.first : l.last+1] {
		if b.cold && !l.header.cold {
			continue
		}
		for _, p := range b.params {
			count(p)
		}
		for i := range b.code {
			in := &b.code[i]
			clobbered = clobbered || in.Form.Clobbers
			if in.Dst != None {
				count(in.Dst)
			}
			if in.Form.Temp != NoClass {
				change[b.start-start+int32(i)][in.Form.Temp] += 2
				change[b.start-start+int32(i)+1][in.Form.Temp] -= 2
			}
		}
	}
	for class := Int; class < classes && !clobbered; class++ {
		var live, most int32
		for i := range change {
			live += change[i][class]
			most = max(most, live)
		}
		room[class] = len(a.machine.Registers[class]) - int(most)
	}
	return room
}

// free returns a register that holds nothing, the wanted one if it can, or InFrame.
func (a *allocator) free(class Class, wanted Phys) Phys {
	usable := func(p Phys) bool { return a.held[class][p] == None && a.locked[class]>>p&1 == 0 }
	if wanted != InFrame && usable(wanted) {
		return wanted
	}
	for _, p := range a.machine.Registers[class] {
		if usable(p) {
			return p
		}
	}
	return InFrame
}

// furthest returns the register whose value is best evicted. None may be free.
func (a *allocator) furthest(class Class) (victim Phys, distance int) {
	distance = -1
	for _, p := range a.machine.Registers[class] {
		if a.locked[class]>>p&1 != 0 {
			continue
		}
		r := a.held[class][p]
		d := a.distance(&a.lives[r], a.position+1, a.block.loop)
		if a.values[r].stored {
			d = 2*d + 4 // evicting it takes no store
		} else if a.isCarried(r) {
			d /= 8 // each round would wait for the store of the last
		}
		if d > distance {
			victim, distance = p, d
		}
	}
	return victim, distance
}

// isCarried reports whether r comes from the last round of the innermost loop, or goes on to the next.
func (a *allocator) isCarried(r Reg) bool {
	isParam := func(r Reg) bool {
		return r != None && a.values[r].index < 0 && a.values[r].block == a.block.loop.header
	}
	return isParam(r) || isParam(a.becomes[r])
}

// take returns a register for the current instruction, and locks it.
func (a *allocator) take(class Class, wanted Phys) Phys {
	p := a.free(class, wanted)
	if p == InFrame {
		p, _ = a.furthest(class)
		a.evict(a.held[class][p])
	}
	a.locked[class] |= 1 << p
	return p
}

func (a *allocator) evict(r Reg) {
	a.out = a.save(a.out, r, a.at[r], a.block.weight())
	a.release(r)
}

// save sees to it that r's home holds it after code, which runs as often as weight says.
func (a *allocator) save(code []Instr, r Reg, from Phys, weight int) []Instr {
	switch v := &a.values[r]; {
	case v.stored:
	case weight >= v.block.weight():
		v.stored, a.atBirth[r] = true, true
	default:
		code = append(code, Instr{Form: evict, Args: [4]Reg{r}, At: [4]Phys{from}})
	}
	return code
}

func (a *allocator) dies(r Reg) bool { return a.lives[r].end <= a.position }

// place gives an instruction its registers, and emits what must come before it.
func (a *allocator) place(in *Instr) {
	form := in.Form
	a.locked = [classes]uint32{}
	for _, r := range in.Args {
		if r > Frame && a.at[r] != InFrame {
			a.locked[a.class(r)] |= 1 << a.at[r]
		}
	}
	tie := a.chooseTie(in)
	folded := false
	for i := len(in.Args) - 1; i >= 0; i-- {
		switch r := in.Args[i]; {
		case r == None:
		case r == Frame:
			in.At[i] = a.machine.Frame
		case a.at[r] != InFrame:
			in.At[i] = a.at[r]
		case i == tie: // loaded straight into the result's register
		case !folded && form.Folds>>i&1 != 0 && a.worthFolding(r):
			in.At[i], folded = InFrame, true
		default:
			in.At[i] = a.take(a.class(r), InFrame)
			a.assign(r, in.At[i])
			a.out = append(a.out, Instr{Form: reload, Args: [4]Reg{r}, DstAt: in.At[i]})
		}
	}
	if form.Temp != NoClass {
		in.TempAt = a.take(form.Temp, InFrame)
	}
	wanted := a.preferred[a.becomes[in.Dst]]
	if tie >= 0 {
		a.overwrite(in, tie, wanted)
	} else if form.Distinct {
		in.DstAt = a.take(form.Result, wanted)
	}
	for _, r := range in.Args {
		if r > Frame && a.dies(r) {
			a.release(r)
		}
	}
	if form.Clobbers {
		a.held.eachHeld(func(r Reg, _ Phys) { a.evict(r) })
	}
	if in.Dst == None {
		return
	}
	if tie < 0 && !form.Distinct {
		a.locked = [classes]uint32{}
		in.DstAt = a.take(form.Result, wanted)
	}
	if !a.dies(in.Dst) {
		a.assign(in.Dst, in.DstAt)
	}
}

// chooseTie returns the operand that the result overwrites, or -1.
func (a *allocator) chooseTie(in *Instr) int {
	tie, best := -1, -1
	for i, r := range in.Args {
		if in.Form.Ties>>i&1 == 0 {
			continue
		}
		score := 1
		switch {
		case r == Frame:
			score = 0
		case a.at[r] == InFrame:
			score = 2
		case a.dies(r) && a.at[r] == a.preferred[a.becomes[in.Dst]]:
			score = 5
		case a.dies(r) && a.values[r].index < 0: // a sum that a loop carries
			score = 4
		case a.dies(r):
			score = 3
		}
		if score >= best { // the last is a multiply-add's sum, which is the likeliest to stay in its register
			tie, best = i, score
		}
	}
	return tie
}

// overwrite gives the result the register of an operand, or of a copy if the operand lives on.
func (a *allocator) overwrite(in *Instr, tie int, wanted Phys) {
	r := in.Args[tie]
	switch {
	case r != Frame && a.at[r] == InFrame:
		in.DstAt = a.take(in.Form.Result, wanted)
		a.out = append(a.out, Instr{Form: reload, Args: [4]Reg{r}, DstAt: in.DstAt})
	case r != Frame && a.dies(r):
		in.DstAt = a.at[r]
	default:
		from := a.at[r]
		if r == Frame {
			from = a.machine.Frame
		}
		in.DstAt = a.take(in.Form.Result, wanted)
		a.out = append(a.out, Instr{Form: move, Args: [4]Reg{in.Dst}, At: [4]Phys{from}, DstAt: in.DstAt})
	}
	in.At[tie] = in.DstAt
}

// soon is how near the next use of a value must be to make loading it worth an instruction.
const soon = 8

func (a *allocator) worthFolding(r Reg) bool {
	if _, ok := a.IntOf(r); ok {
		return false
	}
	return a.free(a.class(r), InFrame) == InFrame || a.distance(&a.lives[r], a.position+1, a.block.loop) > soon
}

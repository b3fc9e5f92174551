// Package translate turns a Go function in SSA form, and all that it calls, into one IR kernel.
//
// Calls are inlined, but for recursion and very large trees of helpers. Aggregates become lists of scalars, or stay in memory when they are large.
// A pointer, slice, function or interface value is a reference: a tag that names an object, an
// offset into it, and the set of objects that the tag could name. An access or call through one is a
// switch over that set, which mostly has one member.
//
// The sets are found by the translation itself. They flow along with values, and gather in cells
// where values meet in memory or come round a loop. If a loop adds to a cell that has already been
// read, the kernel is translated again.
package translate

import (
	"go/ast"
	"go/constant"
	"go/token"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"
)

// Limits on one kernel.
const (
	maxValues          = 1_000_000 // operations, once all calls are inlined
	maxCalls           = 200_000
	maxCallDepth       = 200
	maxRounds          = 100
	maxWork            = 40 * maxValues // operations in all the rounds of one attempt
	maxIterations      = 1 << 25        // of all the loops that compute one table
	maxObjectBytes     = 1 << 24        // in one variable or table
	maxEvaluationBytes = 1 << 28        // that the code which computes one table allocates
	maxLocalBytes      = 1 << 18        // in one variable of a thread
)

// A Request asks for one instance of a kernel.
type Request struct {
	Name        string
	Func        *ssa.Function
	Rank        int
	Group       [3]int
	Unchecked   bool
	FastMath    bool
	Heap, Stack int64                  // bytes for each thread
	Fixed       map[int]constant.Value // by parameter
	Functions   map[int]*ssa.Function  // for each parameter of function type
	Program     bool                   // the kernel is a whole program, whose one thread owns its package's variables
	Running     bool                   // launchers will run the kernel, and can reach the program's package variables
}

// A Result is a kernel, or why there is none.
type Result struct {
	Kernel    *ir.Kernel
	Refusals  []Refusal
	Functions []ast.Node             // the functions that were reached
	Calls     map[ast.Node]token.Pos // for those of dependencies, where the user's own code led to them
	Implied   source.Implied
	Float64   []token.Pos // in each of them, the first arithmetic on float64

	Uses      variables.Uses
	Variables []Variable // those in Uses
	General   *Result    // the form for a program whose constant variables differ from the source's, if there is one

	named      []*ssa.Global // that it met, and that launches can reach
	identities identities
}

// A Compiler translates the kernels of one program.
type Compiler struct {
	program *source.Program
	shapes  typeutil.Map
	bodies  map[*ssa.Function]*body
	fillers map[*ssa.Global][]*ssa.Function
	starts  map[*ssa.Package]*start
	helpers map[*ssa.Function]*helper
}

// NewCompiler returns a compiler for the program.
func NewCompiler(p *source.Program) *Compiler {
	return &Compiler{program: p, fillers: map[*ssa.Global][]*ssa.Function{}, starts: map[*ssa.Package]*start{}, helpers: map[*ssa.Function]*helper{}}
}

// A world is what a kernel shares with the initialisers of the tables that it reads.
type world struct {
	*Compiler
	policy
	objects   int
	null      *object // what nil names
	refused   *object // what a refused value names, so that its uses raise no further complaint
	permanent map[permanentKey]*object
	tables    map[*ssa.Global]*table
	constants []*table               // whose first values the kernel depends on
	named     []*ssa.Global          // the variables that it has met, and that launches can reach
	whys      map[*ssa.Global]string // why each of those is live, or ""
	image     image
	lessons
	nowWanted []ssa.Instruction // more of those, that this attempt has found
	nowLinked []site
	functions []ast.Node
	reached   map[ast.Node]bool
	entries   map[ast.Node]token.Pos
	implied   source.Implied
}

// Lessons are what earlier attempts at a kernel have found.
type lessons struct {
	wanted map[ssa.Instruction]bool // the instructions whose formatted text it reads
	linked map[site]bool            // the kinds of value that nest without bound
}

// A translator emits one kernel, over as many rounds as that takes.
type translator struct {
	*world
	request      Request
	initialising *evaluation // set when the kernel computes a table
	arenas       map[string]*arena
	root         *context
	sharing      sharing
	crowded      bool // its trees of helpers may not fit the stack
	tired        bool // it has given up after many rounds, and other ways to translate it would take as long
	overflowed   bool // it has passed a limit on its size
	round
}

// A round is one attempt.
type round struct {
	b          *ir.Builder
	frame      *frame
	loop       *loop
	handler    *handler // the innermost
	calls      int
	again      bool
	live       map[*object]*life
	made       []*object // in order
	read       map[*cell]bool
	closed     map[*ir.Block]bool
	variables  map[*ir.Memory]bool
	tops       map[*arena]*ir.Memory
	clock      int             // counts the writes emitted
	written    map[*object]int // the clock at the last write, by alias class
	refusals   []Refusal
	identities identities
	spare      []*shape // the elements of the slices whose capacity a launch must compare
	poisonings []poisoning
	poisoned   map[*cell]bool
	owned      map[*ssa.Global]word // the variables of a whole program
	imageParam *ir.Memory
	unboxing   int    // how many interface values from the image are being read, one inside another
	comparing  int    // and how many linked ones are being compared
	abandoned  *frame // no more is emitted until this frame has been left
	float64s   map[*ssa.Function]token.Pos
}

// attempt translates a kernel afresh, until there is no more to learn.
func (c *Compiler) attempt(request Request, policy policy, sharing sharing) (Result, *translator) {
	known := lessons{map[ssa.Instruction]bool{}, map[site]bool{}}
	for {
		result, t := c.attemptWith(request, policy, sharing, known)
		before := len(known.wanted) + len(known.linked)
		for _, instr := range t.nowWanted {
			known.wanted[instr] = true
		}
		for _, kind := range t.nowLinked {
			known.linked[kind] = true
		}
		if len(known.wanted)+len(known.linked) == before {
			return result, t
		}
	}
}

func (c *Compiler) attemptWith(request Request, policy policy, sharing sharing, known lessons) (Result, *translator) {
	w := &world{Compiler: c, lessons: known, policy: policy, whys: map[*ssa.Global]string{}, permanent: map[permanentKey]*object{}, tables: map[*ssa.Global]*table{}, reached: map[ast.Node]bool{}, entries: map[ast.Node]token.Pos{}}
	w.image.followed, w.image.opened = map[*shape]bool{}, map[*shape]bool{}
	w.implied.Methods = map[string]bool{}
	w.null, w.refused = w.newObject("nil"), w.newObject("refused")
	w.null.permanent, w.refused.permanent = true, true
	t := &translator{world: w, request: request, root: &context{}, sharing: sharing}
	t.settle(request.Func, func() {
		args := t.parameters()
		if request.Program {
			t.startProgram()
		}
		t.inline(request.Func, nil, args, nil)
	})
	result := Result{Refusals: t.refusals, Functions: w.functions, Calls: w.entries, Implied: w.implied, named: w.named, identities: t.identities}
	if t.tired {
		result.named = nil // so that nothing is tried again with other variables pinned
	}
	if len(t.refusals) == 0 {
		result.Kernel = t.b.Kernel
		result.Uses, result.Variables = t.uses()
	}
	for _, pos := range t.float64s {
		result.Float64 = append(result.Float64, pos)
	}
	return result, t
}

// settle emits the body until no cell grows behind a reader's back.
func (t *translator) settle(fn *ssa.Function, body func()) {
	for n, work := 1, 0; ; n++ {
		r := t.request
		b := ir.NewElementKernel(r.Name, r.Rank)
		b.Kernel.Group, b.Kernel.FastMath = r.Group, r.FastMath
		t.round = round{
			b: b, frame: &frame{fn: fn, context: t.root, pos: fn.Pos(), library: true},
			live: map[*object]*life{}, read: map[*cell]bool{}, poisoned: map[*cell]bool{}, closed: map[*ir.Block]bool{},
			variables: map[*ir.Memory]bool{}, written: map[*object]int{}, float64s: map[*ssa.Function]token.Pos{},
		}
		body()
		if len(t.nowLinked) > 0 && t.initialising == nil {
			return // this attempt has been refused, and the next will do better
		}
		work += b.Kernel.NumValues()
		if t.again && (n == maxRounds || work > maxWork) {
			t.tired = true
			t.refuse("the kernel's pointers pass through too many variables to follow", "use indices in place of some of them")
		} else if t.again && t.abandoned == nil {
			continue
		}
		if len(t.refusals) == 0 {
			b.Return()
			finishScopes(b.Kernel, t.variables)
			t.refuseLivePoison()
		}
		return
	}
}

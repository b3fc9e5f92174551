package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// The Go specification leaves open whether "v.n + v.next()" reads v.n before or after the call.
// go/ssa reads first. Go's compiler, which the CPU device runs, first makes the calls of a statement
// or of an argument list, and then evaluates the rest. Kernels follow the compiler.

// Schedule returns the instructions of each of fn's blocks, in the order of Go's compiler.
func (p *Program) Schedule(fn *ssa.Function) [][]ssa.Instruction {
	blocks := make([][]ssa.Instruction, len(fn.Blocks))
	delayed := p.delayed(fn)
	waiting := map[ssa.Instruction][]ssa.Instruction{}
	for _, block := range fn.DomPreorder() {
		for _, instr := range block.Instrs {
			if call := delayed[instr]; call != nil {
				waiting[call] = append(waiting[call], instr)
			} else {
				blocks[block.Index] = append(append(blocks[block.Index], instr), waiting[instr]...)
			}
		}
	}
	return blocks
}

// delayed maps each load that must wait, and what uses it meanwhile, to the instruction that it waits for.
func (p *Program) delayed(fn *ssa.Function) map[ssa.Instruction]ssa.Instruction {
	file := p.FileAt(fn.Pos())
	if fn.Syntax() == nil || file == nil || file.Package.Library() {
		return nil
	}
	declared := fn
	for declared.Parent() != nil && declared.Synthetic == "range-over-func yield" {
		declared = declared.Parent()
	}
	o := &ordering{info: file.Package.Info, waitsFor: map[token.Pos]token.Pos{}}
	o.copied = copiedOperands(o.info, fn.Syntax(), declared.Signature.Results())
	o.statements(fn.Syntax())
	index, ends := map[ssa.Instruction]int{}, map[token.Pos]ssa.Instruction{}
	var loads []*ssa.UnOp
	for _, block := range fn.Blocks {
		for i, instr := range block.Instrs {
			index[instr] = i
			switch instr := instr.(type) {
			case *ssa.Call, *ssa.Phi:
				ends[instr.Pos()] = instr
			case *ssa.UnOp:
				if instr.Op == token.MUL {
					loads = append(loads, instr)
				}
			}
		}
	}
	delayed := map[ssa.Instruction]ssa.Instruction{}
	for _, load := range loads {
		end := ends[o.waitsFor[placeOf(load)]]
		if end == nil || !end.Pos().IsValid() {
			continue
		}
		for _, instr := range withUsers(load, func(instr ssa.Instruction) bool {
			if instr.Block() == end.Block() {
				return index[instr] < index[end]
			}
			return instr.Block().Dominates(end.Block())
		}) {
			delayed[instr] = end
		}
	}
	delayEntries(fn, o.info, delayed)
	return delayed
}

// placeOf returns where the source asks for a load. One that it only implies, of an embedded pointer
// or a receiver, has the place of its use. Others without a place, such as that of a range's element,
// may belong to an earlier statement than their use, and must stay there.
func placeOf(load *ssa.UnOp) token.Pos {
	users := *load.Referrers()
	if load.Pos().IsValid() || len(users) == 0 {
		return load.Pos()
	}
	switch load.X.(type) {
	case *ssa.FieldAddr:
		if receiver, ok := users[0].(*ssa.UnOp); ok && receiver.Op == token.MUL {
			return placeOf(receiver)
		}
		return users[0].Pos()
	case *ssa.IndexAddr, *ssa.SliceToArrayPointer:
		return token.NoPos
	}
	if call, ok := users[0].(*ssa.Call); ok && call.Call.Signature().Recv() != nil && !call.Call.IsInvoke() && call.Call.Args[0] == load {
		return call.Pos()
	}
	return token.NoPos
}

// withUsers returns the load and all that depends on it early, or nothing if some of that cannot move.
func withUsers(load ssa.Instruction, early func(ssa.Instruction) bool) (found []ssa.Instruction) {
	for work := []ssa.Instruction{load}; len(work) > 0; work = work[1:] {
		instr := work[0]
		if _, joins := instr.(*ssa.Phi); joins || !early(instr) || slices.Contains(found, instr) {
			continue
		}
		switch instr := instr.(type) {
		case *ssa.Call:
			return nil
		case ssa.Value:
			work = append(work, *instr.Referrers()...)
		case *ssa.Store: // into a literal, whose own loads wait too
		default:
			return nil
		}
		found = append(found, instr)
	}
	return found
}

// An ordering maps the place of each operand that stands before a call to the place of the last such call.
type ordering struct {
	info     *types.Info
	waitsFor map[token.Pos]token.Pos
	copied   map[ast.Expr]bool // on their way into interface values
}

func (o *ordering) statements(root ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt, *ast.ReturnStmt, *ast.ValueSpec:
			o.operands(n)
			return false
		case *ast.FuncLit:
			return n == root
		case ast.Expr:
			o.operands(&ast.ParenExpr{X: n})
			return false
		}
		return true
	})
}

// operands orders the parts of one statement or call, and returns the place of the last with an effect.
func (o *ordering) operands(whole ast.Node) (last token.Pos) {
	var places []token.Pos
	before := 0
	effect := func(pos token.Pos) {
		if pos.IsValid() {
			last, before = pos, len(places)
		}
	}
	ast.Inspect(whole, func(n ast.Node) bool {
		if end, ok := o.evaluatedFirst(n, whole); ok {
			effect(end)
			return false
		}
		switch n := n.(type) {
		case *ast.Ident, *ast.StarExpr:
			places = append(places, n.Pos())
		case *ast.IndexExpr:
			places = append(places, n.Lbrack)
		case *ast.CompositeLit:
			places = append(places, n.Lbrace)
		case *ast.CallExpr:
			places = append(places, n.Lparen)
		}
		return true
	})
	for _, pos := range places[:before] {
		o.waitsFor[pos] = last
	}
	return last
}

// evaluatedFirst reports whether the compiler computes n ahead of the rest of whole, and where its effects end.
func (o *ordering) evaluatedFirst(n, whole ast.Node) (end token.Pos, first bool) {
	e, ok := n.(ast.Expr)
	if !ok || n == whole {
		return token.NoPos, false
	}
	if o.info.Types[e].Value != nil {
		return token.NoPos, true
	}
	if o.copied[e] {
		delete(o.copied, e)
		return o.operands(&ast.ParenExpr{X: e}), true
	}
	switch e := e.(type) {
	case *ast.FuncLit:
		return token.NoPos, true
	case *ast.SliceExpr, *ast.TypeAssertExpr:
		return o.operands(e), true
	case *ast.BinaryExpr:
		if e.Op != token.LAND && e.Op != token.LOR {
			break
		}
		if x, y := o.operands(&ast.ParenExpr{X: e.X}), o.operands(&ast.ParenExpr{X: e.Y}); x.IsValid() || y.IsValid() {
			end = e.OpPos
		}
		return end, true
	case *ast.CallExpr:
		if !o.info.Types[e.Fun].IsType() {
			end = o.operands(e)
			if name, _ := ast.Unparen(e.Fun).(*ast.Ident); !o.info.Types[e.Fun].IsBuiltin() || name != nil && name.Name == "copy" {
				end = e.Lparen
			}
			return end, true
		}
		// The compiler sees through I(v).m(), by a type assertion.
		if types.IsInterface(o.info.TypeOf(e)) && e == receiverOf(whole) {
			return o.operands(e), true
		}
	}
	return token.NoPos, false
}

func receiverOf(n ast.Node) ast.Expr {
	if call, ok := n.(*ast.CallExpr); ok {
		if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			return ast.Unparen(method.X)
		}
	}
	return nil
}

package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// locate makes instr the current instruction. One without a place keeps the last that had one.
func (t *translator) locate(instr ssa.Instruction) {
	f := t.frame
	f.instr, f.serial = instr, 0
	pos := placeOf(instr, 3)
	switch instr := instr.(type) {
	case *ssa.Phi:
		pos = token.NoPos // a phi has the place of its variable's declaration
	case *ssa.MakeClosure:
		if fn := instr.Fn.(*ssa.Function); fn.Parent() != nil {
			pos = fn.Pos()
		}
	case *ssa.If:
		if cond, ok := instr.Cond.(ssa.Instruction); ok && cond.Block() == instr.Block() {
			pos = cond.Pos()
		}
	}
	if pos.IsValid() && (pos != f.pos || t.b.Pos == nil) {
		f.pos = pos
		if !f.library {
			t.b.Pos = t.placeIn(f, pos)
		}
	}
}

// placeIn returns a place in the user's code as Go's own panics name it, //line comments included.
func (t *translator) placeIn(f *frame, pos token.Pos) *ir.Pos {
	at := t.program.Fset.Position(pos)
	return &ir.Pos{File: f.folder + "/" + filepath.Base(at.Filename), Line: at.Line, Col: at.Column, Func: functionName(f.fn), Caller: f.callPos}
}

// placeOf gives an implicit operation, such as a dereference for a method call, the place of its use.
func placeOf(instr ssa.Instruction, steps int) token.Pos {
	v, ok := instr.(ssa.Value)
	if instr.Pos().IsValid() || !ok || steps == 0 || len(*v.Referrers()) == 0 {
		return instr.Pos()
	}
	user := (*v.Referrers())[0]
	if _, joins := user.(*ssa.Phi); joins || user.Block() != instr.Block() {
		return token.NoPos
	}
	return placeOf(user, steps-1)
}

func (t *translator) instruction(instr ssa.Instruction) {
	t.locate(instr)
	if t.b.Kernel.NumValues() > maxValues {
		t.tooLarge()
	}
	if v, ok := instr.(ssa.Value); ok {
		t.define(v, t.compute(v))
		t.noteFloat64(v)
		return
	}
	switch instr := instr.(type) {
	case *ssa.Store:
		if isHeaderData(instr.Addr) {
			t.storeHeaderData(t.word(instr.Addr), t.word(instr.Val))
		} else if instr != t.frame.selfCopy {
			v := t.value(instr.Val)
			t.store(t.notNil(t.word(instr.Addr)), t.elemOf(instr.Addr.Type()), v)
		}
	case *ssa.Return:
		results := make([]value, len(instr.Results))
		for i, result := range instr.Results {
			results[i] = t.value(result)
		}
		t.give(t.frame.result, tuple(results...))
	case *ssa.Panic:
		t.panic(instr)
	case *ssa.Defer:
		t.deferCall(instr)
	case *ssa.RunDefers:
		t.runDefers(func(call func()) { call() })
	case *ssa.Go:
		t.refuse("a kernel cannot start a goroutine", "call the function, or launch more indices")
	case *ssa.Send:
		t.refuseChannel(instr.Chan)
	case *ssa.MapUpdate:
		t.mapUpdate(instr)
	}
}

func (t *translator) compute(v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Alloc:
		return t.alloc(v)
	case *ssa.Phi:
		return t.phi(v)
	case *ssa.Call:
		return t.call(v)
	case *ssa.BinOp:
		return t.binary(v)
	case *ssa.UnOp:
		return t.unary(v)
	case *ssa.Convert:
		return t.conversion(v)
	case *ssa.ChangeType:
		return t.changeType(v)
	case *ssa.ChangeInterface:
		return t.value(v.X)
	case *ssa.MakeInterface:
		return t.box(v.X.Type(), t.value(v.X))
	case *ssa.TypeAssert:
		return t.typeAssert(v)
	case *ssa.MakeClosure:
		return t.closure(v)
	case *ssa.Extract:
		return t.value(v.Tuple).parts[v.Index]
	case *ssa.Field:
		if v.Field == 0 && isHeader(v.X.Type()) {
			return t.toAddress(t.wordsOf(t.value(v.X), t.shape(v.X.Type()))[0])
		}
		return t.fieldOf(t.value(v.X), t.shape(v.X.Type()).fields[v.Field])
	case *ssa.FieldAddr:
		if isHeaderData(v) {
			return t.headerData(v)
		}
		return single(t.field(t.notNil(t.word(v.X)), t.elemOf(v.X.Type()).fields[v.Field]))
	case *ssa.IndexAddr:
		return single(t.indexAddress(v))
	case *ssa.Index:
		return t.index(v)
	case *ssa.Slice:
		return t.slice(v)
	case *ssa.SliceToArrayPointer:
		return t.sliceToArray(v)
	case *ssa.MakeSlice:
		return t.makeSlice(v)
	case *ssa.Range:
		return single(t.newVariable(intType, "position"))
	case *ssa.Next:
		if v.IsString {
			return t.nextRune(v.Iter.(*ssa.Range))
		}
		if t.initialising != nil {
			t.initialising.ranged = true
		}
		return t.onMap(v.Iter.(*ssa.Range).X, "Next", t.value(v.Iter))
	case *ssa.Lookup:
		return t.mapLookup(v)
	case *ssa.MakeMap:
		return t.makeMap(v.Type())
	case *ssa.MakeChan:
		t.refuseChannel(nil)
	case *ssa.Select:
		var channel ssa.Value
		if len(v.States) > 0 {
			channel = v.States[0].Chan
		}
		t.refuseChannel(channel)
	default:
		t.refuse(fmt.Sprintf("Kiln cannot compile this operation (%s)", v), "")
	}
	return t.poison(v.Type())
}

func (t *translator) noteFloat64(v ssa.Value) {
	switch v.(type) {
	case *ssa.BinOp, *ssa.Call:
		f := t.frame
		if _, seen := t.float64s[f.fn]; !seen && !f.library && types.Identical(v.Type().Underlying(), types.Typ[types.Float64]) {
			t.float64s[f.fn] = f.pos
		}
	}
}

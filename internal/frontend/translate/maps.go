package translate

import (
	"go/constant"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A map is a pointer to an instance of the support package's type Map, and its operations are that type's methods.

func (t *translator) mapStruct(typ types.Type) types.Type {
	m := typ.Underlying().(*types.Map)
	instance, _ := types.Instantiate(nil, t.supportType("Map"), []types.Type{m.Key(), m.Elem()}, false) // only validation can fail
	return instance
}

func (t *translator) makeMap(typ types.Type) value {
	ref := t.newVariable(t.mapStruct(typ), "map")
	for _, obj := range t.objectsOf(ref) {
		obj.isMap = true
	}
	return single(ref)
}

// onMap calls a method of a map.
func (t *translator) onMap(m ssa.Value, method string, args ...value) value {
	return t.mapMethod(m.Type(), t.word(m), method, args...)
}

func (t *translator) mapMethod(typ types.Type, ref word, method string, args ...value) value {
	fn := t.program.SSA.LookupMethod(types.NewPointer(t.mapStruct(typ)), t.program.Support.Pkg, method)
	return t.inline(fn, nil, slices.Concat([]value{single(ref)}, args), nil)
}

func (t *translator) mapLookup(v *ssa.Lookup) value {
	found := t.onMap(v.X, "Get", t.value(v.Index))
	if v.CommaOk {
		return found
	}
	return found.parts[0]
}

func (t *translator) mapUpdate(u *ssa.MapUpdate) {
	t.check(t.op(ir.OpNot, t.isNil(t.word(u.Map))), nilMapMessage)
	t.onMap(u.Map, "Set", t.value(u.Key), t.value(u.Value))
}

// minLoopedEntries is the length from which a map literal's constants go in a table, and are added by a loop.
const minLoopedEntries = 4

// constantUpdates returns the first instructions, as far as they give constant keys of one map constant values.
func constantUpdates(code []ssa.Instruction) (updates []*ssa.MapUpdate) {
	for _, instr := range code {
		u, ok := instr.(*ssa.MapUpdate)
		if !ok || !isPlainConstant(u.Key) || !isPlainConstant(u.Value) {
			break
		}
		if _, made := u.Map.(*ssa.MakeMap); !made || len(updates) > 0 && (u.Map != updates[0].Map || u.Block() != updates[0].Block()) {
			break
		}
		updates = append(updates, u)
	}
	return updates
}

func isPlainConstant(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && (c.Value == nil || hasInfo(c.Type(), types.IsConstType))
}

func (t *translator) updateInLoop(updates []*ssa.MapUpdate) {
	first := updates[0]
	t.locate(first)
	var keys, values []*ssa.Const
	for _, u := range updates {
		keys, values = append(keys, u.Key.(*ssa.Const)), append(values, u.Value.(*ssa.Const))
	}
	keyAt, valueAt := t.column(keys), t.column(values)
	t.repeat(t.int(int64(len(updates))), func(i *ir.Value) { t.onMap(first.Map, "Set", keyAt(i), valueAt(i)) })
}

// column puts constants of one type in a table, and returns what reads one.
func (t *translator) column(constants []*ssa.Const) func(i *ir.Value) value {
	s := t.shape(constants[0].Type())
	if !hasInfo(s.typ, types.IsConstType) {
		return func(*ir.Value) value { return t.zero(s) }
	}
	stored := s
	if isString(s.typ) {
		stored = t.structOf([]types.Type{intType, intType}) // where it starts in the text, and its length
	}
	var text []byte
	table := &object{data: make([]byte, stored.size*int64(len(constants)))}
	for i, c := range constants {
		at := spot{object: table, offset: int64(i) * stored.size}
		if !isString(s.typ) {
			(&filler{translator: t}).constant(at, s, c.Value)
		} else if c.Value != nil {
			at.put(0, 8, uint64(len(text)))
			at.put(8, 8, uint64(len(constant.StringVal(c.Value))))
			text = append(text, constant.StringVal(c.Value)...)
		}
	}
	rows := t.permanentObject(permanentKey{space: ir.Constant, text: string(table.data), shape: stored}, func(obj *object) {
		obj.holdText(string(table.data))
		obj.elem = stored.element()
	})
	return func(i *ir.Value) value {
		row := t.loadWords(t.element(t.pointTo(rows), i, stored), stored)
		if isString(s.typ) {
			all := t.bytesOf(t.text(string(text)))
			row[0] = t.element(all.start, row[0].v, all.elem)
		}
		return value{words: row}
	}
}

// hash returns a number that is the same for equal values, as package variables computes it on the host.
func (t *translator) hash(s *shape, v value) *ir.Value {
	sum := t.b.Int(ir.U64, 0)
	for _, i := range s.hashed() {
		words := t.wordsOf(v, s)[i:]
		part := words[0].v
		if s.leaves()[i].text {
			part = t.callSupport("HashString", value{words: words[:2]}).words[0].v
		}
		part = t.convert(ir.U64, t.convert(part.Type.Unsigned(), part))
		sum = t.op(ir.OpAdd, t.op(ir.OpMul, sum, t.b.Int(ir.U64, variables.HashFactor)), part)
	}
	return sum
}

// hashed returns the numbers of a key's words that are integers, or that start strings. Parts that would take work to get right count for nothing.
func (s *shape) hashed() (words []int) {
	add := func(part *shape, first int) {
		for _, i := range part.hashed() {
			words = append(words, first+i)
		}
	}
	switch {
	case s.big() || s.words == 0:
		return nil
	case s.scalar.IsInt() || isString(s.typ):
		return []int{0}
	}
	for i := range s.count {
		add(s.elem, int(i*s.elem.words))
	}
	for _, f := range s.fields {
		if f.name != "_" {
			add(f.shape, f.word)
		}
	}
	return words
}

// describeMap tells a launch how to make a table of a live map.
func (l *layout) describeMap(typ types.Type) *variables.MapLayout {
	entry := l.t.elemOf(l.t.shape(l.t.mapStruct(typ)).field("entries").typ)
	slot := func(f field) variables.Slot {
		return variables.Slot{Offset: f.packedOffset, Size: f.packedSize, Align: source.Sizes.Alignof(f.typ)}
	}
	key := entry.field("key")
	m := &variables.MapLayout{Key: slot(key), Value: slot(entry.field("value")), Links: entry.field("first").packedOffset, EntrySize: entry.packedSize}
	for _, i := range key.hashed() {
		part, leaf := types.Type(stringType), key.leaves()[i]
		if !leaf.text {
			part = types.NewArray(types.Typ[types.Byte], int64(leaf.typ.Size()))
		}
		m.Hashed = append(m.Hashed, variables.Field{Type: l.number(l.t.shape(part)), HostOffset: leaf.packedOffset})
	}
	return m
}

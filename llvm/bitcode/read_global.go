package bitcode

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

const maxAddrSpace = 1<<24 - 1

func (r *reader) moduleRecord() {
	switch r.Code {
	case moduleVersion:
		r.version = r.next()
		if r.version != 1 && r.version != 2 {
			r.fail("modules of version %d are not supported", r.version)
		}
	case moduleHash:
		r.hash = append(r.hash[:0], r.Ops...)
	case moduleTriple:
		r.m.Triple = r.rest()
	case moduleDataLayout:
		var err error
		r.m.DataLayout = r.rest()
		r.layout, err = llvm.ParseLayout(r.m.DataLayout)
		r.check(err)
	case moduleAsm:
		r.m.Asm = r.rest()
		if r.m.Asm != "" && !strings.HasSuffix(r.m.Asm, "\n") {
			r.m.Asm += "\n"
		}
	case moduleSourceName:
		r.m.SourceFilename = r.rest()
	case moduleSection:
		r.sections = append(r.sections, r.rest())
	case moduleGC:
		r.gcs = append(r.gcs, r.rest())
	case moduleComdat:
		r.comdat()
	case moduleVariable:
		r.addGlobal(r.variable())
	case moduleFunction:
		r.addGlobal(r.function())
	case moduleAlias, moduleOldAlias, moduleIFunc:
		r.addGlobal(r.alias())
	}
}

// symbol reads the place of a name in the string table, which modules before version 2 lack.
func (r *reader) symbol() string {
	if r.version < 2 {
		return ""
	}
	offset, size, limit := r.optional(), r.optional(), uint64(len(r.strtab))
	if offset > limit || size > limit-offset {
		r.fail("a name lies outside the string table")
	}
	r.in.Spend(size / 16)
	return r.checkName(r.strtab[offset : offset+size])
}

func (r *reader) comdat() {
	c := &llvm.Comdat{Name: r.symbol()}
	c.Selection = max(upTo(r, llvm.SelectSameSize+1), 1) - 1
	if r.version < 2 {
		c.Name = r.checkName(r.text(r.next()))
	}
	r.m.Comdats = append(r.m.Comdats, c)
}

func (r *reader) addGlobal(v llvm.GlobalValue) {
	g := v.Base()
	if g.Linkage.IsLocal() {
		g.Visibility = llvm.DefaultVisibility
	}
	g.DSOLocal = g.DSOLocal || g.ImpliesDSOLocal()
	r.values = append(r.values, v)
}

func (r *reader) linkage() llvm.Linkage { return item(r, "linkage", linkages, r.next()) }

func (r *reader) optionalRef(slot *llvm.Value) {
	if id := r.optional(); id > 0 {
		r.globalRefs = append(r.globalRefs, globalRef{slot, id - 1})
	}
}

func (r *reader) pointerTo(t *llvm.Type, space uint64) *llvm.Type {
	r.check(llvm.Pointer(t, int(min(space, maxAddrSpace+1))).Check())
	return r.m.PointerTo(t, int(space))
}

// pointee returns what a typed pointer points to, for records too old to state it.
func (r *reader) pointee(t *llvm.Type) *llvm.Type {
	t = t.Scalar()
	if !t.IsPointer() || t.Elem == nil {
		r.fail("expected a typed pointer, not '%v'", t)
	}
	return t.Elem
}

func (r *reader) variable() *llvm.Variable {
	v := &llvm.Variable{Global: llvm.Global{Name: r.symbol(), ValueType: r.typ()}}
	marks := r.next()
	space := marks >> 2
	v.Constant = marks&1 != 0
	if marks&2 == 0 {
		space, v.ValueType = uint64(v.ValueType.AddrSpace), r.pointee(v.ValueType)
	}
	v.Typ = r.pointerTo(v.ValueType, space)
	r.optionalRef(&v.Init)
	v.Linkage, v.Align, v.Section = r.linkage(), r.alignment(r.next()), optionalItem(r, "section", r.sections)
	v.Visibility, v.ThreadLocal, v.UnnamedAddr = upTo(r, llvm.Protected), upTo(r, llvm.LocalExec), upTo(r, llvm.LocalUnnamedAddr)
	v.ExternallyInitialized, v.DLLStorage, v.Comdat = r.flag(), upTo(r, llvm.DLLExport), optionalItem(r, "comdat", r.m.Comdats)
	v.Attrs, v.DSOLocal, v.Partition = optionalItem(r, "attribute list", r.attrLists).Func, r.flag(), r.symbol()
	sanitizers := r.optional()
	for i, word := range schema.Sanitizers {
		if sanitizers&(1<<i) != 0 {
			v.Sanitizers = append(v.Sanitizers, word)
		}
	}
	v.CodeModel = item(r, "code model", schema.CodeModels, r.optional())
	r.m.Variables = append(r.m.Variables, v)
	return v
}

func (r *reader) function() *llvm.Function {
	f := &llvm.Function{Global: llvm.Global{Name: r.symbol()}}
	sig := r.typ()
	if sig.IsPointer() {
		sig = r.pointee(sig)
	}
	if sig.Kind != llvm.FuncKind {
		r.fail("a function has the type '%v'", sig)
	}
	f.CallConv = upTo(r, llvm.CallConv(schema.CallConvs.Max))
	if !r.flag() {
		r.bodies = append(r.bodies, f)
	}
	f.Linkage, f.Attrs, f.Align = r.linkage(), optionalItem(r, "attribute list", r.attrLists), r.alignment(r.next())
	f.Section, f.Visibility, f.GC = optionalItem(r, "section", r.sections), upTo(r, llvm.Protected), optionalItem(r, "collector", r.gcs)
	f.UnnamedAddr = upTo(r, llvm.LocalUnnamedAddr)
	r.optionalRef(&f.Prologue)
	f.DLLStorage, f.Comdat = upTo(r, llvm.DLLExport), optionalItem(r, "comdat", r.m.Comdats)
	r.optionalRef(&f.Prefix)
	r.optionalRef(&f.Personality)
	f.DSOLocal = r.flag()
	space := uint64(r.layout.ProgramSpace)
	if r.more() {
		space = r.next()
	}
	f.Typ, f.Partition = r.pointerTo(sig, space), r.symbol()
	r.in.Spend(uint64(len(sig.Fields)))
	f.SetSignature(sig)
	r.completeTypeAttrs(&f.Attrs, len(f.Params), func(i int) *llvm.Type { return sig.Fields[i] })
	r.m.Functions = append(r.m.Functions, f)
	return f
}

func (r *reader) alias() *llvm.Alias {
	a := &llvm.Alias{Global: llvm.Global{Name: r.symbol(), ValueType: r.typ()}, IFunc: r.Code == moduleIFunc}
	if r.Code == moduleOldAlias {
		a.Typ, a.ValueType = a.ValueType, r.pointee(a.ValueType)
	} else {
		a.Typ = r.pointerTo(a.ValueType, r.next())
	}
	r.globalRefs = append(r.globalRefs, globalRef{&a.Target, r.next()})
	a.Linkage, a.Visibility = r.linkage(), upTo(r, llvm.Protected)
	if !a.IFunc {
		a.DLLStorage, a.ThreadLocal, a.UnnamedAddr = upTo(r, llvm.DLLExport), upTo(r, llvm.LocalExec), upTo(r, llvm.LocalUnnamedAddr)
	}
	a.DSOLocal, a.Partition = r.flag(), r.symbol()
	r.m.Aliases = append(r.m.Aliases, a)
	return a
}

// slotAttrs are the attributes of a function, of its result or of one parameter.
type slotAttrs struct {
	slot uint64
	set  llvm.AttrSet
}

func (r *reader) attrGroup() {
	id, group := r.next(), slotAttrs{slot: r.next()}
	for r.more() {
		group.set = append(group.set, r.attr())
	}
	r.attrGroups[id] = group
}

func (r *reader) cString() string {
	s := r.text(uint64(slices.Index(r.Ops, 0)))
	r.next()
	return s
}

var attrArgs = map[uint64]schema.AttrArg{attrInt: schema.IntArg, attrType: schema.TypeArg, attrNoType: schema.TypeArg,
	attrRange: schema.RangeArg, attrRangeList: schema.RangeListArg}

func (r *reader) attr() llvm.Attr {
	form := r.next()
	switch form {
	case attrKey:
		return llvm.StringAttr(r.cString(), "")
	case attrKeyValue:
		return llvm.StringAttr(r.cString(), r.cString())
	}
	code := r.next()
	known := schema.AttrsByCode[code]
	if known == nil {
		r.fail("unknown attribute %d, perhaps from a release after LLVM 22", code)
	}
	a := llvm.Attr{Name: known.Name}
	switch {
	case form == attrKeyword && a.Name == "uwtable":
		a.Int = 2
	case form == attrKeyword && known.Arg != schema.IntArg && known.Arg <= schema.TypeArg:
	case attrArgs[form] != known.Arg || known.Arg == schema.NoArg:
		r.fail("the attribute %s has the wrong kind of argument", a.Name)
	case form == attrInt:
		a.Int = r.next()
		if a.Name == "memory" {
			a.Int = r.memoryEffects(a.Int)
		}
	case form == attrType:
		a.Type = r.typ()
	case form == attrRange:
		a.Ranges = r.ranges(1)
	case form == attrRangeList:
		a.Ranges = r.ranges(r.next())
	}
	return a
}

// memoryEffects gives the locations that older releases lack the effects of "other" memory.
func (r *reader) memoryEffects(bits uint64) uint64 {
	const errno, other, target0, target1 = 4, 6, 8, 10
	switch version := bits >> 56; {
	case version == 0:
		usual := bits >> errno & 3
		return bits&15 | usual<<errno | usual<<other | usual<<target0 | usual<<target1
	case r.release == 21:
		usual := bits >> other & 3
		return bits&255 | usual<<target0 | usual<<target1
	}
	return bits & 0xfff
}

// ranges reads a width and the bounds of n ranges.
func (r *reader) ranges(n uint64) (bounds []*llvm.IntConst) {
	t := llvm.Int(upTo(r, int(llvm.MaxIntBits)))
	r.check(t.Check())
	for range n {
		if t.Bits <= 64 {
			bounds = append(bounds, llvm.ConstInt(t, bitstream.DecodeSigned(r.next())), llvm.ConstInt(t, bitstream.DecodeSigned(r.next())))
		} else {
			words := r.next()
			bounds = append(bounds, r.wideInt(t, r.take(words&0xffffffff)), r.wideInt(t, r.take(words>>32)))
		}
	}
	return bounds
}

func (r *reader) attrList() {
	if r.Code != attrList {
		r.fail("attributes from before LLVM 3.3 are not supported")
	}
	var list llvm.Attrs
	for _, id := range r.Ops {
		group, place := r.attrGroups[id], &list.Func
		if group.slot == 0 {
			place = &list.Result
		} else if group.slot != functionSlot {
			missing := group.slot - min(group.slot, uint64(len(list.Params)))
			r.in.Spend(missing)
			list.Params = append(list.Params, make([]llvm.AttrSet, missing)...)
			place = &list.Params[group.slot-1]
		}
		if *place == nil {
			*place = group.set
		} else {
			r.in.Spend(uint64(len(*place) + len(group.set)))
			*place = place.With(group.set...)
		}
	}
	r.attrLists = append(r.attrLists, list)
}

// completeTypeAttrs gives byval and its kin the type that bitcode before LLVM 12 leaves out.
func (r *reader) completeTypeAttrs(attrs *llvm.Attrs, params int, paramType func(int) *llvm.Type) {
	for i, set := range attrs.Params[:min(params, len(attrs.Params))] {
		r.in.Spend(uint64(len(set)) / 8)
		for _, a := range set {
			if a.Type == nil && !a.Quoted && (a.Name == "byval" || a.Name == "sret" || a.Name == "inalloca") {
				r.in.Spend(uint64(len(set) + len(attrs.Params)))
				a.Type = r.pointee(paramType(i))
				attrs.SetParam(i, attrs.Params[i].With(a))
			}
		}
	}
}

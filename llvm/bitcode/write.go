package bitcode

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/schema"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// Write returns m as bare bitcode in the format of LLVM 14, with typed pointers. The same module
// always gives the same bytes. What that format cannot hold is an error that names its place.
// Debug records are written as calls to llvm.dbg intrinsics, and use-list orders, which have no
// meaning for the program, are left out.
func Write(m *llvm.Module) (data []byte, err error) {
	w := &writer{m: m, typeIDs: map[*llvm.Type]uint64{}, valueIDs: map[llvm.Value]uint64{}, debugFuncs: map[llvm.Opcode]*llvm.Function{}}
	defer func() {
		if r := recover(); r != nil {
			refusal, ok := r.(writeError)
			if !ok {
				panic(r)
			}
			data, err = nil, refusal.error
		}
	}()
	return w.file(), nil
}

type writeError struct{ error }

// A table numbers things from 0 in the order that they are first asked for.
type table[K comparable] struct {
	ids  map[K]uint64
	keys []K
}

func (t *table[K]) id(key K) uint64 {
	id, ok := t.ids[key]
	if !ok {
		if t.ids == nil {
			t.ids = map[K]uint64{}
		}
		id = uint64(len(t.keys))
		t.ids[key], t.keys = id, append(t.keys, key)
	}
	return id
}

type writer struct {
	m      *llvm.Module
	layout *llvm.Layout
	global llvm.GlobalValue // being written, for messages
	pos    llvm.Pos

	globals    []llvm.GlobalValue
	debugFuncs map[llvm.Opcode]*llvm.Function
	types      []*llvm.Type
	typeIDs    map[*llvm.Type]uint64
	typeDepth  int
	valueIDs   map[llvm.Value]uint64 // of globals, and of constants once seen
	strtab     []byte

	// Records are kept packed, which makes equal ones the same key.
	constants, attrGroups, attrLists table[string]
	sections, gcs, tags, scopes      table[string]
	kinds                            table[string]
	comdats                          table[*llvm.Comdat]
	metadataTables
	blockIDs map[*llvm.Function]map[*llvm.Block]uint64
}

func (w *writer) fail(format string, args ...any) {
	var place []string
	if s := w.m.Source.Place(w.pos); s != "" {
		place = append(place, s)
	}
	if line, _, _ := w.m.Source.Locate(w.pos); line == 0 && w.global != nil {
		place = append(place, "in @"+spell.Safe(w.global.Base().Name))
	}
	panic(writeError{fmt.Errorf("%s", strings.Join(append(place, fmt.Sprintf(format, args...)), ": "))})
}

func (w *writer) tooNew(format string, args ...any) {
	w.fail("LLVM 14 bitcode with typed pointers cannot hold "+format, args...)
}

func (w *writer) at(g llvm.GlobalValue) { w.global, w.pos = g, g.Base().Pos }

func chars(ops []uint64, s string) []uint64 {
	for i := range len(s) {
		ops = append(ops, uint64(s[i]))
	}
	return ops
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// alignCode is 0 for no alignment, and otherwise one more than its logarithm.
func alignCode(align uint64) uint64 { return uint64(bits.Len64(align)) }

const moduleWidth = 3

func (w *writer) file() []byte {
	w.enumerate()
	// The tables come first in the file, but are complete only when the rest has been encoded.
	globals, metadata, bodies := bitstream.NewWriter(moduleWidth), bitstream.NewWriter(moduleWidth), bitstream.NewWriter(moduleWidth)
	w.writeGlobals(globals)
	w.writeConstants(globals)
	w.writeMetadata(metadata)
	for _, f := range w.m.Functions {
		if !f.IsDeclaration() {
			w.writeBody(bodies, f)
		}
	}

	out := bitstream.NewWriter(2)
	for _, c := range chars(nil, magic) {
		out.Fixed(c, 8)
	}
	out.Enter(blockIdentification, 5)
	out.Record(identProducer, chars(nil, "LLVM14.0.0")...)
	out.Record(identEpoch, 0)
	out.End()
	out.Enter(blockModule, moduleWidth)
	out.Record(moduleVersion, 2)
	w.writeTypes(out)
	writeRecords(out, blockAttrGroups, w.attrGroups.keys, func(i int, ops []uint64) { out.Record(attrGroup, slices.Insert(ops, 0, uint64(i+1))...) })
	writeRecords(out, blockAttrLists, w.attrLists.keys, func(_ int, ops []uint64) { out.Record(attrList, ops...) })
	out.Splice(globals)
	w.writeKinds(out)
	out.Splice(metadata)
	writeNames(out, blockBundleTags, w.tags.keys)
	writeNames(out, blockSyncScopes, w.scopes.keys)
	out.Splice(bodies)
	w.writeSummary(out)
	out.End()
	out.Enter(blockStrings, 3)
	out.Blob(onlyRecord, w.strtab)
	out.End()
	return out.Bytes()
}

func writeRecords(out *bitstream.Writer, block uint64, packed []string, write func(int, []uint64)) {
	if len(packed) == 0 {
		return
	}
	out.Enter(block, 3)
	for i, record := range packed {
		write(i, unpack(record))
	}
	out.End()
}

func writeNames(out *bitstream.Writer, block uint64, names []string) {
	out.Enter(block, 3)
	for _, name := range names {
		out.Record(onlyRecord, chars(nil, name)...)
	}
	out.End()
}

// enumerate numbers the globals, constants and metadata, on which all other numbers depend.
func (w *writer) enumerate() {
	var err error
	w.layout, err = llvm.ParseLayout(w.m.DataLayout)
	if err != nil {
		w.fail("%v", err)
	}
	for _, tag := range []string{"deopt", "funclet", "gc-transition", "cfguardtarget", "preallocated", "gc-live", "clang.arc.attachedcall"} {
		w.tags.id(tag)
	}
	w.scopes.id("singlethread")
	w.scopes.id("")
	w.blockIDs = map[*llvm.Function]map[*llvm.Block]uint64{}
	w.globals = append(w.m.Globals(), w.declareDebugFuncs()...)
	for i, g := range w.globals {
		w.valueIDs[g] = uint64(i)
	}
	for _, g := range w.globals {
		w.at(g)
		w.typeID(g.Type())
		for _, slot := range llvm.GlobalOperands(g) {
			w.constantID(*slot)
		}
		w.enumerateAttachments(g.Base().Metadata)
		if f, ok := g.(*llvm.Function); ok {
			w.enumerateBody(f)
		}
	}
	w.global = nil
	for _, list := range w.m.NamedMetadata {
		for _, n := range list.Nodes {
			w.pos = list.Pos
			w.enumerateNode(n)
		}
	}
}

func (w *writer) declareDebugFuncs() (added []llvm.GlobalValue) {
	var scratch llvm.Module
	for _, f := range w.m.Functions {
		for in := range f.Instrs() {
			if !in.Op.IsDebugRecord() || w.debugFuncs[in.Op] != nil {
				continue
			}
			w.global, w.pos = f, in.Pos
			if in.Op == llvm.OpDbgAssign || in.Op == llvm.OpDbgDeclareValue {
				w.tooNew("%v", in.Op)
			}
			name := "llvm.dbg." + strings.TrimPrefix(in.Op.String(), "#dbg_")
			w.debugFuncs[in.Op] = w.m.Function(name)
			if w.debugFuncs[in.Op] == nil {
				w.debugFuncs[in.Op] = scratch.NewFunction(name, llvm.Func(llvm.Void, slices.Repeat([]*llvm.Type{llvm.Metadata}, len(in.Args))...))
				added = append(added, w.debugFuncs[in.Op])
			}
		}
	}
	return added
}

// symbol puts a name in the string table, and returns its offset and length.
func (w *writer) symbol(name string) []uint64 {
	w.strtab = append(w.strtab, name...)
	return []uint64{uint64(len(w.strtab) - len(name)), uint64(len(name))}
}

// optionalName writes a name the first time it is used, and returns its number from 1, or 0.
func optionalName(out *bitstream.Writer, code uint64, names *table[string], name string) uint64 {
	if name == "" {
		return 0
	}
	if _, known := names.ids[name]; !known {
		out.Record(code, chars(nil, name)...)
	}
	return names.id(name) + 1
}

func (w *writer) optionalConstant(v llvm.Value) uint64 {
	if v == nil {
		return 0
	}
	return w.constantID(v) + 1
}

func (w *writer) writeGlobals(out *bitstream.Writer) {
	for code, text := range []string{moduleTriple: w.m.Triple, moduleDataLayout: w.m.DataLayout, moduleAsm: w.m.Asm, moduleSourceName: w.sourceName()} {
		if text != "" {
			out.Record(uint64(code), chars(nil, text)...)
		}
	}
	for _, c := range w.m.AllComdats() {
		w.comdats.id(c)
		out.Record(moduleComdat, append(w.symbol(c.Name), uint64(c.Selection)+1)...)
	}
	for _, g := range w.globals {
		w.at(g)
		head := append(w.symbol(g.Base().Name), w.typeID(g.Base().ValueType))
		code, ops := w.globalRecord(out, g)
		out.Record(code, slices.Concat(head, ops, w.symbol(g.Base().Partition))...)
	}
}

func (w *writer) globalRecord(out *bitstream.Writer, global llvm.GlobalValue) (code uint64, ops []uint64) {
	g := global.Base()
	linkage, visibility, dll := linkageCodes[g.Linkage], uint64(g.Visibility), uint64(g.DLLStorage)
	tls, unnamed, local, space := uint64(g.ThreadLocal), uint64(g.UnnamedAddr), bit(g.DSOLocal), uint64(g.Typ.AddrSpace)
	section, comdat := optionalName(out, moduleSection, &w.sections, g.Section), uint64(0)
	if g.Comdat != nil {
		comdat = w.comdats.id(g.Comdat) + 1
	}
	switch v := global.(type) {
	case *llvm.Variable:
		if v.CodeModel != "" || len(v.Sanitizers) > 0 {
			w.tooNew("a variable's code model or sanitizer keywords")
		}
		const hasValueType = 2
		return moduleVariable, []uint64{space<<2 | hasValueType | bit(v.Constant), w.optionalConstant(v.Init), linkage, alignCode(g.Align),
			section, visibility, tls, unnamed, bit(v.ExternallyInitialized), dll, comdat, w.attrListID(&llvm.Attrs{Func: v.Attrs}), local}
	case *llvm.Function:
		return moduleFunction, []uint64{uint64(v.CallConv), bit(v.IsDeclaration()), linkage, w.attrListID(&v.Attrs), alignCode(g.Align),
			section, visibility, optionalName(out, moduleGC, &w.gcs, v.GC), unnamed, w.optionalConstant(v.Prologue), dll, comdat,
			w.optionalConstant(v.Prefix), w.optionalConstant(v.Personality), local, space}
	}
	a := global.(*llvm.Alias)
	if len(a.Metadata) > 0 {
		w.tooNew("metadata on an alias or ifunc")
	}
	if a.IFunc {
		return moduleIFunc, []uint64{space, w.constantID(a.Target), linkage, visibility, local}
	}
	return moduleAlias, []uint64{space, w.constantID(a.Target), linkage, visibility, dll, tls, unnamed, local}
}

// attrListID returns the number of a list of attributes, from 1, or 0 if it is empty.
func (w *writer) attrListID(attrs *llvm.Attrs) uint64 {
	var groups []uint64
	add := func(slot uint64, set llvm.AttrSet) {
		if len(set) == 0 {
			return
		}
		ops := []uint64{slot}
		for _, a := range set {
			ops = w.attr(ops, a)
		}
		groups = append(groups, w.attrGroups.id(pack(ops))+1)
	}
	add(functionSlot, attrs.Func)
	add(0, attrs.Result)
	for i, set := range attrs.Params {
		add(uint64(i+1), set)
	}
	if len(groups) == 0 {
		return 0
	}
	return w.attrLists.id(pack(groups)) + 1
}

func (w *writer) attr(ops []uint64, a llvm.Attr) []uint64 {
	switch known := schema.Attrs[a.Name]; {
	case a.Quoted && strings.Contains(a.Name+a.Value, "\x00"):
		w.tooNew("an attribute with a NUL in it")
	case a.Quoted && a.Value == "":
		return chars(append(ops, attrKey), a.Name+"\x00")
	case a.Quoted:
		return chars(append(ops, attrKeyValue), a.Name+"\x00"+a.Value+"\x00")
	case known == nil || known.Code > schema.LastAttr14:
		w.tooNew("the attribute %s", spell.Safe(a.Name))
	case a.Name == "uwtable" && a.Int == 1:
		w.tooNew("the attribute uwtable(sync)")
	case known.Arg == schema.NoArg || a.Name == "uwtable":
		return append(ops, attrKeyword, known.Code)
	case known.Arg == schema.TypeArg:
		return append(ops, attrType, known.Code, w.typeID(a.Type))
	default:
		return append(ops, attrInt, known.Code, a.Int)
	}
	return nil
}

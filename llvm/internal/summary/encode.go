package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

type encoder struct {
	Records
	combined bool
	symbol   func(string) []uint64
	current  string // the entry being encoded, for messages

	globals map[string]uint64            // the ids of the module's globals, by name
	nextID  uint64                       // the first that no global has
	ids     map[string]map[string]uint64 // for each kind of entry, what ^N stands for in records
	defined map[[2]uint64]bool           // the values and modules that have a summary
}

// Encode returns the summary of m as LLVM 14 reads it. Globals are those of the bitcode, in its
// order, and symbol returns the place of a name in its string table.
func Encode(m *llvm.Module, globals []llvm.GlobalValue, symbol func(string) []uint64) (records Records, err error) {
	e := &encoder{combined: IsCombined(m), symbol: symbol, globals: map[string]uint64{}, defined: map[[2]uint64]bool{},
		ids: map[string]map[string]uint64{"module": {}, "gv": {}, "typeid": {}}}
	defer func() {
		if r := recover(); r != nil {
			why, ok := r.(refusal)
			if !ok {
				panic(r)
			}
			err = fmt.Errorf("summary entry %s: %s", spell.Line(e.current), why)
		}
	}()
	for _, g := range globals {
		if !isIFunc(g) { // which LLVM does not count here
			e.globals[g.Base().Name] = e.nextID
			e.nextID++
		}
	}
	e.add(codeVersion, version14)
	names, entries := make([]string, len(m.Summary)), make([]item, len(m.Summary))
	for i, text := range m.Summary {
		s := scanner{text}
		e.current = s.word()
		if !s.eat("=") {
			refuse("expected '='")
		}
		names[i], entries[i] = e.current, s.item(0)
		e.declare(entries[i], m)
	}
	for _, aliases := range []bool{false, true} { // an alias follows what it stands for
		for i, entry := range entries {
			e.current = names[i]
			e.define(entry, aliases)
		}
	}
	describes := func(entry item) bool { return entry.label != "module" && entry.label != "blockcount" }
	if !e.combined && !slices.ContainsFunc(entries, describes) {
		return Records{}, nil // as for llvm-as, this is no summary
	}
	return e.Records, nil
}

func (e *encoder) add(code uint64, ops ...uint64) { e.Summary = append(e.Summary, Record{code, ops}) }

// declare numbers an entry, and writes those that refer to no other.
func (e *encoder) declare(entry item, m *llvm.Module) {
	switch entry.label {
	case "module":
		e.module(entry.only("path", "hash"))
	case "gv":
		e.ids["gv"][e.current] = e.valueID(entry.only("name", "guid", "summaries"), m)
	case "typeid":
		e.ids["typeid"][e.current] = guid(entry.field("name").text())
		e.typeID(entry.only("name", "summary"))
	case "flags":
		const known = 1<<7 - 1
		if entry.number() > known {
			refuse("LLVM 14 bitcode cannot hold flags above %d", known)
		}
		e.add(codeFlags, entry.number())
	case "blockcount":
		e.add(codeBlockCount, entry.number())
	case "typeidCompatibleVTable":
	default:
		refuse("unexpected summary kind")
	}
}

func (e *encoder) module(entry item) {
	id, hash := uint64(len(e.ids["module"])), entry.field("hash").numbers()
	if len(hash) != 5 {
		refuse("a hash has five parts")
	}
	e.ids["module"][e.current] = id
	if !e.combined {
		if id > 0 {
			refuse("the summary in a module with globals can describe no other module")
		}
		return
	}
	path := []uint64{id}
	for _, c := range []byte(entry.field("path").text()) {
		path = append(path, uint64(c))
	}
	e.Paths = append(e.Paths, Record{codePath, path}, Record{codeHash, hash})
}

func (e *encoder) valueID(entry item, m *llvm.Module) uint64 {
	var number uint64
	if name := entry.optional("name"); !name.isSet() {
		number = entry.field("guid").number()
	} else if id, ok := e.globals[name.text()]; ok {
		return id
	} else if slices.ContainsFunc(m.Aliases, func(a *llvm.Alias) bool { return a.Name == name.text() }) {
		number = guid(name.text())
	} else {
		refuse("the module has no global @%s", spell.Safe(name.text()))
	}
	e.add(codeGUID, e.nextID, number)
	e.nextID++
	return e.nextID - 1
}

// lookup returns what a reference such as ^1 stands for.
func (e *encoder) lookup(kind string, ref item) uint64 {
	id, ok := e.ids[kind][ref.word]
	if !ok {
		refuse("%s is no %s entry", spell.Line(ref.word), kind)
	}
	return id
}

func (e *encoder) define(entry item, aliases bool) {
	if entry.label == "typeidCompatibleVTable" && !aliases {
		ops := e.symbol(entry.only("name", "summary").field("name").text())
		for _, table := range entry.field("summary").items {
			ops = append(ops, table.field("offset").number(), e.lookup("gv", table.optional("")))
		}
		e.add(codeCompatibleVTables, ops...)
	}
	for _, s := range entry.optional("summaries").only("function", "variable", "alias").items {
		if (s.label == "alias") != aliases {
			continue
		}
		id, module := e.ids["gv"][e.current], e.lookup("module", s.field("module"))
		head := []uint64{id, s.field("flags").bits(globalFlags)}
		code, ops := e.body(s, module)
		if e.combined {
			code, head = combinedCodes[code], slices.Insert(head, 1, module)
		}
		e.defined[[2]uint64{id, module}] = true
		e.add(code, append(head, ops...)...)
	}
}

func (e *encoder) body(s item, module uint64) (code uint64, ops []uint64) {
	switch s.label {
	case "function":
		return e.function(s.only("module", "flags", "insts", "funcFlags", "calls", "typeIdInfo", "params", "refs"))
	case "variable":
		return e.variable(s.only("module", "flags", "varFlags", "vTableFuncs", "refs"))
	}
	target := e.lookup("gv", s.only("module", "flags", "aliasee").field("aliasee"))
	if !e.defined[[2]uint64{target, module}] {
		refuse("the aliasee has no summary in the same module")
	}
	return codeAlias, []uint64{target}
}

// refs returns the references that have the given access.
func (e *encoder) refs(s item, access string) (ids []uint64) {
	for _, ref := range s.optional("refs").only("", "readonly", "writeonly").items {
		if ref.label == access {
			ids = append(ids, e.lookup("gv", ref))
		}
	}
	return ids
}

func count(ops []uint64) uint64 { return uint64(len(ops)) }

func (e *encoder) variable(s item) (code uint64, ops []uint64) {
	s.optional("refs").only("")
	ops, refs := []uint64{s.field("varFlags").bits(variableFlags)}, e.refs(s, "")
	if !e.combined {
		slices.Sort(refs)
	}
	functions := s.optional("vTableFuncs").items
	if len(functions) == 0 {
		return codeVariable, append(ops, refs...)
	}
	if e.combined {
		refuse("a combined index in bitcode cannot hold vTableFuncs")
	}
	ops = append(append(ops, count(refs)), refs...)
	for _, f := range functions {
		ops = append(ops, e.lookup("gv", f.field("virtFunc")), f.field("offset").number())
	}
	return codeVTable, ops
}

func (e *encoder) function(s item) (code uint64, ops []uint64) {
	e.typeUses(s.optional("typeIdInfo").only(typeUses...))
	e.params(s.optional("params").items)
	ops = []uint64{s.field("insts").number(), s.optional("funcFlags").bits(functionFlags)}
	if e.combined {
		ops = append(ops, 0) // the entry count, which text lacks
	}
	plain, read, written := e.refs(s, ""), e.refs(s, "readonly"), e.refs(s, "writeonly")
	refs := slices.Concat(plain, read, written)
	ops = append(append(ops, count(refs), count(read), count(written)), refs...)

	calls := s.optional("calls").items
	has := func(label string) bool {
		return slices.ContainsFunc(calls, func(call item) bool { return call.optional(label).isSet() })
	}
	code, layout := codeFunctionProfile, profileFlags
	if has("relbf") && !has("hotness") && !e.combined {
		code, layout = codeFunctionFrequency, frequencyFlags
	}
	for _, call := range calls {
		call.only("callee", "hotness", "relbf", "tail")
		flags := item{items: []item{call.optional(layout[0].name), call.optional("tail")}}
		ops = append(ops, e.lookup("gv", call.field("callee")), flags.bits(layout))
	}
	return code, ops
}

// typeUses writes the records that precede a function that tests types.
func (e *encoder) typeUses(info item) {
	for i, label := range typeUses {
		var ops []uint64
		code := codeTypeTests + uint64(i)
		for _, use := range info.optional(label).items {
			switch code {
			case codeTypeTests:
				ops = append(ops, e.typeGUID(use))
			case codeAssumeCalls, codeLoadCalls:
				ops = append(ops, e.virtualCall(use)...)
			default:
				e.add(code, append(e.virtualCall(use.field("vFuncId")), use.optional("args").numbers()...)...)
			}
		}
		if len(ops) > 0 {
			e.add(code, ops...)
		}
	}
}

func (e *encoder) typeGUID(ref item) uint64 {
	if strings.HasPrefix(ref.word, "^") {
		return e.lookup("typeid", ref)
	}
	return ref.number()
}

func (e *encoder) virtualCall(call item) []uint64 {
	offset := call.field("offset").number()
	return []uint64{e.typeGUID(call.items[0]), offset}
}

func (e *encoder) params(params []item) {
	var ops []uint64
	for _, p := range params {
		calls := p.only("param", "offset", "calls").optional("calls").items
		ops = append(appendRange(append(ops, p.field("param").number()), p.field("offset")), uint64(len(calls)))
		for _, call := range calls {
			ops = appendRange(append(ops, call.field("param").number(), e.lookup("gv", call.field("callee"))), call.field("offset"))
		}
	}
	if len(ops) > 0 {
		e.add(codeParams, ops...)
	}
}

// appendRange turns the inclusive bounds of text into the half-open ones of bitcode.
func appendRange(ops []uint64, bounds item) []uint64 {
	if len(bounds.items) != 2 {
		refuse("an offset has two bounds")
	}
	low, lowErr := strconv.ParseInt(bounds.items[0].word, 10, 64)
	high, highErr := strconv.ParseInt(bounds.items[1].word, 10, 64)
	if lowErr != nil || highErr != nil {
		refuse("the bounds of an offset are integers")
	}
	high++
	if low == high {
		return append(ops, 0, 0)
	}
	return append(ops, bitstream.EncodeSigned(low), bitstream.EncodeSigned(high))
}

func (e *encoder) typeID(entry item) {
	s := entry.field("summary").only("typeTestRes", "wpdResolutions")
	test := s.field("typeTestRes")
	ops := append(e.symbol(entry.field("name").text()), test.field("kind").choice(typeTestKinds))
	for _, label := range typeTestFields {
		ops = append(ops, test.optional(label).number())
	}
	for _, slot := range s.optional("wpdResolutions").items {
		res := slot.field("wpdRes").only("kind", "singleImplName", "resByArg")
		ops = append(ops, slot.field("offset").number(), res.field("kind").choice(resolutionKinds))
		ops = append(ops, e.symbol(res.optional("singleImplName").text())...)
		pairs := res.optional("resByArg").only("args", "byArg").items
		ops = append(ops, uint64(len(pairs)+1)/2)
		for pair := range slices.Chunk(pairs, 2) {
			args, by := item{items: pair}.field("args").numbers(), item{items: pair}.field("byArg")
			ops = append(append(ops, count(args)), args...)
			ops = append(ops, by.field("kind").choice(argumentKinds), by.optional("info").number(), by.optional("byte").number(), by.optional("bit").number())
		}
	}
	e.add(codeTypeID, ops...)
}

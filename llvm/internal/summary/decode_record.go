package summary

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

// record reads the summary of a global, or something that belongs to the next function.
func (d *decoder) record(code uint64) {
	pend := func(label string, parts ...string) { d.pending[label] = append(d.pending[label], parts...) }
	switch code {
	case codeFunction, codeFunctionProfile, codeFunctionFrequency, codeVariable, codeVTable, codeAlias:
		d.global(code, false)
	case codeCombinedFunction, codeCombinedFunctionProfile, codeCombinedVariable:
		d.global(code-codeCombinedFunction+codeFunction, true)
	case codeCombinedAlias:
		d.global(codeAlias, true)
	case codeTypeTests:
		pend(typeUses[0], d.untilEnd(func() string { return d.typeRef("") })...)
	case codeAssumeCalls, codeLoadCalls:
		pend(typeUses[code-codeTypeTests], d.untilEnd(d.virtualCall)...)
	case codeAssumeConstCall, codeLoadConstCall:
		pend(typeUses[code-codeTypeTests], group(d.virtualCall(), list("args", d.untilEnd(d.plain))))
	case codeParams:
		pend("params", d.untilEnd(d.param)...)
	case codeCallsite, codeCombinedCallsite:
		pend("callsites", d.callsite(code == codeCombinedCallsite))
	case codeAlloc, codeCombinedAlloc, codeCombinedBareAlloc:
		pend("allocs", d.alloc(code))
	case codeStackIDs:
		for len(d.ops) > 0 {
			d.stackIDs = append(d.stackIDs, d.wide(d.version >= 12))
		}
	case codeContextTree:
		d.contextTree = d.ops
	}
}

func (d *decoder) global(code uint64, combined bool) {
	v, module := d.value(), uint64(0)
	if combined {
		module = d.next()
	}
	slot, ok := d.modules[module]
	if !ok {
		d.In.Failf("the summary has no module %d", module)
	}
	kind, fields := "function", []string{fmt.Sprint("module: ^", slot), list("flags", d.flags(globalFlags, 6))}
	switch code {
	case codeAlias:
		kind, fields = "alias", append(fields, "aliasee: "+d.ref())
	case codeVariable:
		kind, fields = "variable", append(fields, list("varFlags", d.flags(variableFlags, 3)), list("refs", d.untilEnd(d.ref)))
	case codeVTable:
		flags, refs := d.flags(variableFlags, 4), d.times(d.next(), d.ref)
		functions := d.untilEnd(func() string { return group("virtFunc: "+d.ref(), d.number("offset")) })
		kind, fields = "variable", append(fields, list("varFlags", flags), list("vTableFuncs", functions), list("refs", refs))
	default:
		fields = append(fields, d.function(code, combined)...)
	}
	v.summaries = append(v.summaries, kind+": "+group(fields...))
}

func (d *decoder) function(code uint64, combined bool) []string {
	insts, shown := d.number("insts"), 0
	if len(d.ops) > 0 && d.ops[0] != 0 {
		shown = len(functionFlags)
	}
	flags := d.flags(functionFlags, shown)
	if combined {
		d.next() // the entry count, which text lacks
	}
	all, read, written := d.next(), d.next(), d.next()
	if read > all || written > all-read {
		d.In.Failf("the summary of a function miscounts its references")
	}
	refs := slices.Concat(d.times(all-read-written, d.ref),
		d.times(read, func() string { return "readonly " + d.ref() }), d.times(written, func() string { return "writeonly " + d.ref() }))
	calls := d.untilEnd(func() string {
		fields := []string{"callee: " + d.ref()}
		if code == codeFunctionProfile {
			fields = append(fields, d.flags(profileFlags, 0)...)
		} else if code == codeFunctionFrequency {
			fields = append(fields, d.flags(frequencyFlags, 0)...)
		}
		return group(fields...)
	})
	defer clear(d.pending)
	pending := func(label string) string { return list(label, d.pending[label]) }
	var uses []string
	for _, label := range typeUses {
		if len(d.pending[label]) > 0 {
			uses = append(uses, pending(label))
		}
	}
	return []string{insts, list("funcFlags", flags), list("calls", calls), list("typeIdInfo", uses),
		pending("allocs"), pending("callsites"), pending("params"), list("refs", refs)}
}

// typeRef reads the GUID of a type, which is written after prefix if the type has no entry.
func (d *decoder) typeRef(prefix string) string {
	id := d.next()
	if slot, ok := d.typeSlots[id]; ok {
		return fmt.Sprint("^", slot)
	}
	return fmt.Sprint(prefix, id)
}

func (d *decoder) virtualCall() string {
	return "vFuncId: " + group(d.typeRef("guid: "), d.number("offset"))
}

func (d *decoder) offsets() string {
	return fmt.Sprintf("offset: [%d, %d]", bitstream.DecodeSigned(d.next()), bitstream.DecodeSigned(d.next())-1)
}

func (d *decoder) param() string {
	return group(d.number("param"), d.offsets(), list("calls", d.times(d.next(), func() string {
		param := d.number("param")
		return group("callee: "+d.ref(), param, d.offsets())
	})))
}

func (d *decoder) stackID(index uint64) string {
	ids := d.stackIDs
	return strconv.FormatUint(d.take(&ids, index), 10)
}

func (d *decoder) nextStackID() string { return d.stackID(d.next()) }

func (d *decoder) callsite(combined bool) string {
	callee := "null"
	if len(d.ops) > 0 && d.values[d.ops[0]] != nil {
		callee = d.ref()
	} else {
		d.next()
	}
	frames, clones := uint64(len(d.ops)), []string{"0"}
	if combined {
		frames = d.next()
		d.next() // the number of clones, which end the record
	}
	stack := d.times(frames, d.nextStackID)
	if combined {
		clones = d.untilEnd(d.plain)
	}
	return group("callee: "+callee, "clones: "+group(clones...), "stackIds: "+group(stack...))
}

func (d *decoder) alloc(code uint64) string {
	kind := func() string { return d.word(allocationKinds, d.next()) }
	context := func() string {
		tag, stack := kind(), []string{}
		if code != codeCombinedBareAlloc {
			stack = d.context()
		}
		return group("type: "+tag, "stackIds: "+group(stack...))
	}
	var contexts []string
	versions := []string{"none"}
	switch {
	case code != codeAlloc:
		n, clones := d.next(), d.next()
		contexts, versions = d.times(n, context), d.times(clones, kind)
	case d.version >= 10:
		contexts = d.times(d.next(), context)
	default:
		contexts = d.untilEnd(context)
	}
	return group("versions: "+group(versions...), "memProf: "+group(contexts...))
}

// context reads a call stack. In the tree, which later releases write, a stack is its length and
// then its frames, and a negative frame is the distance to where another stack continues it.
func (d *decoder) context() []string {
	if len(d.contextTree) == 0 {
		return d.times(d.next(), d.nextStackID)
	}
	tree := d.contextTree
	return d.times(d.take(&tree, d.next()), func() string {
		d.In.Spend(1)
		frame := int32(d.take(&tree, 0))
		if frame < 0 {
			frame = int32(d.take(&tree, uint64(-int64(frame))-1))
		}
		return d.stackID(uint64(frame))
	})
}

func (d *decoder) typeID() string {
	name := d.symbol()
	test := []string{"kind: " + d.word(typeTestKinds, d.next()), d.number(typeTestFields[0])}
	for _, label := range typeTestFields[1:] {
		test = append(test, d.nonzero(label))
	}
	return "typeid: " + group("name: "+quote(name), "summary: "+group(list("typeTestRes", test), list("wpdResolutions", d.untilEnd(d.resolution))))
}

func (d *decoder) resolution() string {
	offset, kind, target := d.number("offset"), d.word(resolutionKinds, d.next()), d.symbol()
	if target != "" {
		target = "singleImplName: " + quote(target)
	}
	byArgs := d.times(d.next(), func() string {
		args := group(d.times(d.next(), d.plain)...)
		return "args: " + args + ", byArg: " + group("kind: "+d.word(argumentKinds, d.next()), d.nonzero("info"), d.nonzero("byte"), d.nonzero("bit"))
	})
	return group(offset, "wpdRes: "+group("kind: "+kind, target, list("resByArg", byArgs)))
}

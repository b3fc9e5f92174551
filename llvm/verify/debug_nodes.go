package verify

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// A kindSet has a bit for each kind of node, and one for constants.
type kindSet uint64

const constants kindSet = 1 << 63

const (
	files       kindSet = 1 << llvm.DIFile
	tuples      kindSet = 1 << llvm.MDTuple
	subprograms kindSet = 1 << llvm.DISubprogram
	types       kindSet = 1<<llvm.DIBasicType | 1<<llvm.DIFixedPointType | 1<<llvm.DIStringType | 1<<llvm.DISubrangeType |
		1<<llvm.DIDerivedType | 1<<llvm.DICompositeType | 1<<llvm.DISubroutineType
	localScopes kindSet = subprograms | 1<<llvm.DILexicalBlock | 1<<llvm.DILexicalBlockFile
	scopes      kindSet = types | localScopes | files | 1<<llvm.DICompileUnit | 1<<llvm.DINamespace | 1<<llvm.DIModule | 1<<llvm.DICommonBlock
	computed    kindSet = 1<<llvm.DILocalVariable | 1<<llvm.DIGlobalVariable | 1<<llvm.DIExpression
	templates   kindSet = 1<<llvm.DITemplateTypeParameter | 1<<llvm.DITemplateValueParameter
	macros      kindSet = 1<<llvm.DIMacro | 1<<llvm.DIMacroFile
	entities    kindSet = ^(constants | tuples | macros | 1<<llvm.DILocation | 1<<llvm.DIExpression | 1<<llvm.DIGlobalVariableExpression)
)

func (s kindSet) has(v llvm.Value) bool {
	if n, ok := v.(*llvm.Node); ok {
		return n != nil && s&(1<<n.Kind) != 0
	}
	return s&constants != 0 && llvm.IsConstant(v)
}

// A fieldRule says what a field may hold.
type fieldRule struct {
	field    string
	kinds    kindSet
	required bool
	elements kindSet // for a tuple, what that may hold
	nulls    bool    // among the elements
}

func may(field string, kinds kindSet) fieldRule { return fieldRule{field: field, kinds: kinds} }

func must(field string, kinds kindSet) fieldRule {
	return fieldRule{field: field, kinds: kinds, required: true}
}

func listOf(field string, kinds kindSet) fieldRule {
	return fieldRule{field: field, kinds: tuples, elements: kinds}
}

func boundRules(kinds kindSet) []fieldRule {
	return []fieldRule{may("count", kinds), may("lowerBound", kinds), may("upperBound", kinds), may("stride", kinds)}
}

var (
	inScope, inFile, ofType = may("scope", scopes), may("file", files), may("type", types)
	inLocalScope            = must("scope", localScopes)
)

var fieldRules = [llvm.DIMacroFile + 1][]fieldRule{
	llvm.DILocation:        {inLocalScope, may("inlinedAt", 1<<llvm.DILocation)},
	llvm.DISubrange:        boundRules(computed | constants),
	llvm.DIGenericSubrange: boundRules(computed),
	llvm.DISubrangeType:    {inScope, inFile, may("baseType", types)},
	llvm.DIDerivedType:     {inScope, inFile, may("baseType", types)},
	llvm.DICompositeType: {inScope, inFile, may("baseType", types), may("elements", tuples), may("vtableHolder", types),
		listOf("templateParams", templates), may("discriminator", 1<<llvm.DIDerivedType)},
	llvm.DISubroutineType: {{field: "types", kinds: tuples, elements: types, nulls: true}},
	llvm.DICompileUnit: {must("file", files), listOf("enums", 1<<llvm.DICompositeType), listOf("retainedTypes", types|subprograms),
		listOf("globals", 1<<llvm.DIGlobalVariableExpression), listOf("imports", 1<<llvm.DIImportedEntity), listOf("macros", macros)},
	llvm.DISubprogram: {inScope, inFile, may("type", 1<<llvm.DISubroutineType), may("containingType", types), listOf("templateParams", templates),
		may("declaration", subprograms), listOf("retainedNodes", 1<<llvm.DILocalVariable|1<<llvm.DILabel|1<<llvm.DIImportedEntity|types),
		may("unit", 1<<llvm.DICompileUnit), listOf("thrownTypes", types)},
	llvm.DILexicalBlock:             {inLocalScope, inFile},
	llvm.DILexicalBlockFile:         {inLocalScope, inFile},
	llvm.DICommonBlock:              {inScope, may("declaration", 1<<llvm.DIGlobalVariable)},
	llvm.DINamespace:                {inScope},
	llvm.DITemplateTypeParameter:    {ofType},
	llvm.DITemplateValueParameter:   {ofType},
	llvm.DIGlobalVariable:           {inScope, inFile, ofType, may("declaration", 1<<llvm.DIDerivedType)},
	llvm.DILocalVariable:            {inLocalScope, inFile, may("type", types&^(1<<llvm.DISubroutineType))},
	llvm.DILabel:                    {inLocalScope, inFile},
	llvm.DIGlobalVariableExpression: {must("var", 1<<llvm.DIGlobalVariable), may("expr", 1<<llvm.DIExpression)},
	llvm.DIObjCProperty:             {inFile, ofType},
	llvm.DIImportedEntity:           {inScope, may("entity", entities)},
	llvm.DIMacroFile:                {inFile, listOf("nodes", macros)},
}

func tags(words string) (list []uint64) {
	for word := range strings.FieldsSeq(words) {
		list = append(list, schema.Enums["TAG"].Value["DW_TAG_"+word])
	}
	return list
}

var (
	pointerTags = tags("pointer_type reference_type rvalue_reference_type")
	arrayTags   = tags("array_type")
	allowedTags = [llvm.DIMacroFile + 1][]uint64{
		llvm.DIBasicType:  tags("base_type unspecified_type string_type"),
		llvm.DIStringType: tags("string_type"),
		llvm.DIDerivedType: append(tags("typedef ptr_to_member_type const_type immutable_type volatile_type restrict_type atomic_type "+
			"LLVM_ptrauth_type member variable inheritance friend set_type template_alias"), pointerTags...),
		llvm.DICompositeType:          tags("array_type structure_type union_type enumeration_type class_type variant_part variant namelist"),
		llvm.DITemplateValueParameter: tags("template_value_parameter GNU_template_template_param GNU_template_parameter_pack"),
		llvm.DIImportedEntity:         tags("imported_module imported_declaration"),
	}
)

var debugFlags = schema.Enums["DIFlag"].Value

func hasFlag(n *llvm.Node, flag string) bool {
	flags := n.Int("flags")
	return flags != 0 && flags&debugFlags["DIFlag"+flag] != 0
}

func hasTag(n *llvm.Node, tag string) bool {
	return n.Int("tag") == schema.Enums["TAG"].Value["DW_TAG_"+tag]
}

func (v *verifier) debugNode(n *llvm.Node) {
	if n.Kind == llvm.MDTuple {
		return
	}
	if allowed := allowedTags[n.Kind]; allowed != nil && n.Has("tag") {
		v.debugCheck(slices.Contains(allowed, n.Int("tag")), n, "invalid tag")
	}
	for _, rule := range fieldRules[n.Kind] {
		value := n.Ref(rule.field)
		ok := rule.kinds.has(value) || value == nil && !rule.required
		if ok && value != nil && rule.elements != 0 {
			ok = all(value.(*llvm.Node).Ops, func(e llvm.Value) bool { return rule.elements.has(e) || e == nil && rule.nulls })
		}
		if !ok {
			v.debugCheck(false, n, "invalid "+rule.field+" in "+n.Kind.String())
		}
	}
	v.relatedFields(n)
}

func (v *verifier) relatedFields(n *llvm.Node) {
	check := func(ok bool, message string) { v.debugCheck(ok, n, message) }
	switch n.Kind {
	case llvm.DIExpression:
		check(validExpression(n), "invalid expression")
	case llvm.DILocation, llvm.DILexicalBlock, llvm.DILexicalBlockFile:
		scope := n.Child("scope")
		check(!scope.Is(llvm.DISubprogram) || isDefinition(scope), "scope points into the type hierarchy")
	case llvm.DIGenericSubrange:
		check(n.Has("lowerBound"), "GenericSubrange must contain lowerBound")
		check(n.Has("stride"), "GenericSubrange must contain stride")
		fallthrough
	case llvm.DISubrange:
		check(!n.Has("count") || !n.Has("upperBound"), "Subrange can have any one of count or upperBound")
		check(int64(n.Int("count")) >= -1 || n.Kind != llvm.DISubrange, "invalid subrange count")
	case llvm.DIDerivedType:
		check(!n.Has("dwarfAddressSpace") || slices.Contains(pointerTags, n.Int("tag")), "DWARF address space only applies to pointer or reference types")
		if n.Has("extraData") && hasTag(n, "ptr_to_member_type") {
			check(types.has(n.Ref("extraData")), "invalid pointer to member type")
		}
	case llvm.DICompositeType:
		v.compositeType(n)
	case llvm.DIBasicType, llvm.DIStringType:
		check(!hasFlag(n, "BigEndian") || !hasFlag(n, "LittleEndian"), "has conflicting flags")
	case llvm.DIFile:
		sum := n.Str("checksum")
		check(len(sum) == []int{0, 32, 40, 64}[n.Int("checksumkind")&3] && strings.Trim(sum, "0123456789abcdefABCDEF") == "", "invalid checksum")
	case llvm.DICompileUnit:
		v.units = append(v.units, n)
		check(n.Child("file").Str("filename") != "", "invalid filename")
	case llvm.DISubprogram:
		check(n.Has("file") || n.Int("line") == 0, "line specified with no file")
		check(!isDefinition(n.Child("declaration")), "invalid subprogram declaration")
		check(!isDefinition(n) || n.Distinct, "subprogram definitions must be distinct")
		check(!isDefinition(n) || n.Has("unit"), "subprogram definitions must have a compile unit")
		check(isDefinition(n) || !n.Has("unit"), "subprogram declarations must not have a compile unit")
		check(isDefinition(n) || !hasFlag(n, "AllCallsDescribed"), "DIFlagAllCallsDescribed must be attached to a definition")
		fallthrough
	case llvm.DISubroutineType:
		check(!hasFlag(n, "LValueReference") || !hasFlag(n, "RValueReference"), "invalid reference flags")
	case llvm.DIModule:
		check(n.Str("name") != "", "anonymous module")
	case llvm.DIMacro:
		check(n.Int("type") == 1 || n.Int("type") == 2, "invalid macinfo type")
		check(n.Str("name") != "", "anonymous macro")
	case llvm.DIGlobalVariable:
		check(n.Has("type") || n.Int("isDefinition") == 0, "missing global variable type")
	case llvm.DIGlobalVariableExpression:
		if expr := n.Child("expr"); expr.Is(llvm.DIExpression) && n.Child("var") != nil {
			v.fragment(n.Child("var"), expr)
		}
	}
}

func isDefinition(subprogram *llvm.Node) bool {
	return subprogram.Int("spFlags")&schema.SPDefinition != 0
}

func (v *verifier) compositeType(n *llvm.Node) {
	v.debugCheck(!hasFlag(n, "LValueReference") || !hasFlag(n, "RValueReference"), n, "invalid reference flags")
	v.debugCheck(!hasFlag(n, "ReservedBit4"), n, "DIBlockByRefStruct on DICompositeType is no longer supported")
	v.debugCheck(!n.Has("discriminator") || hasTag(n, "variant_part"), n, "discriminator can only appear on variant part")
	if elements := n.Child("elements"); hasFlag(n, "Vector") {
		v.debugCheck(elements != nil && len(elements.Ops) == 1 && as[*llvm.Node](elements.Ops[0]).Is(llvm.DISubrange), n, "invalid vector, expected one element of type subrange")
	}
	for _, field := range [...]string{"dataLocation", "associated", "allocated", "rank"} {
		if n.Has(field) && !slices.Contains(arrayTags, n.Int("tag")) {
			v.debugCheck(false, n, field+" can only appear in array type")
		}
	}
}

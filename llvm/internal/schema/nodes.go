// Package schema holds the facts that LLVM's text form, its bitcode and its verifier share:
// the fields of metadata nodes, and the names and numbers of attributes, calling conventions and
// DWARF constants.
package schema

import (
	"math"
	"strings"
)

//go:generate go run ../gentables -dwarf dwarf.txt -intrinsics intrinsics.txt -immediates immediates.txt

// A FieldType says how a field's value is spelled.
type FieldType uint8

// The types of field.
const (
	Ref      FieldType = iota // any metadata
	String                    // a metadata string
	List                      // {a, b}, kept as a tuple
	Bool                      // true or false
	Unsigned                  // up to Max
	Signed                    // 32 bits if Max says so, else 64
	Big                       // any integer, kept as a constant
	Enum                      // a name from Names, or a number up to Max
	FlagSet                   // names from Names and numbers, joined by |
)

// A Field is one field of a kind of node.
type Field struct {
	Name     string
	Type     FieldType
	OrRef    bool // a number that may be given by a node instead
	Required bool // must be written
	NonNull  bool
	Shown    bool // LLVM prints it even when it has its default value
	Optional bool // zero differs from not being set
	Default  uint64
	Max      uint64
	Names    *Names
}

// A Node describes a kind of node.
type Node struct {
	Name   string
	Fields []Field
	table  [128]uint8 // open hash table: one more than the field's index
}

func hash(name string) int { return (len(name)*29 + int(name[0])*7 + int(name[len(name)-1])) & 127 }

// Index returns the position of a field, or -1.
func (n *Node) Index(name string) int {
	if name == "" {
		return -1
	}
	for h := hash(name); n.table[h] != 0; h = (h + 1) & 127 {
		if i := int(n.table[h]) - 1; n.Fields[i].Name == name {
			return i
		}
	}
	return -1
}

const (
	where  = "scope file line:u32 "
	extent = "size:u64|? align:u32 "
	bounds = "lowerBound:i64|? upperBound:i64|? stride:i64|? "
)

// Nodes is indexed by llvm.NodeKind, and has its fields in the order that LLVM prints them.
// A field is name:type, where no type means Ref, followed by marks: ! required, ^ not null,
// * shown, ? optional, | or a node. A default follows "=".
var Nodes = [...]Node{
	node("MDTuple", ""),
	node("DIExpression", ""),
	node("DIArgList", ""),
	node("DIAssignID", ""),
	node("DILocation", "line:u32* column:u16 scope!^ inlinedAt isImplicitCode:bool atomGroup:u64 atomRank:u8"),
	node("GenericDINode", "tag:TAG! header:str operands:list"),
	node("DISubrange", "count:i64|?^ "+bounds),
	node("DIGenericSubrange", "count:i64|? "+bounds),
	node("DIEnumerator", "name:str! value:big! isUnsigned:bool"),
	node("DIBasicType", "tag:TAG=DW_TAG_base_type name:str "+extent+"dataSize:u32 encoding:ATE num_extra_inhabitants:u32 flags:DIFlag"),
	node("DIFixedPointType", "tag:TAG=DW_TAG_base_type name:str "+extent+"encoding:ATE flags:DIFlag kind:FixedPoint* factor:i32 numerator:big denominator:big"),
	node("DIStringType", "tag:TAG=DW_TAG_string_type name:str stringLength stringLengthExpression stringLocationExpression "+extent+"encoding:ATE"),
	node("DISubrangeType", "name:str "+where+extent+"flags:DIFlag baseType "+bounds+"bias:i64|?"),
	node("DIDerivedType", "tag:TAG! name:str "+where+"baseType! "+extent+"offset:u64|? flags:DIFlag extraData dwarfAddressSpace:u32? annotations "+
		"ptrAuthKey:u8? ptrAuthIsAddressDiscriminated:bool? ptrAuthExtraDiscriminator:u16? ptrAuthIsaPointer:bool? ptrAuthAuthenticatesNullValues:bool?"),
	node("DICompositeType", "tag:TAG! name:str "+where+"baseType "+extent+"offset:u64|? num_extra_inhabitants:u32 flags:DIFlag elements runtimeLang:LANG "+
		"vtableHolder templateParams identifier:str discriminator dataLocation associated allocated rank:i64|? annotations specification enumKind:APPLE_ENUM_KIND? bitStride"),
	node("DISubroutineType", "flags:DIFlag cc:CC types!"),
	node("DIFile", "filename:str! directory:str! checksumkind:Checksum checksum:str? source:str?"),
	node("DICompileUnit", "language:LANG? sourceLanguageName:LNAME? sourceLanguageVersion:u32 file!^ producer:str isOptimized:bool* flags:str runtimeVersion:u32* "+
		"splitDebugFilename:str emissionKind:Emission* enums retainedTypes globals imports macros dwoId:u64 splitDebugInlining:bool=true "+
		"debugInfoForProfiling:bool nameTableKind:NameTable rangesBaseAddress:bool sysroot:str sdk:str"),
	node("DISubprogram", "name:str linkageName:str scope* file line:u32 type isLocal:bool? isDefinition:bool? scopeLine:u32 containingType virtuality:VIRTUALITY "+
		"virtualIndex:u32? thisAdjustment:i32 flags:DIFlag spFlags:DISPFlag* isOptimized:bool? unit templateParams declaration retainedNodes thrownTypes "+
		"annotations targetFuncName:str keyInstructions:bool"),
	node("DILexicalBlock", "scope!^ file line:u32 column:u16"),
	node("DILexicalBlockFile", "scope!^ file discriminator:u32!"),
	node("DICommonBlock", "scope! declaration* name:str file line:u32"),
	node("DINamespace", "name:str scope! exportSymbols:bool"),
	node("DIModule", "scope! name:str! configMacros:str includePath:str apinotes:str file line:u32 isDecl:bool"),
	node("DITemplateTypeParameter", "name:str type! defaulted:bool"),
	node("DITemplateValueParameter", "tag:TAG=DW_TAG_template_value_parameter name:str type defaulted:bool value!"),
	node("DIGlobalVariable", "name:str^ linkageName:str scope* file line:u32 type isLocal:bool* isDefinition:bool*=true declaration templateParams align:u32 annotations"),
	node("DILocalVariable", "name:str arg:u16 scope!^ file line:u32 type flags:DIFlag align:u32 annotations"),
	node("DILabel", "scope!^ name:str! file! line:u32! column:u16 isArtificial:bool coroSuspendIdx:u32?"),
	node("DIGlobalVariableExpression", "var! expr!"),
	node("DIObjCProperty", "name:str file line:u32 setter:str getter:str attributes:u32 type"),
	node("DIImportedEntity", "tag:TAG! name:str scope! entity file line:u32 elements"),
	node("DIMacro", "type:MACINFO! line:u32 name:str! value:str"),
	node("DIMacroFile", "type:MACINFO=DW_MACINFO_start_file line:u32 file! nodes"),
}

var plainTypes = map[string]Field{
	"": {Type: Ref}, "str": {Type: String}, "list": {Type: List}, "bool": {Type: Bool, Max: 1}, "big": {Type: Big},
	"u8": {Type: Unsigned, Max: math.MaxUint8}, "u16": {Type: Unsigned, Max: math.MaxUint16},
	"u32": {Type: Unsigned, Max: math.MaxUint32}, "u64": {Type: Unsigned, Max: math.MaxUint64},
	"i32": {Type: Signed, Max: math.MaxInt32}, "i64": {Type: Signed, Max: math.MaxInt64},
}

func node(name, fields string) Node {
	n := Node{Name: name}
	for spec := range strings.FieldsSeq(fields) {
		f := field(spec)
		n.Fields = append(n.Fields, f)
		h := hash(f.Name)
		for n.table[h] != 0 {
			h = (h + 1) & 127
		}
		n.table[h] = uint8(len(n.Fields))
	}
	return n
}

func field(spec string) Field {
	spec, preset, _ := strings.Cut(spec, "=")
	name, typ, _ := strings.Cut(strings.TrimRight(spec, "!^*?|"), ":")
	f, plain := plainTypes[typ]
	if !plain {
		f = Field{Type: Enum, Names: Enums[typ], Max: Enums[typ].Max}
		if strings.HasSuffix(typ, "Flag") {
			f.Type = FlagSet
		}
	}
	marked := func(mark string) bool { return strings.Contains(spec, mark) }
	f.Name, f.Required, f.NonNull, f.Optional, f.OrRef = name, marked("!"), marked("^"), marked("?"), marked("|")
	f.Shown = f.Required || marked("*")
	if preset == "true" {
		f.Default = 1
	} else if preset != "" {
		f.Default = f.Names.Value[preset]
	}
	return f
}

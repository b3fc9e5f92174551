package bitcode

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
)

const (
	blockModule = 8 + iota
	blockAttrLists
	blockAttrGroups
	blockConstants
	blockFunction
	blockIdentification
	blockSymbols
	blockMetadata
	blockAttachments
	blockTypes
	blockSummaryPaths  = 19
	blockThinSummary   = 20
	blockBundleTags    = 21
	blockMetadataKinds = 22
	blockStrings       = 23
	blockFullSummary   = 24
	blockSyncScopes    = 26
)

const (
	identProducer = 1
	identEpoch    = 2

	symbolValue    = 1
	symbolBlock    = 2
	symbolFunction = 3

	attrList  = 2
	attrGroup = 3

	onlyRecord = 1 // of the blocks for bundle tags, sync scopes and strings
)

// How an attribute is written in its group.
const (
	attrKeyword = iota
	attrInt
	_
	attrKey
	attrKeyValue
	attrNoType
	attrType
	attrRange
	attrRangeList

	functionSlot = 1<<32 - 1 // the result is slot 0, and the parameters follow
)

const (
	moduleVersion    = 1
	moduleTriple     = 2
	moduleDataLayout = 3
	moduleAsm        = 4
	moduleSection    = 5
	moduleVariable   = 7
	moduleFunction   = 8
	moduleOldAlias   = 9
	moduleGC         = 11
	moduleComdat     = 12
	moduleAlias      = 14
	moduleSourceName = 16
	moduleHash       = 17
	moduleIFunc      = 18
)

const (
	typeCount         = 1
	typeOpaque        = 6
	typeInt           = 7
	typePointer       = 8
	typeArray         = 11
	typeVector        = 12
	typeLiteralStruct = 18
	typeName          = 19
	typeNamedStruct   = 20
	typeFunc          = 21
	typeOpaquePointer = 25
	typeTarget        = 26
)

var simpleTypes = map[uint64]*llvm.Type{2: llvm.Void, 3: llvm.Float, 4: llvm.Double, 5: llvm.Label, 10: llvm.Half, 13: llvm.X86FP80,
	14: llvm.FP128, 15: llvm.PPCFP128, 16: llvm.Metadata, 17: llvm.X86MMX, 22: llvm.Token, 23: llvm.BFloat, 24: llvm.X86AMX}

const (
	constSetType = 1 + iota
	constNull
	constUndef
	constInt
	constWideInt
	constFloat
	constAggregate
	constString
	constCString
	constBinary
	constCast
	constOldGEP
	constSelect
	constExtractElement
	constInsertElement
	constShuffle
	constCompare
	constAsm1
	constShuffleTyped
	constInBoundsGEP
	constBlockAddress
	constData
	constAsm2
	constIndexRangeGEP
	constUnary
	constPoison
	constDSOLocal
	constAsm3
	constNoCFI
	constAsm
	constRangeGEP
	constGEP
	constPtrAuth
	constPtrAuth2
)

const (
	funcBlocks         = 1
	funcBinary         = 2
	funcCast           = 3
	funcExtractElement = 6
	funcInsertElement  = 7
	funcShuffle        = 8
	funcOldCompare     = 9
	funcRet            = 10
	funcBr             = 11
	funcSwitch         = 12
	funcInvoke         = 13
	funcUnreachable    = 15
	funcPhi            = 16
	funcAlloca         = 19
	funcLoad           = 20
	funcVAArg          = 23
	funcExtractValue   = 26
	funcInsertValue    = 27
	funcCompare        = 28
	funcSelect         = 29
	funcIndirectBr     = 31
	funcSameLoc        = 33
	funcCall           = 34
	funcLoc            = 35
	funcFence          = 36
	funcOldAtomicRMW   = 38
	funcResume         = 39
	funcAtomicLoad     = 41
	funcGEP            = 43
	funcStore          = 44
	funcAtomicStore    = 45
	funcCmpXchg        = 46
	funcLandingPad     = 47
	funcCleanupRet     = 48
	funcCatchRet       = 49
	funcCatchPad       = 50
	funcCleanupPad     = 51
	funcCatchSwitch    = 52
	funcBundle         = 55
	funcUnary          = 56
	funcCallBr         = 57
	funcFreeze         = 58
	funcAtomicRMW      = 59
	funcAddressUsers   = 60
	funcDbgValue       = 61
	funcDbgDeclare     = 62
	funcDbgAssign      = 63
	funcDbgSimple      = 64
	funcDbgLabel       = 65
	funcDbgDeclareVal  = 66
)

// The bits beside the calling convention of a call, and beside the alignment of an alloca.
const (
	callTail       = 1 << 0
	callMustTail   = 1 << 14
	callHasType    = 1 << 15
	callNoTail     = 1 << 16
	callHasFlags   = 1 << 17
	invokeHasType  = 1 << 13
	allocaInAlloca = 1 << 5
	allocaHasType  = 1 << 6
	allocaSwift    = 1 << 7
)

// instrCodes has the usual record of each opcode that is neither binary nor a cast.
var instrCodes = map[llvm.Opcode]uint64{
	llvm.OpRet: funcRet, llvm.OpBr: funcBr, llvm.OpSwitch: funcSwitch, llvm.OpIndirectBr: funcIndirectBr, llvm.OpInvoke: funcInvoke,
	llvm.OpCallBr: funcCallBr, llvm.OpResume: funcResume, llvm.OpUnreachable: funcUnreachable, llvm.OpCleanupRet: funcCleanupRet,
	llvm.OpCatchRet: funcCatchRet, llvm.OpCatchSwitch: funcCatchSwitch, llvm.OpFNeg: funcUnary, llvm.OpFreeze: funcFreeze,
	llvm.OpAlloca: funcAlloca, llvm.OpLoad: funcLoad, llvm.OpStore: funcStore, llvm.OpGetElementPtr: funcGEP, llvm.OpFence: funcFence,
	llvm.OpCmpXchg: funcCmpXchg, llvm.OpAtomicRMW: funcAtomicRMW, llvm.OpICmp: funcCompare, llvm.OpFCmp: funcCompare,
	llvm.OpPhi: funcPhi, llvm.OpSelect: funcSelect, llvm.OpCall: funcCall, llvm.OpVAArg: funcVAArg,
	llvm.OpExtractElement: funcExtractElement, llvm.OpInsertElement: funcInsertElement, llvm.OpShuffleVector: funcShuffle,
	llvm.OpExtractValue: funcExtractValue, llvm.OpInsertValue: funcInsertValue, llvm.OpLandingPad: funcLandingPad,
	llvm.OpCatchPad: funcCatchPad, llvm.OpCleanupPad: funcCleanupPad,
}

// The binary operations by their codes. The casts are in the order of their opcodes.
var (
	intOps = []llvm.Opcode{llvm.OpAdd, llvm.OpSub, llvm.OpMul, llvm.OpUDiv, llvm.OpSDiv, llvm.OpURem, llvm.OpSRem,
		llvm.OpShl, llvm.OpLShr, llvm.OpAShr, llvm.OpAnd, llvm.OpOr, llvm.OpXor}
	floatOps = []llvm.Opcode{0: llvm.OpFAdd, 1: llvm.OpFSub, 2: llvm.OpFMul, 4: llvm.OpFDiv, 6: llvm.OpFRem}
)

var fastMathBits = []llvm.Flags{llvm.FastMath, llvm.NoNaNs, llvm.NoInfs, llvm.NoSignedZeros, llvm.AllowReciprocal,
	llvm.Contract, llvm.ApproxFunc, llvm.Reassoc}

// flagBits lists the flags of op by their bit in a record.
func flagBits(op llvm.Opcode) []llvm.Flags {
	switch allowed := op.AllowedFlags(); {
	case allowed&llvm.FastMath != 0:
		return fastMathBits
	case op == llvm.OpGetElementPtr:
		return []llvm.Flags{llvm.InBounds, llvm.NUSW, llvm.NUW}
	case allowed&llvm.NUW != 0:
		return []llvm.Flags{llvm.NUW, llvm.NSW}
	default:
		return []llvm.Flags{allowed}
	}
}

// linkages is indexed by code, and has the codes of older releases too.
var linkages = []llvm.Linkage{llvm.External, llvm.WeakAny, llvm.Appending, llvm.Internal, llvm.LinkOnce, llvm.External, llvm.External,
	llvm.ExternWeak, llvm.Common, llvm.Private, llvm.WeakODR, llvm.LinkOnceODR, llvm.AvailableExternally, llvm.Private, llvm.Private,
	llvm.External, llvm.WeakAny, llvm.WeakODR, llvm.LinkOnce, llvm.LinkOnceODR}

var linkageCodes = map[llvm.Linkage]uint64{llvm.External: 0, llvm.Appending: 2, llvm.Internal: 3, llvm.ExternWeak: 7, llvm.Common: 8,
	llvm.Private: 9, llvm.AvailableExternally: 12, llvm.WeakAny: 16, llvm.WeakODR: 17, llvm.LinkOnce: 18, llvm.LinkOnceODR: 19}

const (
	mdOldString    = 1
	mdValue        = 2
	mdTuple        = 3
	mdName         = 4
	mdDistinct     = 5
	mdKind         = 6
	mdNamed        = 10
	mdAttachment   = 11
	mdStrings      = 35
	mdGlobalAttach = 36
	mdIndexOffset  = 38
	mdIndex        = 39
	mdArgList      = 46
)

// A nodeLayout says how a kind of node is written. The first operand holds the distinct bit and
// the marks of the record's version. The fields follow; "-" is an operand that names no field.
type nodeLayout struct {
	code   uint64
	marks  uint64   // as LLVM 14 writes them
	fields []string // in LLVM 22
	in14   int      // how many of them LLVM 14 has
}

func layout(code, marks uint64, in14, later string) nodeLayout {
	return nodeLayout{code, marks, strings.Fields(in14 + " " + later), len(strings.Fields(in14))}
}

const typeFields = "tag name file line scope baseType size align offset flags "

var nodeLayouts = map[llvm.NodeKind]nodeLayout{
	llvm.MDTuple:           layout(mdTuple, 0, "", ""),
	llvm.DIExpression:      layout(29, 3<<1, "", ""),
	llvm.DIArgList:         layout(mdArgList, 0, "", ""),
	llvm.DIAssignID:        layout(47, 0, "", ""),
	llvm.DILocation:        layout(7, 0, "line column scope inlinedAt isImplicitCode", "atomGroup atomRank"),
	llvm.GenericDINode:     layout(12, 0, "tag - header", ""),
	llvm.DISubrange:        layout(13, 2<<1, "count lowerBound upperBound stride", ""),
	llvm.DIGenericSubrange: layout(45, 0, "count lowerBound upperBound stride", ""),
	llvm.DIEnumerator:      layout(14, 4, "- name", ""),
	llvm.DIBasicType:       layout(15, 0, "tag name size align encoding flags", "num_extra_inhabitants dataSize"),
	llvm.DIFixedPointType:  layout(49, 0, "", "tag name size align encoding flags kind factor"),
	llvm.DIStringType:      layout(41, 0, "tag name stringLength stringLengthExpression stringLocationExpression size align encoding", ""),
	llvm.DISubrangeType:    layout(48, 0, "", "name file line scope size align flags baseType lowerBound upperBound stride bias"),
	llvm.DIDerivedType:     layout(17, 0, typeFields+"extraData dwarfAddressSpace annotations", ""),
	llvm.DICompositeType: layout(18, 2, typeFields+"elements runtimeLang vtableHolder templateParams identifier discriminator "+
		"dataLocation associated allocated rank annotations", "num_extra_inhabitants specification enumKind bitStride"),
	llvm.DISubroutineType: layout(19, 2, "flags types cc", ""),
	llvm.DIFile:           layout(16, 0, "filename directory checksumkind checksum source", ""),
	llvm.DICompileUnit: layout(20, 0, "language file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums "+
		"retainedTypes - globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind rangesBaseAddress sysroot sdk",
		"sourceLanguageVersion"),
	llvm.DISubprogram: layout(21, 2|4, "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit "+
		"templateParams declaration retainedNodes thisAdjustment thrownTypes annotations", "targetFuncName keyInstructions"),
	llvm.DILexicalBlock:             layout(22, 0, "scope file line column", ""),
	llvm.DILexicalBlockFile:         layout(23, 0, "scope file discriminator", ""),
	llvm.DICommonBlock:              layout(44, 0, "scope declaration name file line", ""),
	llvm.DINamespace:                layout(24, 0, "scope name", ""),
	llvm.DIModule:                   layout(32, 0, "file scope name configMacros includePath apinotes line isDecl", ""),
	llvm.DITemplateTypeParameter:    layout(25, 0, "name type defaulted", ""),
	llvm.DITemplateValueParameter:   layout(26, 0, "tag name type defaulted value", ""),
	llvm.DIGlobalVariable:           layout(27, 2<<1, "scope name linkageName file line type isLocal isDefinition declaration templateParams align annotations", ""),
	llvm.DILocalVariable:            layout(28, 2, "scope name file line type arg flags align annotations", ""),
	llvm.DILabel:                    layout(40, 0, "scope name file line", "column coroSuspendIdx"),
	llvm.DIGlobalVariableExpression: layout(37, 0, "var expr", ""),
	llvm.DIObjCProperty:             layout(30, 0, "name file line getter setter attributes type", ""),
	llvm.DIImportedEntity:           layout(31, 0, "tag scope entity line name file elements", ""),
	llvm.DIMacro:                    layout(33, 0, "type line name value", ""),
	llvm.DIMacroFile:                layout(34, 0, "type line file nodes", ""),
}

// markFields are the fields that a record keeps in bit 1 of its first operand.
var markFields = map[llvm.NodeKind]string{llvm.DIEnumerator: "isUnsigned", llvm.DINamespace: "exportSymbols", llvm.DILabel: "isArtificial"}

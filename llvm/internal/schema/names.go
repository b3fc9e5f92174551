package schema

import (
	_ "embed"
	"math"
	"strconv"
	"strings"
)

// Names is a set of named numbers.
type Names struct {
	What  string // for messages
	Max   uint64
	Value map[string]uint64
	Name  map[uint64]string
	Order []uint64
	Late  map[uint64]bool // LLVM 14 does not know the name
}

// names parses words of the form name=number, or name alone for the next number.
// A "+" in front marks a late name.
func names(what string, limit uint64, prefix, words string) *Names {
	n := &Names{What: what, Max: limit, Value: map[string]uint64{}, Name: map[uint64]string{}, Late: map[uint64]bool{}}
	next := uint64(0)
	for word := range strings.FieldsSeq(words) {
		name, number, numbered := strings.Cut(word, "=")
		if numbered {
			next, _ = strconv.ParseUint(number, 0, 64)
		}
		name, late := strings.CutPrefix(name, "+")
		name = prefix + name
		if late {
			n.Late[next] = true
		}
		n.Value[name] = next
		if n.Name[next] == "" {
			n.Name[next], n.Order = name, append(n.Order, next)
		}
		next++
	}
	return n
}

// dwarfText has a line for each family of constants: its name, then name=number for each.
//
//go:embed dwarf.txt
var dwarfText string

func dwarf(what string, limit uint64, family, more string) *Names {
	_, rest, _ := strings.Cut(dwarfText, "\n"+family+" ")
	line, _, _ := strings.Cut(rest, "\n")
	return names(what, limit, "DW_"+family+"_", line+" "+more)
}

// Enums holds the sets of names that fields of nodes use. Flags of several bits come before
// their parts, which is the order to print them in.
var Enums = map[string]*Names{
	"TAG":             dwarf("DWARF tag", 0xffff, "TAG", ""),
	"ATE":             dwarf("DWARF type attribute encoding", 0xff, "ATE", ""),
	"LANG":            dwarf("DWARF language", 0xffff, "LANG", ""),
	"LNAME":           dwarf("DWARF source language name", 0xffff, "LNAME", ""),
	"CC":              dwarf("DWARF calling convention", 0xff, "CC", ""),
	"VIRTUALITY":      dwarf("DWARF virtuality code", 2, "VIRTUALITY", ""),
	"APPLE_ENUM_KIND": dwarf("DWARF enum kind code", 1, "APPLE_ENUM_KIND", ""),
	"OP": dwarf("DWARF op", math.MaxUint64, "OP", "LLVM_fragment=0x1000 LLVM_convert LLVM_tag_offset LLVM_entry_value "+
		"LLVM_implicit_pointer LLVM_arg LLVM_extract_bits_sext LLVM_extract_bits_zext"),
	"MACINFO":    names("DWARF macinfo type", 0xff, "DW_MACINFO_", "define=1 undef start_file end_file vendor_ext=0xff"),
	"Checksum":   names("checksum kind", 3, "CSK_", "MD5=1 SHA1 SHA256"),
	"Emission":   names("emission kind", 3, "", "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly"),
	"NameTable":  names("nameTable kind", 3, "", "Default GNU None Apple"),
	"FixedPoint": names("fixed-point kind", 2, "", "Binary Decimal Rational"),
	"DIFlag": names("debug info flag", math.MaxUint32, "DIFlag", "Zero Public=3 Private=1 Protected VirtualInheritance=0x30000 "+
		"SingleInheritance=0x10000 MultipleInheritance=0x20000 IndirectVirtualBase=0x24 FwdDecl=4 AppleBlock=8 ReservedBit4=0x10 "+
		"Virtual=0x20 Artificial=0x40 Explicit=0x80 Prototyped=0x100 ObjcClassComplete=0x200 ObjectPointer=0x400 Vector=0x800 "+
		"StaticMember=0x1000 LValueReference=0x2000 RValueReference=0x4000 ExportSymbols=0x8000 IntroducedVirtual=0x40000 "+
		"BitField=0x80000 NoReturn=0x100000 TypePassByValue=0x400000 TypePassByReference=0x800000 EnumClass=0x1000000 "+
		"Thunk=0x2000000 NonTrivial=0x4000000 BigEndian=0x8000000 LittleEndian=0x10000000 AllCallsDescribed=0x20000000 NameIsSimplified=0x40000000"),
	"DISPFlag": names("subprogram debug info flag", math.MaxUint32, "DISPFlag", "Zero Virtual PureVirtual LocalToUnit=4 Definition=8 "+
		"Optimized=0x10 Pure=0x20 Elemental=0x40 Recursive=0x80 MainSubprogram=0x100 Deleted=0x200 ObjCDirect=0x800"),
}

// The flags of a DISubprogram that have fields of their own in older IR.
const (
	SPLocal      = 4
	SPDefinition = 8
	SPOptimized  = 0x10
)

// ExprOperands returns how many operands follow op in a DIExpression.
func ExprOperands(op uint64) int {
	name := strings.TrimPrefix(Enums["OP"].Name[op], "DW_OP_")
	switch name {
	case "LLVM_convert", "LLVM_fragment", "LLVM_extract_bits_sext", "LLVM_extract_bits_zext", "bregx":
		return 2
	case "constu", "consts", "deref_size", "plus_uconst", "LLVM_tag_offset", "LLVM_entry_value", "LLVM_arg", "regx":
		return 1
	}
	if strings.HasPrefix(name, "breg") {
		return 1
	}
	return 0
}

// CallConvs names the calling conventions.
var CallConvs = names("calling convention", 1023, "", "ccc fastcc=8 coldcc ghccc webkit_jscc=12 anyregcc preserve_mostcc preserve_allcc swiftcc "+
	"cxx_fast_tlscc tailcc cfguard_checkcc swifttailcc preserve_nonecc x86_stdcallcc=64 x86_fastcallcc arm_apcscc arm_aapcscc "+
	"arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc ptx_kernel ptx_device spir_func=75 spir_kernel intel_ocl_bicc x86_64_sysvcc win64cc "+
	"x86_vectorcallcc hhvmcc hhvm_ccc x86_intrcc avr_intrcc avr_signalcc amdgpu_vs=87 amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_kernel "+
	"x86_regcallcc amdgpu_hs amdgpu_ls=95 amdgpu_es aarch64_vector_pcs aarch64_sve_vector_pcs amdgpu_gfx=100 "+
	"aarch64_sme_preservemost_from_x0=102 aarch64_sme_preservemost_from_x2 amdgpu_cs_chain amdgpu_cs_chain_preserve m68k_rtdcc graalcc "+
	"riscv_vector_cc=110 aarch64_sme_preservemost_from_x1 amdgpu_gfx_whole_wave=124 cheriot_compartmentcallcc "+
	"cheriot_compartmentcalleecc cheriot_librarycallcc")

// MetadataKinds names the kinds of attachment that have fixed numbers.
var MetadataKinds = names("metadata kind", math.MaxUint32, "", "dbg tbaa prof fpmath range tbaa.struct invariant.load alias.scope noalias "+
	"nontemporal llvm.mem.parallel_loop_access nonnull dereferenceable dereferenceable_or_null make.implicit unpredictable "+
	"invariant.group align llvm.loop type section_prefix absolute_symbol associated callees irr_loop llvm.access.group callback "+
	"llvm.preserve.access.index vcall_visibility noundef annotation nosanitize func_sanitize exclude memprof callsite")

// The words in the arguments of attributes.
var (
	AllocKinds = names("allockind", 63, "", "alloc=1 realloc free=4 uninitialized=8 zeroed=16 aligned=32")
	Captures   = names("captured component", 15, "", "none address=3 address_is_null=1 provenance=12 read_provenance=4")
	Access     = names("access kind", 3, "", "none read write readwrite")
	Locations  = names("memory location", 5, "", "argmem inaccessiblemem errnomem target_mem0=4 target_mem1")
	FPClasses  = names("nofpclass test", 1023, "", "all=1023 nan=3 snan=1 qnan inf=516 ninf=4 pinf=512 zero=96 nzero=32 pzero=64 sub=144 nsub=16 psub=128 norm=264 nnorm=8 pnorm=256")
)

// OtherMemory is the location that a memory attribute gives without a name.
const OtherMemory = 3

// CodeModels lists the code models of a variable, by their number in bitcode.
var CodeModels = []string{"", "tiny", "small", "kernel", "medium", "large"}

// Sanitizers lists the sanitizer keywords of a variable, by their bit in bitcode.
var Sanitizers = []string{"no_sanitize_address", "no_sanitize_hwaddress", "sanitize_memtag", "sanitize_address_dyninit"}

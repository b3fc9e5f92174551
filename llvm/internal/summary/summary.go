// Package summary translates a ThinLTO summary between the ^N entries of text and the records of
// bitcode. A summary either describes the module that holds it, or is a combined index of other
// modules, in which case its own module has no globals.
package summary

import (
	"crypto/md5"
	"encoding/binary"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// A Record is an entry of a bitcode block.
type Record struct {
	Code uint64
	Ops  []uint64
}

// Records are a summary in bitcode.
type Records struct {
	Paths   []Record // of the block that lists the modules of a combined index
	Summary []Record
}

// The codes of Paths.
const (
	codePath = 1
	codeHash = 2
)

// The codes of Summary.
const (
	codeFunction = 1 + iota
	codeFunctionProfile
	codeVariable
	codeCombinedFunction
	codeCombinedFunctionProfile
	codeCombinedVariable
	codeAlias
	codeCombinedAlias
	_
	codeVersion
	codeTypeTests
	codeAssumeCalls
	codeLoadCalls
	codeAssumeConstCall
	codeLoadConstCall
	codeGUID
	_
	_
	codeFunctionFrequency
	codeFlags
	codeTypeID
	codeCompatibleVTables
	codeVTable
	codeBlockCount
	codeParams
	codeCallsite
	codeAlloc
	codeCombinedCallsite
	codeCombinedAlloc
	codeStackIDs
	_
	codeContextTree
	codeCombinedBareAlloc
)

// combinedCodes gives the code that a global's record has in a combined index.
var combinedCodes = map[uint64]uint64{
	codeFunction: codeCombinedFunction, codeFunctionProfile: codeCombinedFunctionProfile,
	codeVariable: codeCombinedVariable, codeAlias: codeCombinedAlias,
}

// version14 is the version of summaries that LLVM 14 writes.
const version14 = 9

// A bitField is a part of a word of flags.
type bitField struct {
	name         string
	shift, width uint
	words        []string // for its values, or nil if they are written as numbers
	late         bool     // LLVM 14 lacks it
}

var (
	globalFlags = []bitField{
		{name: "linkage", width: 4, words: strings.Fields(
			"external available_externally linkonce linkonce_odr weak weak_odr appending internal private extern_weak common")},
		{name: "visibility", shift: 8, width: 2, words: strings.Fields("default hidden protected")},
		{name: "notEligibleToImport", shift: 4, width: 1},
		{name: "live", shift: 5, width: 1},
		{name: "dsoLocal", shift: 6, width: 1},
		{name: "canAutoHide", shift: 7, width: 1},
		{name: "importType", shift: 10, width: 1, words: strings.Fields("definition declaration"), late: true},
	}
	functionFlags = oneBitEach("readNone readOnly noRecurse returnDoesNotAlias noInline alwaysInline noUnwind mayThrow hasUnknownCall mustBeUnreachable")
	variableFlags = append(oneBitEach("readonly writeonly constant"), bitField{name: "vcall_visibility", shift: 3, width: 2})

	// How often a call is made is given in one of these two ways.
	profileFlags = []bitField{
		{name: "hotness", width: 3, words: strings.Fields("unknown cold none hot critical")},
		{name: "tail", shift: 3, width: 1, late: true},
	}
	frequencyFlags = []bitField{{name: "relbf", width: 28}, {name: "tail", shift: 28, width: 1, late: true}}

	typeTestKinds   = strings.Fields("unsat byteArray inline single allOnes unknown")
	typeTestFields  = strings.Fields("sizeM1BitWidth alignLog2 sizeM1 bitMask inlineBits")
	resolutionKinds = strings.Fields("indir singleImpl branchFunnel")
	argumentKinds   = strings.Fields("indir uniformRetVal uniqueRetVal virtualConstProp")
	allocationKinds = []string{0: "none", 1: "notcold", 2: "cold", 4: "hot"}

	// typeUses are the fields of typeIdInfo, in the order of the codes from codeTypeTests.
	typeUses = strings.Fields("typeTests typeTestAssumeVCalls typeCheckedLoadVCalls typeTestAssumeConstVCalls typeCheckedLoadConstVCalls")
)

func oneBitEach(names string) (layout []bitField) {
	for i, name := range strings.Fields(names) {
		layout = append(layout, bitField{name: name, shift: uint(i), width: 1})
	}
	return layout
}

// guid returns the number by which summaries know a name.
func guid(name string) uint64 {
	sum := md5.Sum([]byte(name))
	return binary.LittleEndian.Uint64(sum[:])
}

func isIFunc(g llvm.GlobalValue) bool {
	a, ok := g.(*llvm.Alias)
	return ok && a.IFunc
}

// IsCombined reports whether m is nothing but a combined index. Bitcode must give such a module
// no source file, or LLVM takes it for one of the modules that the index describes.
func IsCombined(m *llvm.Module) bool {
	return len(m.Summary) > 0 && len(m.Functions)+len(m.Variables) == 0
}

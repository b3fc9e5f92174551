package schema

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// An Intrinsic is one signature that some release of LLVM gives an intrinsic. Its types are
// patterns: a type's own name, ptr, vararg, a word that begins with "any", or word=N for a type
// derived from the Nth of those. A parameter that must be an immediate ends in "!".
type Intrinsic struct {
	Results, Params []string
}

//go:embed intrinsics.txt
var intrinsicText string

// upgradedText lists older signatures, which LLVM rewrites as it reads them.
const upgradedText = `
ctlz anyint : same=0
cttz anyint : same=0
dbg.value : metadata i64 metadata metadata
memcpy : anyptr anyptr anyint i32! i1!
memmove : anyptr anyptr anyint i32! i1!
memset : anyptr i8 anyint i32! i1!
objectsize anyint : anyptr i1!
objectsize anyint : anyptr i1! i1!
invariant.group.barrier anyptr : same=0
ptr.annotation anyptr : same=0 ptr ptr i32
var.annotation : ptr ptr ptr i32
stackprotectorcheck : ptr
coro.end i1 : ptr i1 token
`

var intrinsics = sync.OnceValue(func() map[string][]Intrinsic {
	table := map[string][]Intrinsic{}
	for line := range strings.Lines(intrinsicText + upgradedText) {
		words := strings.Fields(line)
		if colon := slices.Index(words, ":"); colon > 0 {
			table[words[0]] = append(table[words[0]], Intrinsic{words[1:colon], words[colon+1:]})
		}
	}
	return table
})

// FindIntrinsic returns the name, less "llvm." and the suffixes for types, and the signatures of
// an intrinsic that no target owns. For any other function it returns "".
func FindIntrinsic(function string) (string, []Intrinsic) {
	full, ok := strings.CutPrefix(function, "llvm.")
	if !ok {
		return "", nil
	}
	if rest, old := strings.CutPrefix(full, "experimental.vector.reduce."); old {
		full = "vector.reduce." + strings.TrimPrefix(rest, "v2.")
	}
	const longestName = 64
	for name := full[:min(len(full), longestName)]; ; {
		if sigs := intrinsics()[name]; sigs != nil && (name == full || slices.ContainsFunc(sigs, Intrinsic.overloaded)) {
			return name, sigs
		}
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 {
			return "", nil
		}
		name = name[:dot]
	}
}

func (sig Intrinsic) overloaded() bool {
	return slices.ContainsFunc(slices.Concat(sig.Results, sig.Params), func(p string) bool { return strings.HasPrefix(p, "any") })
}

var targets = strings.Fields("aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 spv ve wasm x86 xcore")

// IsIntrinsic reports whether function names a known intrinsic, or might name one of a target's.
func IsIntrinsic(function string) bool {
	name, _ := FindIntrinsic(function)
	return name != "" || slices.ContainsFunc(targets, func(t string) bool { return strings.HasPrefix(function, "llvm."+t+".") })
}

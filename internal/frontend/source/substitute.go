package source

import (
	"bytes"
	"go/ast"
	"go/types"
	"slices"
)

// substitutes holds other bodies for the standard library's functions that need the host or Go's
// compiler only to be faster, to save memory or to keep accounts. Each gives the results of the original.
// The functions that they declare without a body are those of the translation's reflection.go.
// One that no longer fits a Go release does not compile, and is refused like any such function.
var substitutes = map[string]map[string]string{
	"internal/stringslite": {"Clone": "{ return string([]byte(s)) }"},
	"internal/abi":         {"NoEscape": "{ return p }"},
	"internal/bytealg":     {"MakeNoZero": "{ return make([]byte, n) }"},
	"slices":               {"Delete": "{ _ = s[i:j:len(s)]; n := i + copy(s[i:], s[j:]); clear(s[n:]); return s[:n] }"},
	"maps":                 {"Clone": "{ if m == nil { return nil }; clone := make(M); Copy(clone, m); return clone }"},
	"errors": {
		"Is": "{ if err == nil || target == nil { return err == target }; return is(err, target, kilnComparable(target)) }; func kilnComparable(error) bool",
	},
	"strings": {
		"Clone": "{ return string([]byte(s)) }",
		// A Replacer builds its tables on first use, unless the host has. A kernel tries each pair in turn.
		"(*Replacer).Replace": "{ if r.r != nil { return r.r.Replace(s) }; var b Builder; for i, emptied := 0, false; i <= len(s); {" +
			` k := 0; for k < len(r.oldnew) && (!HasPrefix(s[i:], r.oldnew[k]) || emptied && r.oldnew[k] == "") { k += 2 }` +
			`; if emptied = k < len(r.oldnew) && r.oldnew[k] == ""; k < len(r.oldnew) { b.WriteString(r.oldnew[k+1]); i += len(r.oldnew[k]) }` +
			" else { b.WriteString(s[i:min(i+1, len(s))]); i++ } }; return b.String() }",
	},
	"sort": {
		"Slice": "{ n := kilnLength(x); pdqsort_func(kilnSorter(x, less), 0, n, bits.Len(uint(n))) }; func kilnLength(any) int; func kilnSwap(any, int, int)" +
			"; func kilnSorter(x any, less func(i, j int) bool) lessSwap { return lessSwap{less, func(i, j int) { kilnSwap(x, i, j) }} }",
		"SliceStable":   "{ stable_func(kilnSorter(x, less), kilnLength(x)) }",
		"SliceIsSorted": "{ i := kilnLength(x) - 1; for i > 0 && !less(i, i-1) { i-- }; return i <= 0 }",
	},
	// Pointers and interface values lie only in memory that no other thread writes.
	"sync/atomic": {
		"LoadPointer":           "{ return *addr }",
		"StorePointer":          "{ *addr = val }",
		"SwapPointer":           "{ old, *addr = *addr, new; return old }",
		"CompareAndSwapPointer": "{ swapped = *addr == old; if swapped { *addr = new }; return swapped }",
		"(*Value).Load":         "{ return v.v }",
		"(*Value).Store": `{ if val == nil || v.v != nil && !kilnSameType(v.v, val) { panic("sync/atomic: store of nil or of another type into Value") }; v.v = val }` +
			"; func kilnSameType(a, b any) bool",
	},
	// The host's time zone is unknown here, but a time may have it until UTC is called.
	"time": {
		"initLocal":       "{}",
		"unixTime":        "{ return Time{uint64(nsec), sec + unixToInternal, &localLoc} }",
		"(*Location).get": `{ if l == nil { return &utcLoc }; if l == &localLoc { panic("a kernel does not know the local time zone; call UTC first") }; return l }`,
	},
	"hash/crc32": {
		"MakeTable":    "{ if poly == IEEE { return IEEETable }; return simpleMakeTable(poly) }",
		"New":          "{ return &digest{0, tab} }",
		"update":       "{ return simpleUpdate(crc, tab, p) }",
		"ChecksumIEEE": "{ return simpleUpdate(0, IEEETable, data) }",
	},
	"hash/crc64": {
		"MakeTable": "{ return makeTable(poly) }",
		"update":    "{ crc = ^crc; for _, b := range p { crc = crc>>8 ^ tab[byte(crc)^b] }; return ^crc }",
	},
	"internal/chacha8rand":         {"block": "{ block_generic(seed, blocks, counter) }"},
	"crypto/internal/boring/sig":   {"StandardCrypto": "{}"},
	"crypto/internal/constanttime": {"boolToUint8": "{ if b { return 1 }; return 0 }"},
	"crypto/internal/fips140":      {"RecordApproved": "{}", "RecordNonApproved": "{}"},
	"crypto/internal/fips140only":  {"Enforced": "{ return false }"},
}

// unchanging has variables that nothing writes once the substitutes are in place, though their addresses go everywhere.
var unchanging = map[string]bool{"time.utcLoc": true, "time.localLoc": true}

// substitute returns a file's text with its substitutes in place and its lines unmoved, or nil if it has none.
func (p *Program) substitute(pkg *Package, file *ast.File, text []byte) (patched []byte) {
	for _, decl := range slices.Backward(file.Decls) {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || substitutes[pkg.Path][qualifiedName(fn)] == "" {
			continue
		}
		from, to := p.Fset.File(fn.Pos()).Offset(fn.Type.End()), p.Fset.File(fn.Pos()).Offset(fn.End())
		lines := bytes.Repeat([]byte("\n"), bytes.Count(text[from:to], []byte("\n")))
		text = slices.Concat(text[:from], []byte(substitutes[pkg.Path][qualifiedName(fn)]), lines, text[to:])
		patched = text
	}
	return patched
}

func qualifiedName(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return fn.Name.Name
	}
	return "(" + types.ExprString(fn.Recv.List[0].Type) + ")." + fn.Name.Name
}

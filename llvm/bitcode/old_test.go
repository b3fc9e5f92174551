package bitcode_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

// No tool of today writes LLVM's older records, so these modules are spelled out, each record as its code and operands.

// oldModule is as LLVM 3.5 wrote them, with each of the records that later releases replaced.
func oldModule() script {
	const i32, i32Pointer, i1, void, metadata, signature, functionPointer, pair, voidSignature, voidPointer, dbgSignature, dbgPointer = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	const global, function, callee, declare, alias, one, seven = 0, 1, 2, 3, 4, 5, 6
	const next = 10 // the id of the first instruction: the parameters are 7, 8 and 9
	const release, acqRel, seqCst, allThreads = 4, 5, 6, 1
	return block(8,
		rec(1, 1),
		block(17, rec(1, 12), rec(7, 32), rec(8, i32, 0), rec(7, 1), rec(2), rec(16), rec(21, 0, i32, i32Pointer, i32, i1), rec(8, signature, 0),
			rec(18, 0, i32Pointer, i32), rec(21, 0, void), rec(8, voidSignature, 0), rec(21, 0, void, metadata, metadata), rec(8, dbgSignature, 0)),
		rec(7, i32Pointer, 0, seven+1, 0, 3, 0),
		rec(8, functionPointer, 0, 0, 0, 0, 0, 0, 0),
		rec(8, voidPointer, 0, 1, 0, 0, 0, 0, 0),
		rec(8, dbgPointer, 0, 1, 0, 0, 0, 0, 0),
		rec(9, i32Pointer, global, 0, 0),
		block(11, rec(1, i32), rec(4, 1<<1), rec(4, 7<<1)),
		block(15,
			rec(8, i32, one, metadata, 1, i32, one), // a flag, whose name comes later
			chars(1, "Debug Info Version"),
			rec(8, functionPointer, function, void, 0, metadata, 3, metadata, 2), // a null, and a cycle
			rec(8),
			chars(4, "llvm.module.flags"), rec(10, 0), chars(4, "kept"), rec(10, 2), chars(4, "llvm.dbg.cu"), rec(10, 3),
			chars(6, "note", 20)),
		block(14, chars(1, "g", global), chars(1, "f", function), chars(1, "callee", callee), chars(1, "llvm.dbg.declare", declare), chars(1, "a", alias)),
		block(12,
			rec(1, 3),
			block(15, rec(9, i32, next), rec(9, i32, 8, i32, 8)),
			rec(20, 3, 3, 0),    // load
			rec(35, 5, 6, 4, 0), // its location, in a tuple
			rec(34, 0, 0, next+1-declare, next+1-4, next+1-5),
			rec(30, 4, 1),                                        // getelementptr inbounds
			rec(4, 1, 4),                                         // getelementptr
			rec(5, 3, 5, 4),                                      // select
			rec(24, 2, 1, 3, 1),                                  // store volatile
			rec(42, 3, 1, 3, 0, release, allThreads),             // store atomic
			rec(41, 3, 3, 0, seqCst, 0),                          // load atomic
			rec(37, 4, 1, 2, 0, acqRel, allThreads),              // cmpxchg of LLVM 3.4
			rec(37, 5, 1, 2, 1, seqCst, allThreads, 2),           // with an ordering for failure
			rec(37, 6, 1, 2, 0, seqCst, allThreads, seqCst, 1),   // weak, and so with a pair for a result
			rec(13, 0, 0, 1, 2, next+8-callee),                   // invoke
			rec(10, 2),                                           // ret
			rec(40, pair, next+8-callee, 1, 1, 0, next+8-global), // landingpad
			rec(39, 1), // resume
			block(16, rec(11, 2, 20, 3), rec(11, 8, 20, 2), rec(11, 10, 20, 3))))
}

// oldDebugModule is as LLVM 3.7 wrote debug information. Metadata counts from 1 in a node, and from 0 elsewhere.
func oldDebugModule() script {
	const i32, i32Pointer, void, metadata, signature, functionPointer, dbgSignature = 0, 1, 2, 3, 4, 5, 6
	const global, function, declare, two, three, next = 0, 1, 2, 3, 4, 6
	const (
		name = 1 + iota
		id
		key
		globalValue
		functionValue
		twoValue
		threeValue
		flag
		file
		structure
		types
		subroutine
		subprogram
		variable
		constant
		subprograms
		globals
		retained
		imported
		imports
		unit
		local
		deref
		sum
	)
	call := func(expression uint64) script {
		return slices.Concat(rec(34, 0, 0, next-declare, back(next, sum), back(next, local-1), back(next, expression-1)), rec(35, 2, 3, subprogram, 0))
	}
	return block(8,
		rec(1, 1),
		block(17, rec(1, 8), rec(7, 32), rec(8, i32, 0), rec(2), rec(16), rec(21, 0, void, i32Pointer), rec(8, signature, 0),
			rec(21, 0, void, metadata, metadata, metadata), rec(8, dbgSignature, 0)),
		rec(7, i32Pointer, 0, two+1, 0, 3, 0),
		rec(8, signature, 0, 0, 0, 0, 0, 0, 0),
		rec(8, dbgSignature, 0, 1, 0, 0, 0, 0, 0),
		block(11, rec(1, i32), rec(4, 2<<1), rec(4, 3<<1)),
		block(15,
			chars(1, "x"), chars(1, "_ZTS1x"), chars(1, "Debug Info Version"),
			rec(2, i32Pointer, global), rec(2, functionPointer, function), rec(2, i32, two), rec(2, i32, three),
			rec(3, twoValue, key, threeValue),
			rec(16, 0, name, name),
			rec(18, 0, 0x13, name, file, 1, 0, 0, 128, 32, 0, 0, 0, 0, 0, 0, id),
			rec(3, 0, id),
			rec(19, 0, 0, types),
			rec(21, 0, id, name, 0, file, 2, subroutine, 0, 1, 2, 0, 0, 0, 0, 0, functionValue, 0, 0, 0),
			rec(27, 0, unit, name, 0, file, 3, id, 0, 1, globalValue, 0),
			rec(27, 0, unit, name, 0, file, 4, id, 1, 1, threeValue, 0),
			rec(3, subprogram), rec(3, variable, constant), rec(3, structure),
			rec(31, 0, 0x08, unit, id, 9, 0),
			rec(3, imported),
			rec(20, 1, 4, file, name, 0, 0, 0, 0, 1, 0, retained, subprograms, globals, imports, 0),
			rec(28, 0, 0x101, subprogram, name, file, 2, id, 1, 0),
			rec(29, 0, 0x06, 0x22, 8),
			rec(29, 0, 0x1c, 4, 0x9d, 0, 32),
			chars(4, "llvm.module.flags"), rec(10, flag-1), chars(4, "llvm.dbg.cu"), rec(10, unit-1)),
		block(14, chars(1, "g", global), chars(1, "f", function), chars(1, "llvm.dbg.declare", declare)),
		block(12, rec(1, 1), block(15, rec(2, i32Pointer, next-1)), call(deref), call(sum), rec(10)))
}

// back returns how an instruction refers to an id, which may lie ahead of its own.
func back(own, id uint64) uint64 { return (own - id) & math.MaxUint32 }

func TestOldRecords(t *testing.T) {
	for name, c := range map[string]struct {
		module script
		want   []string
	}{
		"3.5": {oldModule(), []string{"cmpxchg weak", "extractvalue", "personality", "@f, null, ", "alias i32"}},
		"3.7": {oldDebugModule(), []string{"DIGlobalVariableExpression", "DW_OP_stack_value", "DW_OP_plus_uconst, 8", "DW_OP_LLVM_fragment", "unit: !"}},
	} {
		t.Run(name, func(t *testing.T) {
			data := c.module.bitcode()
			m := read(t, data)
			for _, problem := range verify.Module(m, verify.Options{}) {
				t.Error(problem)
			}
			ours := text.String(m)
			for _, want := range c.want {
				if !strings.Contains(ours, want) {
					t.Errorf("%q is not in\n%s", want, ours)
				}
			}
			// Both texts go through LLVM, which numbers and orders them its own way.
			got, want := throughLLVM(t, ours), throughLLVM(t, llvmtest.Disassemble(t, 14, data))
			if got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			llvmtest.Assemble(t, 22, ours)
		})
	}
}

// LLVM keeps the declaration of an intrinsic whose calls it has dropped, and we do not.
var unusedIntrinsic = regexp.MustCompile(`(?m)^(; Function Attrs.*|declare void @llvm.dbg.declare.*|attributes #0 = \{ nofree.*)$`)

func throughLLVM(t *testing.T, src string) string {
	src = llvmtest.Disassemble(t, 14, llvmtest.Assemble(t, 14, src))
	return strings.Join(slices.DeleteFunc(strings.Split(unusedIntrinsic.ReplaceAllString(src, ""), "\n"), func(line string) bool { return line == "" }), "\n")
}

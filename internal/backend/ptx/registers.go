package ptx

import (
	"bytes"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// writeRegisterHints steers the assembler's choice of how many registers a thread gets, for the kernels where that is poor.
func writeRegisterHints(out *bytes.Buffer, k *ir.Kernel) {
	product := isRegisterProduct(k)
	if !product && needsSecondGroup(k) {
		out.WriteString(".minnctapersm 2\n")
	} else if holdsLoadsOverCheck(k) || scansRecords(k) {
		out.WriteString(".minnctapersm 1\n")
	}
	if product {
		out.WriteString(".maxnreg 248\n")
	}
}

// scansRecords reports whether a loop without conditionals has all threads load the same eight records, as N-body's does.
// The assembler would keep to 32 registers, and so have only two or three of the loads in flight.
func scansRecords(k *ir.Kernel) bool {
	const many, recordSize = 8, 16
	for loop := range k.Body.All() {
		if loop.Op != ir.OpLoop {
			continue
		}
		body, loads, conditionals := loop.Blocks[0], 0, 0
		for _, v := range body.Values {
			if len(v.Blocks) > 0 {
				conditionals++
			}
			if v.Op != ir.OpLoad || v.Mem.Space != ir.Buffer || v.Type.Size() != recordSize {
				continue
			}
			if counter := slices.Index(body.Params, v.Args[0]); counter >= 0 && loop.Args[counter].Op == ir.OpConst {
				loads++
			}
		}
		if loads >= many && conditionals == 1 { // the one that leaves the loop
			return true
		}
	}
	return false
}

// needsSecondGroup reports whether a group waits for others, and is so long that the assembler might give it
// more than half of a processor's registers. The processor would then have nothing to do during that wait.
func needsSecondGroup(k *ir.Kernel) bool {
	const long, maxThreads = 3000, 256
	all := edit.Summarize(k.Body.Values...)
	if all.Size < long || !all.Has(edit.GroupOps) || edit.Threads(k) > maxThreads {
		return false
	}
	for loop := range k.Body.All() {
		if loop.Op == ir.OpLoop && slices.ContainsFunc(loop.Blocks[0].Values, func(v *ir.Value) bool {
			return v.Op == ir.OpAtomicLoad && v.Mem.Space == ir.Buffer
		}) {
			return true
		}
	}
	return false
}

// holdsLoadsOverCheck reports whether a loop has many loads in flight when it checks an index, as one that gathers does.
// The assembler moves them behind the check to save registers, unless it is told that few groups at a time will do.
func holdsLoadsOverCheck(k *ir.Kernel) bool {
	const many = 12
	for loop := range k.Body.All() {
		if loop.Op != ir.OpLoop {
			continue
		}
		loads := 0
		for _, v := range loop.Blocks[0].Values {
			if v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer {
				loads++
			} else if slices.ContainsFunc(v.Blocks, func(arm *ir.Block) bool { return arm.Terminator().Op == ir.OpReturn }) {
				if loads >= many {
					return true
				}
				break
			}
		}
	}
	return false
}

// isRegisterProduct reports whether a loop multiplies into so many float32 sums that it takes every register it can get.
// Unless a few are kept back, the assembler leaves the operands of most multiply-adds in the same bank, which costs a tenth of the speed.
func isRegisterProduct(k *ir.Kernel) bool {
	const many, mostThreads = 128, 256 // a larger group has fewer registers in any case
	if edit.Threads(k) > mostThreads {
		return false
	}
	for v := range k.Body.All() {
		if v.Op != ir.OpContinue {
			continue
		}
		sums := 0
		for _, x := range v.Args {
			if x.Type == ir.F32 && (x.Op == ir.OpFMA || x.Op == ir.OpMaybeFMA) {
				sums++
			}
		}
		if sums >= many {
			return true
		}
	}
	return false
}

package emit

import (
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// lockedSteps has, for each operation, how %new comes from %old and the operands %x and %y.
var lockedSteps = map[ir.Op]string{
	ir.OpAtomicLoad:  "%new = or i64 %old, 0",
	ir.OpAtomicStore: "%new = or i64 %x, 0",
	ir.OpAtomicSwap:  "%new = or i64 %x, 0",
	ir.OpAtomicAdd:   "%new = add i64 %old, %x",
	ir.OpAtomicAnd:   "%new = and i64 %old, %x",
	ir.OpAtomicOr:    "%new = or i64 %old, %x",
	ir.OpAtomicXor:   "%new = xor i64 %old, %x",
	ir.OpAtomicMin:   "%less = icmp LESS i64 %x, %old\n%new = select i1 %less, i64 %x, i64 %old",
	ir.OpAtomicMax:   "%less = icmp LESS i64 %x, %old\n%new = select i1 %less, i64 %old, i64 %x",
	ir.OpAtomicCAS:   "%same = icmp eq i64 %old, %x\n%new = select i1 %same, i64 %y, i64 %old",
}

// lockedRoutine holds a lock while it changes the two halves. The lanes of a subgroup take turns,
// because one that spun for the lock could keep the lane that holds it from running.
const lockedRoutine = `
define i64 @routine(i32 addrspace(1)* %lock, i32 %lane, i32 %lanes, POINTER %low, i64 %x, i64 %y) noinline convergent {
entry:
  %high = getelementptr inbounds i32, POINTER %low, i64 1
  br label %turn
turn:
  %whose = phi i32 [ 0, %entry ], [ %following, %next ]
  %before = phi i64 [ 0, %entry ], [ %result, %next ]
  %mine = icmp eq i32 %whose, %lane
  br i1 %mine, label %wait, label %next
wait:
  %held = atomicrmw xchg i32 addrspace(1)* %lock, i32 1 seq_cst, align 4
  %free = icmp eq i32 %held, 0
  br i1 %free, label %change, label %wait
change:
  %low32 = load atomic i32, POINTER %low monotonic, align 4
  %high32 = load atomic i32, POINTER %high monotonic, align 4
  %low64 = zext i32 %low32 to i64
  %high64 = zext i32 %high32 to i64
  %upper = shl i64 %high64, 32
  %old = or i64 %upper, %low64
  STEP
  %newLow = trunc i64 %new to i32
  %newUpper = lshr i64 %new, 32
  %newHigh = trunc i64 %newUpper to i32
  WRITE
  store atomic i32 0, i32 addrspace(1)* %lock seq_cst, align 4
  br label %next
next:
  %result = phi i64 [ %before, %turn ], [ %old, %change ]
  %following = add i32 %whose, 1
  %more = icmp ult i32 %following, %lanes
  br i1 %more, label %turn, label %done
done:
  ret i64 %result
}`

const lockedWrite = `store atomic i32 %newLow, POINTER %low monotonic, align 4
  store atomic i32 %newHigh, POINTER %high monotonic, align 4`

// lockedAtomic does an atomic operation on 64 bits, which Metal lacks, under a lock in the status.
func (e *emitter) lockedAtomic(v *ir.Value, pointer llvm.Value, operands []llvm.Value) llvm.Value {
	t, halves := backend.DataType(v), e.pointAt(pointer, llvm.I32)
	source := strings.NewReplacer("STEP", lockedSteps[v.Op], "WRITE", backend.Either(v.Op.Writes(), lockedWrite, "")).Replace(lockedRoutine)
	source = strings.NewReplacer("POINTER", halves.Type().String(), "LESS", backend.Either(t.IsSigned(), "slt", "ult")).Replace(source)
	routine := e.symbols.Routine(strings.Join([]string{"kiln", v.Op.String(), t.String(), air.SpaceNames[halves.Type().AddrSpace]}, "."), source)
	lock := e.address(e.Gate, backend.Position{Offset: abi.GateLock}, llvm.I32)
	args := append([]llvm.Value{lock, e.builtin(ir.OpLane, llvm.I32), e.builtin(ir.OpLanes, llvm.I32), halves}, operands...)
	return e.Call(routine, append(args, i64(0), i64(0))[:len(routine.Params)]...)
}

package ptx

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

const (
	sharedName   = "$shared"
	swizzleAlign = tiles.SwizzleAlign
)

// placeShared puts all shared arrays in one block, where the launch must supply their memory or
// a matrix unit needs them aligned. It returns the bytes that the kernel needs.
func (w *writer) placeShared(bytes int, aligns bool) int {
	if bytes <= abi.StaticShared && !aligns {
		return bytes
	}
	bytes = w.packShared()
	w.declareShared(bytes)
	return bytes
}

// packShared gives each shared array its place in the block, and returns the block's size.
func (w *writer) packShared() (bytes int) {
	w.shared = map[*ir.Memory]int{}
	for _, aligned := range []bool{true, false} {
		for _, m := range w.kernel.Arrays {
			if m.Space == ir.Shared && (m.Size()%swizzleAlign == 0) == aligned {
				w.shared[m] = abi.Align(bytes, 16)
				bytes = w.shared[m] + int(m.Size())
			}
		}
	}
	return bytes
}

func (w *writer) declareShared(bytes int) {
	if bytes > abi.StaticShared {
		fmt.Fprintf(&w.globals, ".extern .shared .align %d .b8 %s[];\n", swizzleAlign, sharedName)
	} else {
		fmt.Fprintf(&w.globals, ".shared .align %d .b8 %s[%d];\n", swizzleAlign, sharedName, max(bytes, 1))
	}
}

// sharedAt returns the address of the position in v's first operand.
func (w *writer) sharedAt(v *ir.Value) operand {
	return "[" + w.typed("add", ir.U32, w.base(v.Mem), w.Scalar(v.Args[0])) + "]"
}

// target translates the instructions that package tiles leaves.
func (w *writer) target(v *ir.Value) []operand {
	switch v.Intrinsic {
	case intrinsic.Copy:
		from := w.def(double, "cvta.to.global.u64", w.inRegister(w.Scalar(v.Args[1]), ir.U64))
		operands := []operand{w.sharedAt(v), "[" + from + "]", w.Scalar(v.Args[3])}
		if inside := v.Args[2]; inside.Op != ir.OpConst || inside.Imm == 0 {
			operands = append(operands, w.def(predicate, "not.pred", w.Scalar(inside)))
		}
		w.emit("cp.async"+backend.Either(v.Args[3].Imm == 16, ".cg", ".ca")+".shared.global", operands...)
	case intrinsic.CopyCommit:
		w.emit("cp.async.commit_group")
	case intrinsic.CopyWait:
		w.emit("cp.async.wait_group", w.Scalar(v.Args[0]))
	case intrinsic.WarpLoad:
		words := w.newLanes(v.Type)
		w.emit("ldmatrix.sync.aligned.m8n8.x4"+backend.Either(v.Args[1].Imm != 0, ".trans", "")+".shared.b16", list(words...), w.sharedAt(v))
		return words
	case intrinsic.WarpStore:
		w.emit("stmatrix.sync.aligned.m8n8.x4.shared.b16", w.sharedAt(v), w.registerList(v.Args[1:]))
	case intrinsic.Permute:
		return []operand{w.def(word, "prmt.b32", w.Flatten(v.Args)...)}
	case intrinsic.WarpMulAdd:
		sums := w.newLanes(v.Type)
		form := "m16n8k32.row.col.s32.s8.s8.s32"
		if elem := ir.Type(v.Args[0].Imm); elem != ir.I8 {
			form = fmt.Sprintf("m16n8k16.row.col.f32.%v.%[1]v.f32", elem)
		}
		w.emit("mma.sync.aligned."+form, list(sums...), w.registerList(v.Args[1:5]), w.registerList(v.Args[5:7]), w.registerList(v.Args[7:]))
		return sums
	default:
		return w.warpGroup(v)
	}
	return nil
}

func (w *writer) registerList(values []*ir.Value) operand {
	var registers []operand
	for _, v := range values {
		registers = append(registers, w.inRegister(w.Scalar(v), v.Type))
	}
	return list(registers...)
}

// warpGroup translates wgmma. The value of a GroupHold is all the registers that the unit adds to.
func (w *writer) warpGroup(v *ir.Value) (result []operand) {
	switch v.Intrinsic {
	case intrinsic.GroupAddress:
		return []operand{w.base(v.Mem)}
	case intrinsic.GroupPublish:
		w.emit("fence.proxy.async.shared::cta")
	case intrinsic.GroupHold:
		zero := v.Args[0].Imm != 0 && !slices.ContainsFunc(v.Args[1:], func(x *ir.Value) bool { return x.Op != ir.OpConst || x.Imm != 0 })
		for _, x := range v.Args[1:] {
			result = append(result, w.register(word))
			if !zero {
				w.emit("mov"+suffix(x.Type), result[len(result)-1], w.Scalar(x))
			}
		}
		w.unset[v], w.holding[v] = zero, true
	case intrinsic.GroupBegin:
		w.emit("wgmma.fence.sync.aligned")
	case intrinsic.GroupMulAdd:
		w.groupMulAdd(v)
	case intrinsic.GroupCommit:
		w.emit("wgmma.commit_group.sync.aligned")
	case intrinsic.GroupWait:
		w.emit("wgmma.wait_group.sync.aligned", w.Scalar(v.Args[0]))
	case intrinsic.GroupTake:
		delete(w.holding, v.Args[0])
		return w.Lanes(v.Args[0])[v.Args[1].Imm:][:v.Type.Lanes()]
	default:
		return w.betweenRoles(v)
	}
	return result
}

func (w *writer) groupMulAdd(v *ir.Value) {
	held, cols, args := v.Args[0], int(v.Args[1].Imm), v.Args[2:]
	sums := w.Lanes(held)
	sums = sums[:min(len(sums), cols/2)]
	adds := w.constant(ir.Bool, backend.Either[uint64](w.unset[held], 0, 1))
	w.unset[held] = false
	operands := []operand{list(sums...), w.registerList(args[4:]), w.Scalar(args[3]), adds}
	elem := ir.Type(args[0].Imm)
	if elem.IsFloat() {
		operands = append(operands, "1", "1") // the factors keep their signs
	}
	if elem.Bits() == 16 { // only these can be transposed
		if inMemory := len(args[4:]) == 1; inMemory {
			operands = append(operands, w.Scalar(args[1]))
		}
		operands = append(operands, w.Scalar(args[2]))
	}
	w.emit(fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%d%s", 2*len(sums), groupForms[elem]), operands...)
}

// groupForms has the depth and the types of wgmma, by the factors' element.
var groupForms = map[ir.Type]string{
	ir.F16:    "k16.f32.f16.f16",
	ir.BF16:   "k16.f32.bf16.bf16",
	ir.I8:     "k32.s32.s8.s8",
	ir.F8E4M3: "k32.f32.e4m3.e4m3",
	ir.F8E5M2: "k32.f32.e5m2.e5m2",
}

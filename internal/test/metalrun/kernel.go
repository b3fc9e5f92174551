package metalrun

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/text"
)

// builtins are in the order of the runtime's table, which has four words for each.
var builtins = strings.Fields(`dispatch_quadgroups_per_threadgroup dispatch_simdgroups_per_threadgroup
	quadgroup_index_in_threadgroup quadgroups_per_threadgroup simdgroup_index_in_threadgroup simdgroups_per_threadgroup
	thread_index_in_quadgroup thread_index_in_simdgroup thread_index_in_threadgroup thread_execution_width threads_per_simdgroup
	dispatch_threads_per_threadgroup grid_origin grid_size thread_position_in_grid thread_position_in_threadgroup
	threadgroup_position_in_grid threadgroups_per_grid threads_per_grid threads_per_threadgroup`)

const threadgroupSpace = 3

type kernel struct {
	index      int
	meets      int // 1 if its threads may wait for each other
	maxThreads int
	buffers    []buffer
}

type buffer struct {
	threadgroup       bool
	slot, size, align int
}

// accepts checks what Metal's validation layer would.
func (k *kernel) accepts(d Dispatch) error {
	if threads := d.Group[0] * d.Group[1] * d.Group[2]; threads < 1 || threads > k.maxThreads {
		return fmt.Errorf("a group has %d threads, and the limit is %d", threads, k.maxThreads)
	}
	for _, b := range k.buffers {
		offsets := d.Buffers
		if b.threadgroup {
			offsets = d.Threadgroup
		}
		if b.slot >= min(len(offsets), slots) {
			return fmt.Errorf("slot %d is not bound", b.slot)
		}
		if at := offsets[b.slot]; at != Nil && (at%b.align != 0 || at+b.size > len(d.Memory)) {
			return fmt.Errorf("slot %d needs %d bytes at a multiple of %d", b.slot, b.size, b.align)
		}
	}
	return nil
}

// retarget returns the module as text for this processor, with its stand-ins and a table of entry points.
func (p *Program) retarget(m *llvm.Module) (string, error) {
	m.Triple, m.DataLayout = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]+"-linux-gnu", ""
	for _, v := range m.Variables {
		if v.Typ.AddrSpace == threadgroupSpace {
			v.Section = "threadgroup"
		}
	}
	p.kernels = map[string]*kernel{}
	entries, meets := m.Named("air.kernel"), meeting(m)
	entryType := llvm.Func(llvm.Void, llvm.Pointer(llvm.I64, 0), llvm.Pointer(llvm.I32, 0))
	var table []llvm.Value
	for i, n := range entries {
		f, k := n.Ops[0].(*llvm.Function), &kernel{index: i, maxThreads: 1024}
		p.kernels[f.Name] = k
		if meets[f] {
			k.meets = 1
		}
		if limit, ok := n.Ops[len(n.Ops)-1].(*llvm.Node); ok && len(n.Ops) > 3 {
			k.maxThreads = number(limit, "air.max_work_group_size")
		}
		entry := m.NewFunction(fmt.Sprint("metalrun.entry.", i), entryType)
		if err := k.bind(llvm.NewBuilder(m).AtEnd(entry.NewBlock("")), f, n.Ops[2].(*llvm.Node)); err != nil {
			return "", fmt.Errorf("kernel %s: %w", f.Name, err)
		}
		table = append(table, entry)
	}
	all := llvm.ConstAggregate(llvm.Array(uint64(len(table)), llvm.Pointer(entryType, 0)), table...)
	m.NewVariable("kiln_kernels", all.Typ, 0, all).Constant = true
	m.RemoveNamed("air.kernel")
	description := llvm.ConstBytes(p.describe(m) + "\x00")
	m.NewVariable("kiln_description", description.Type(), 0, description).Constant = true

	s := standIns{declared: map[string]bool{}, memoryOrders: hasMemoryOrders(m)}
	for _, f := range m.Functions {
		if !f.IsDeclaration() {
			f.Linkage, f.Visibility, f.Name = llvm.Internal, llvm.DefaultVisibility, "metal."+f.Name // apart from the C library's
		} else if strings.HasPrefix(f.Name, "air.") && !s.define(f.Name) {
			return "", fmt.Errorf("no stand-in is known for %s", f.Name)
		}
		for in := range f.Instrs() {
			if in.Call != nil {
				in.Call.Bundles = nil // llc knows few
			}
		}
	}
	return declarationOfAIR.ReplaceAllString(text.String(m), "") + s.String(), nil
}

// hasMemoryOrders reports whether the module is of AIR 2.9 or later.
func hasMemoryOrders(m *llvm.Module) bool {
	return slices.ContainsFunc(m.Named("air.version"), func(n *llvm.Node) bool {
		return n.Ops[0].(*llvm.IntConst).V == 2 && n.Ops[1].(*llvm.IntConst).V >= 9
	})
}

var declarationOfAIR = regexp.MustCompile(`(?m)^declare .*@air\..*$`)

// meeting returns the functions that lead to a barrier or a simd operation.
func meeting(m *llvm.Module) map[*llvm.Function]bool {
	meets := map[*llvm.Function]bool{}
	for changed := true; changed; {
		changed = false
		for _, f := range m.Functions {
			for in := range f.Instrs() {
				if g := in.Callee(); g != nil && !meets[f] && (meets[g] || strings.HasPrefix(g.Name, "air.simd") || g.Name == "air.wg.barrier") {
					meets[f], changed = true, true
				}
			}
		}
	}
	return meets
}

func after(n *llvm.Node, key string) llvm.Value {
	if i := slices.Index(n.Ops, llvm.Value(llvm.MDString(key))); i >= 0 {
		return n.Ops[i+1]
	}
	return nil
}

func number(n *llvm.Node, key string) int {
	if c, ok := after(n, key).(*llvm.IntConst); ok {
		return int(c.V)
	}
	return 0
}

var builtinTypeName = regexp.MustCompile(`^(uint|ushort)([23]?)$`)

// bind writes a function that calls f with what the metadata asks for.
func (k *kernel) bind(b *llvm.Builder, f *llvm.Function, nodes *llvm.Node) error {
	entry, args := b.Block().Func, make([]llvm.Value, len(f.Params))
	word := func(table *llvm.Param, i int) llvm.Value {
		return b.Load(table.Typ.Elem, b.GEP(table.Typ.Elem, table, llvm.ConstInt(llvm.I32, int64(i))))
	}
	for _, op := range nodes.Ops {
		n := op.(*llvm.Node)
		position, kind := n.Ops[0].(*llvm.IntConst).V, strings.TrimPrefix(string(n.Ops[1].(llvm.MDString)), "air.")
		t := f.Params[position].Typ
		if kind == "buffer" || kind == "indirect_buffer" {
			bound := buffer{t.AddrSpace == threadgroupSpace, number(n, "air.location_index"), number(n, "air.buffer_size"), number(n, "air.arg_type_align_size")}
			index := bound.slot
			k.buffers = append(k.buffers, bound)
			if bound.threadgroup {
				index += slots
			}
			args[position] = b.Cast(llvm.OpIntToPtr, word(entry.Params[0], index), t)
			continue
		}
		typeName, _ := after(n, "air.arg_type_name").(llvm.MDString)
		row, match := slices.Index(builtins, kind), builtinTypeName.FindStringSubmatch(string(typeName))
		if row < 0 || match == nil {
			return fmt.Errorf("cannot supply a %s of type %s", kind, typeName)
		}
		lane := func(i int) llvm.Value {
			if match[1] == "ushort" {
				return b.Cast(llvm.OpTrunc, word(entry.Params[1], 4*row+i), llvm.I16)
			}
			return word(entry.Params[1], 4*row+i)
		}
		v := lane(0)
		if match[2] != "" {
			lanes := int(match[2][0] - '0')
			v = llvm.Undef(llvm.Vector(uint64(lanes), v.Type()))
			for i := range lanes {
				v = b.Op(llvm.OpInsertElement, v, lane(i), llvm.ConstInt(llvm.I32, int64(i)))
			}
		}
		args[position] = v
		if v.Type() != t {
			return fmt.Errorf("parameter %d is a %v, but is described as %s", position, t, typeName)
		}
	}
	if i := slices.Index(args, nil); i >= 0 {
		return fmt.Errorf("parameter %d is not described", i)
	}
	b.Call(f, args...)
	b.Ret()
	return nil
}

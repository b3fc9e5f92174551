package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// A numbering maps the address spaces of another target to Metal's.
// One that can reach all memory becomes space 0, where the spaces pass finds out what a pointer points to.
type numbering map[int]int

var (
	amdgcnSpaces = numbering{1: air.Device, 3: air.Threadgroup, 4: air.Constant, 5: air.Thread, 6: air.Constant}
	nvptxSpaces  = numbering{1: air.Device, 2: air.Constant, 3: air.Threadgroup, 4: air.Constant, 5: air.Thread, 101: air.Constant}
	// spirSpaces are also those of OpenCL's kernel_arg_addr_space, on any target.
	spirSpaces = numbering{1: air.Device, 2: air.Constant, 3: air.Threadgroup, 4: air.Thread, 5: air.Device, 6: air.Device}
)

// gpuSpaces returns the numbering of a GPU's triple, or nil. Any other module is taken to use Metal's numbers.
func gpuSpaces(triple string) numbering {
	switch {
	case strings.HasPrefix(triple, "amdgcn"):
		return amdgcnSpaces
	case strings.HasPrefix(triple, "nvptx"):
		return nvptxSpaces
	case strings.HasPrefix(triple, "spir"):
		return spirSpaces
	}
	return nil
}

// isJuliaSpace reports whether a space is one of those by which Julia's collector tells pointers apart.
func isJuliaSpace(space int) bool { return 10 <= space && space <= 13 }

// An origin is what a module says of the machine and the language that it was made for.
type origin struct {
	triple string
	spaces numbering
	layout *llvm.Layout // nil if the module names none
	openCL bool
}

func (u *unit) origin() origin {
	o := origin{triple: u.m.Triple, spaces: gpuSpaces(u.m.Triple)}
	o.openCL = len(u.m.Named("opencl.ocl.version")) > 0 ||
		slices.ContainsFunc(u.m.Functions, func(f *llvm.Function) bool { return f.CallConv == callSPIRKernel })
	if layout, err := llvm.ParseLayout(u.m.DataLayout); err == nil && u.m.DataLayout != "" {
		o.layout = layout
	}
	return o
}

// checkOrigin refuses code for a machine that is too unlike Metal's.
func (u *unit) checkOrigin(o origin) {
	if o.layout != nil && (o.layout.BigEndian || o.layout.Size(llvm.Ptr) != 8 && o.spaces == nil) {
		u.refuse(nil, "the module is for %q, but Metal needs one for a little-endian target with 64-bit pointers", o.triple)
	}
	if strings.TrimSpace(u.m.Asm) != "" {
		u.refuse(nil, "Metal has no assembly language, and the module holds some")
	}
	for _, name := range []string{"llvm.global_ctors", "llvm.global_dtors"} {
		if v := u.m.Variable(name); v != nil && v.ValueType.Len > 0 {
			u.refuse(v, "Metal runs no constructors or destructors, and %s lists some", air.Name(v))
		}
	}
}

// translateOrigin gives the module Metal's address spaces, and keeps its data where its own target put it.
func (u *unit) translateOrigin(o origin, declared map[llvm.Value]int) {
	for _, f := range u.m.Functions {
		if o.openCL && f.IsDeclaration() {
			f.Attrs.Func = f.Attrs.Func.With(llvm.StringAttr(air.MarkOpenCL, ""))
		}
	}
	foreignSpaces := o.spaces != nil || o.openCL || u.usesType(func(t *llvm.Type) bool { return isJuliaSpace(t.AddrSpace) })
	layouts := layouts{source: o.layout, air: u.layout, differing: map[*llvm.Type]bool{}}
	foreignLayout := o.layout != nil && u.usesType(layouts.differ)
	if !foreignSpaces && !foreignLayout {
		return
	}
	u.keepOnlyLines()
	u.checkFixedVariables(declared)
	u.prune()
	u.makePointersOpaque()
	if foreignLayout {
		u.keepLayout(layouts)
	}
	if foreignSpaces {
		u.translateSpaces(o, declared)
	}
}

// declaredSpaces returns Metal's space for each variable and each pointer parameter.
func (u *unit) declaredSpaces(o origin) map[llvm.Value]int {
	declared := map[llvm.Value]int{}
	translate := func(space int) int {
		if o.spaces == nil && space <= air.Threadgroup {
			return space
		}
		return o.spaces[space]
	}
	for _, v := range u.m.Variables {
		declared[v] = translate(v.Typ.AddrSpace)
		if !o.openCL || o.spaces != nil || v.Constant {
			continue
		}
		// For a CPU, clang tells OpenCL's local variables from its global ones only by leaving them undefined.
		declared[v] = air.Device
		if v.Linkage.IsLocal() && isSpecial(v.Init) && !llvm.IsZero(v.Init) {
			declared[v] = air.Threadgroup
		}
	}
	for _, f := range u.m.Functions {
		listed := f.Metadata.Get("kernel_arg_addr_space")
		for i, p := range f.Params {
			declared[p] = translate(p.Typ.AddrSpace)
			if listed == nil || len(listed.Ops) != len(f.Params) {
				continue
			}
			if space, ok := listed.Ops[i].(*llvm.IntConst); ok {
				declared[p] = spirSpaces[int(space.V)]
			}
		}
	}
	return declared
}

// translateSpaces moves every pointer to space 0, except for the variables and the parameters of roots.
// The other target's spaces cannot simply be renumbered: it may keep in device memory what Metal has in constant memory.
func (u *unit) translateSpaces(o origin, declared map[llvm.Value]int) {
	var madeUp []*llvm.Instr // addresses in threadgroup memory that nothing but their type says to be there
	for _, f := range u.m.Functions {
		for in := range f.Instrs() {
			if in.Op == llvm.OpIntToPtr && in.Typ.AddrSpace == air.Threadgroup {
				madeUp = append(madeUp, in)
			}
		}
	}
	u.substitute(substitution{leaf: func(t *llvm.Type) *llvm.Type {
		_, known := o.spaces[t.AddrSpace]
		known = known || isJuliaSpace(t.AddrSpace) || o.spaces == nil && t.AddrSpace <= air.Threadgroup
		if t.IsPointer() && known || t.Kind == llvm.TargetKind && t.Name == "spirv.Event" {
			return llvm.Ptr
		}
		return t
	}})
	for _, in := range madeUp {
		address := llvm.NewBuilder(u.m).Before(in).Cast(llvm.OpIntToPtr, in.Args[0], llvm.Pointer(nil, air.Threadgroup))
		address.Pos = in.Pos
		in.Op, in.Args[0] = llvm.OpAddrSpaceCast, address
	}
	u.renameMemoryIntrinsics()
	anchors := map[llvm.Value]llvm.Value{}
	for _, v := range u.m.Variables {
		switch space := declared[v]; {
		case space == air.Threadgroup:
			v.Typ = llvm.Pointer(nil, space)
			anchors[v] = llvm.ConstCast(llvm.OpAddrSpaceCast, v, llvm.Ptr)
		case space != air.Thread && isSetByHost(v):
			v.Attrs = v.Attrs.With(llvm.StringAttr(air.MarkBuffer, air.SpaceNames[space]))
		case !v.IsDeclaration():
			// It becomes a table, which no host can set.
			v.ExternallyInitialized, v.Linkage, v.Visibility = false, llvm.Internal, llvm.DefaultVisibility
		}
	}
	u.m.Replace(anchors)
	for _, f := range u.roots() {
		u.anchorParams(f, declared)
	}
	u.makeCallsDirect()
}

// renameMemoryIntrinsics drops the declarations whose names speak of spaces that their types no longer have.
func (u *unit) renameMemoryIntrinsics() {
	u.rewriteAll(func(_ *llvm.Builder, in *llvm.Instr) llvm.Value {
		if name := memoryIntrinsic(in); name != "" {
			in.Call.Callee = u.memoryFunction(name, in.Args)
		}
		return in
	})
	u.prune()
}

// isSetByHost reports whether a variable in a GPU's memory has no value to speak of until the host or a kernel gives it one.
func isSetByHost(v *llvm.Variable) bool {
	mayChange := v.ExternallyInitialized || !v.Constant
	return mayChange && v.Init != nil && (isSpecial(v.Init) || llvm.IsZero(v.Init))
}

// checkFixedVariables refuses a write to a variable in device memory that has a first value.
// The variable becomes a constant, which would be wrong even for a kernel that only reads it.
func (u *unit) checkFixedVariables(declared map[llvm.Value]int) {
	reached := air.Reach(mapped(u.roots(), func(f *llvm.Function) llvm.GlobalValue { return f })...)
	for _, f := range u.m.Functions {
		for in := range f.Instrs() {
			v, ok := objectOf(writtenThrough(in)).(*llvm.Variable)
			if ok && reached[v] && declared[v] == air.Device && !isSetByHost(v) {
				u.refuse(in, "this writes to %s, which Metal cannot give a first value: let it start as zero, and fill its buffer from the host", air.Name(v))
			}
		}
	}
}

// objectOf returns the pointer under any casts and offsets.
func objectOf(pointer llvm.Value) llvm.Value {
	for range llvm.MaxNesting { // unreachable code may hold a cycle
		in, _ := pointer.(*llvm.Instr)
		if e, ok := pointer.(*llvm.Expr); ok {
			in = e.Instr()
		}
		if in == nil || in.Op != llvm.OpGetElementPtr && in.Op != llvm.OpBitCast && in.Op != llvm.OpAddrSpaceCast {
			break
		}
		pointer = in.Args[0]
	}
	return pointer
}

func (u *unit) anchorParams(f *llvm.Function, declared map[llvm.Value]int) {
	casts := map[llvm.Value]llvm.Value{}
	u.prepend(f, func(b *llvm.Builder) {
		for i, p := range f.Params {
			attrs := f.Attrs.Param(i)
			if copied, ok := attrs.Get("byref"); ok && isKernel(f) {
				f.Attrs.SetParam(i, attrs.Without("byref").With(llvm.Attr{Name: "byval", Type: copied.Type}))
			} else if p.Typ == llvm.Ptr && declared[p] != air.Thread && !attrs.Has("byval") {
				f.Params[i] = &llvm.Param{Name: p.Name, Typ: llvm.Pointer(nil, declared[p]), Func: f}
				casts[p] = b.Cast(llvm.OpAddrSpaceCast, f.Params[i], llvm.Ptr)
			}
		}
	})
	resign(f, f.ValueType.Elem)
	f.Replace(casts)
}

// readAnnotations takes over what OpenCL and CUDA say of kernels in metadata.
func (u *unit) readAnnotations() {
	for _, n := range u.m.Named("nvvm.annotations") {
		if len(n.Ops) < 2 {
			continue
		}
		if f, ok := n.Ops[0].(*llvm.Function); ok && slices.Contains(n.Ops, llvm.Value(llvm.MDString("kernel"))) {
			f.CallConv = air.CallKernel
		}
	}
	u.m.RemoveNamed("nvvm.annotations")
	for _, f := range u.m.Functions {
		if names := f.Metadata.Get("kernel_arg_name"); names != nil && len(names.Ops) == len(f.Params) {
			nameParams(f, names)
		}
	}
}

func nameParams(f *llvm.Function, names *llvm.Node) {
	taken := map[string]bool{}
	for _, name := range f.Locals() {
		taken[name] = true
	}
	for i, p := range f.Params {
		name, _ := names.Ops[i].(llvm.MDString)
		if p.Name == "" && !taken[string(name)] {
			p.Name = string(name)
			taken[p.Name] = true
		}
	}
}

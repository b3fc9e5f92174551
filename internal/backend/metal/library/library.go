// Package library writes the functions that LLVM IR from another compiler calls but does not define:
// parts of C's library, OpenCL's builtins, CUDA's and HIP's, and the intrinsics that need control flow.
//
// The bodies are ordinary LLVM IR with opaque pointers in address space 0. They may call simple llvm.* intrinsics,
// air.* functions and builtins, and use double and wide integers, all of which later passes deal with.
package library

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

type value = expr.Value

// A Library adds to one module.
type Library struct {
	module    *llvm.Module
	symbols   *air.Symbols
	variables map[string]*llvm.Variable // in threadgroup memory, by purpose
}

// New returns the library for a module that has opaque pointers.
func New(m *llvm.Module, symbols *air.Symbols) *Library {
	return &Library{m, symbols, map[string]*llvm.Variable{}}
}

// A call is the inside of a function that is being written.
type call struct {
	expr.Builder
	library *Library
	args    []value
	result  *llvm.Type    // as declared
	sites   []*llvm.Instr // the calls of the function
}

// A body writes a function, and returns its result.
type body func(c call) value

// of makes a body of a function of the arguments alone.
func of(f func(args []value) value) body { return func(c call) value { return f(c.args) } }

// find returns the body for a symbol, or nil.
func find(symbol string) body {
	if name, ok := strings.CutPrefix(symbol, "llvm."); ok {
		return findIntrinsic(name)
	}
	for _, lookup := range []func(string) body{findC, findCType, findRust, findLibdevice, findROCm, findJulia} {
		if found := lookup(symbol); found != nil {
			return found
		}
	}
	return nil
}

// MayDefine reports whether f is a declaration that the library has a body for.
func MayDefine(f *llvm.Function) bool { return f.IsDeclaration() && bodyOf(f) != nil }

func bodyOf(f *llvm.Function) body {
	if found := findDoubleIntrinsic(f); found != nil {
		return found
	}
	if f.ValueType.Variadic {
		return nil
	}
	if _, isOpenCL := f.Attrs.Func.Lookup(air.MarkOpenCL); isOpenCL && strings.HasPrefix(f.Name, "_Z") {
		return findOpenCL(f.Name)
	}
	return find(f.Name)
}

// A refusal says why a function cannot be written, in words that follow its name. Bodies panic with it.
type refusal string

// errMisfit is for a declaration that has a known name and an unknown type.
var errMisfit = errors.New("is not declared as its library declares it")

// try turns the panics of a body into an error. A body does not check its arguments:
// if they are too few or of the wrong types, indexing them or building an instruction panics.
func try(write func()) (err error) {
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case refusal:
			err = errors.New(string(reason))
		default:
			err = fmt.Errorf("%w (%v)", errMisfit, reason)
		}
	}()
	write()
	return nil
}

// Define gives f its body. The error continues a sentence that starts with f's name.
func (l *Library) Define(f *llvm.Function, sites []*llvm.Instr) error {
	write, name := bodyOf(f), f.Name
	err := try(func() {
		expr.Define(l.module, l.symbols, f, func(b expr.Builder, params []value) value {
			c := call{b, l, params, f.ValueType.Elem, sites}
			if !returnsInMemory(f, sites) {
				return recast(write(c), c.result)
			}
			destination := params[0]
			c.args = params[1:]
			destination.Store(write(c))
			return value{}
		})
	})
	if err != nil {
		return err
	}
	f.Attrs.Func = llvm.Keywords("alwaysinline")
	dropIntrinsicAttrs(&f.Attrs)
	for _, site := range sites {
		site.Call.Attrs.Func = nil
		dropIntrinsicAttrs(&site.Call.Attrs)
	}
	// Apple's compiler would take the body of a C function, or of an intrinsic, for its own.
	f.Name = "kiln." + name
	return nil
}

// returnsInMemory reports whether the first parameter says where the result goes. Clang may mark only the calls so.
func returnsInMemory(f *llvm.Function, sites []*llvm.Instr) bool {
	return f.Attrs.Param(0).Has("sret") || len(sites) > 0 && sites[0].Call.Attrs.Param(0).Has("sret")
}

func dropIntrinsicAttrs(attrs *llvm.Attrs) {
	attrs.Result = attrs.Result.Without("dereferenceable", "align", "noalias")
	for i, set := range attrs.Params {
		if !set.Has("byval") {
			set = set.Without("align")
		}
		attrs.SetParam(i, set.Without("immarg", "elementtype"))
	}
}

// recast returns v in the type as which a calling convention passes it.
func recast(v value, t *llvm.Type) value {
	from := v.Type()
	switch {
	case t == llvm.Void:
		return value{}
	case from == t:
		return v
	case from.IsInt() && t.IsInt():
		return v.Signed(!v.Unsigned && from != llvm.I1).To(t)
	case from == llvm.Void, from.IsPointer(), t.IsPointer(), from.Bits > 0 && t.Bits > 0:
		panic(fmt.Sprintf("%v for %v", t, from))
	}
	room := v.B.Local(llvm.Struct(from, t)) // large and aligned enough for either
	room.Store(v)
	return room.Load(t).Signed(!v.Unsigned)
}

var (
	rustLibrary = regexp.MustCompile(`^_ZN(4core|3std|5alloc)\d.*17h[0-9a-f]{16}E|^_R[^C]*Cs[[:alnum:]]+_(4core|3std|5alloc|7___rustc)\d`)
	rustPanic   = regexp.MustCompile(`(4core|3std)9panicking|rust_begin_unwind`)
	aborts      = regexp.MustCompile(`^(abort|exit|__assert_fail|__assertfail|__assert_rtn|__stack_chk_fail|__cxa_pure_virtual|_ZSt9terminatev|` +
		`_ZSt21__glibcxx_assert_fail\w+|i?jl_(throw|error|type_error|bounds_error\w*))$`)
)

// EndsProgram reports whether f is a panic of Rust's library, a failed assertion or the like.
func EndsProgram(f *llvm.Function) bool {
	if !f.Attrs.Func.Has("noreturn") || !rustLibrary.MatchString(f.Name) {
		return f.IsDeclaration() && aborts.MatchString(f.Name)
	}
	// Any other body stays: it may be generic, and run the user's code first.
	return f.IsDeclaration() || rustPanic.MatchString(f.Name)
}

var (
	printing   = regexp.MustCompile(`printf|^f?put(s|c|char)$`)
	allocation = regexp.MustCompile(`^(malloc|calloc|realloc|free|_Zn[wa]m|_Zd[la]Pv\w*)$|__rust_(alloc|dealloc|realloc|no_alloc)`)
)

// Advice continues a message that says that a symbol is undefined.
func Advice(symbol string) string {
	switch {
	case printing.MatchString(symbol):
		return ": a kernel from LLVM IR cannot print"
	case allocation.MatchString(symbol):
		return ": Metal has no heap"
	case strings.Contains(symbol, "ocl_image"), strings.Contains(symbol, "sampler_initializer"):
		return ": Kiln does not translate images and samplers"
	case rustLibrary.MatchString(symbol), strings.HasPrefix(symbol, "_R"):
		return ": it is in Rust's library, which rustc adds to the module under --crate-type cdylib -C lto --emit link,llvm-bc"
	}
	return ", and neither Metal nor Kiln supplies it: add its definition with llvm-link"
}

func findJulia(symbol string) body {
	switch symbol {
	case "julia.pointer_from_objref":
		return func(c call) value { return c.args[0] }
	case "julia.gc_loaded":
		return func(c call) value { return c.args[1] }
	}
	return nil
}

package library

import (
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// A paramType is a parameter of an OpenCL builtin as its mangled name describes it.
// The declaration is not enough: it has no signs, and a calling convention may have changed its types.
type paramType struct {
	number   *llvm.Type // a scalar or a vector, or what a pointer leads to; nil for anything else
	unsigned bool
	pointer  bool
	local    bool // it points to local memory
}

var mangledScalars = map[string]paramType{
	"v": {}, "b": {number: llvm.I1, unsigned: true},
	"c": {number: llvm.I8}, "a": {number: llvm.I8}, "h": {number: llvm.I8, unsigned: true},
	"s": {number: llvm.I16}, "t": {number: llvm.I16, unsigned: true},
	"i": {number: llvm.I32}, "j": {number: llvm.I32, unsigned: true},
	"l": {number: llvm.I64}, "m": {number: llvm.I64, unsigned: true},
	"Dh": {number: llvm.Half}, "DF16_": {number: llvm.Half}, "f": {number: llvm.Float}, "d": {number: llvm.Double},
}

// A demangler reads the part of the Itanium C++ ABI's mangling that OpenCL's builtins use.
type demangler struct {
	rest   string
	seen   []paramType // what S_, S0_ and so on stand for
	failed bool
}

const maxBuiltinName = 200

// demangle returns a function's name and parameters, or "" if the symbol is not of this form.
func demangle(symbol string) (name string, params []paramType) {
	rest, ok := strings.CutPrefix(symbol, "_Z")
	if !ok || len(symbol) > maxBuiltinName {
		return "", nil
	}
	d := &demangler{rest: rest}
	name = d.name()
	for d.rest != "" && d.rest != "v" && !d.failed {
		params = append(params, d.paramType())
	}
	if d.failed {
		return "", nil
	}
	return name, params
}

func (d *demangler) skip(prefix string) (found bool) {
	d.rest, found = strings.CutPrefix(d.rest, prefix)
	return found
}

func (d *demangler) name() (name string) {
	name, d.rest = air.CutName(d.rest)
	d.failed = d.failed || name == ""
	return name
}

// number reads up to an underscore.
func (d *demangler) number(base int) int {
	digits, rest, _ := strings.Cut(d.rest, "_")
	n, err := strconv.ParseUint(digits, base, 8)
	d.rest, d.failed = rest, d.failed || err != nil
	return int(n)
}

func (d *demangler) remember(t paramType) paramType {
	d.seen = append(d.seen, t)
	return t
}

func (d *demangler) recall(i int) paramType {
	if i >= len(d.seen) {
		d.failed = true
		return paramType{}
	}
	return d.seen[i]
}

// qualifiers skips const, volatile, restrict and address spaces, and reports whether there were any.
func (d *demangler) qualifiers() (found bool) {
	for !strings.HasPrefix(d.rest, "U7_Atomic") {
		if d.skip("U") {
			d.name()
		} else if !d.skip("K") && !d.skip("V") && !d.skip("r") {
			break
		}
		found = true
	}
	return found
}

func (d *demangler) paramType() paramType {
	for code, t := range mangledScalars {
		if d.skip(code) {
			return t
		}
	}
	switch local := strings.HasPrefix(d.rest, "U3AS3") || strings.HasPrefix(d.rest, "U7CLlocal"); {
	case d.qualifiers(), d.skip("U7_Atomic"):
		t := d.paramType()
		t.local = local
		return d.remember(t)
	case d.skip("P"):
		t := d.paramType()
		t.pointer = true
		return d.remember(t)
	case d.skip("Dv"):
		lanes := d.number(10)
		t := d.paramType()
		d.failed = d.failed || lanes < 2 || t.number == nil || t.number.IsVector()
		if !d.failed {
			t.number = llvm.Vector(uint64(lanes), t.number)
		}
		return d.remember(t)
	case d.skip("S_"):
		return d.recall(0)
	case d.skip("S"):
		return d.recall(d.number(36) + 1)
	}
	d.name()
	return d.remember(paramType{})
}

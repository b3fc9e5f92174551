package llvm

import "slices"

// An Attr is an attribute: one of LLVM's keywords, or a quoted key with an optional value.
type Attr struct {
	Name   string
	Quoted bool
	Value  string // of a quoted attribute
	// Int is the argument as bitcode holds it: bytes for align, alignstack and dereferenceable,
	// two halves for allocsize and vscale_range, and bits for allockind, captures, memory and
	// nofpclass. For uwtable it is 1 (sync) or 2 (the default).
	Int    uint64
	Type   *Type       // byval, sret, elementtype and their kin
	Ranges []*IntConst // range and initializes: a start and an end for each range
}

// StringAttr returns the attribute "key"="value".
func StringAttr(key, value string) Attr { return Attr{Name: key, Quoted: true, Value: value} }

// An AttrSet is the attributes of one place. Sets are shared, so never change one: use
// [AttrSet.With] and [AttrSet.Without].
type AttrSet []Attr

// Keywords returns a set of attributes that take no argument.
func Keywords(names ...string) AttrSet {
	set := make(AttrSet, len(names))
	for i, name := range names {
		set[i].Name = name
	}
	return set
}

// Get returns the attribute with that keyword.
func (s AttrSet) Get(keyword string) (Attr, bool) { return s.find(keyword, false) }

// Has reports whether s has the attribute with that keyword.
func (s AttrSet) Has(keyword string) bool {
	for i := range s {
		if s[i].Name == keyword && !s[i].Quoted {
			return true
		}
	}
	return false
}

// Lookup returns the value of the quoted attribute with that key.
func (s AttrSet) Lookup(key string) (string, bool) {
	a, ok := s.find(key, true)
	return a.Value, ok
}

func (s AttrSet) find(name string, quoted bool) (Attr, bool) {
	for i := range s {
		if s[i].Name == name && s[i].Quoted == quoted {
			return s[i], true
		}
	}
	return Attr{}, false
}

// With returns s and attrs together. Of two attributes with one name, the later stands.
func (s AttrSet) With(attrs ...Attr) AttrSet {
	type key struct {
		name   string
		quoted bool
	}
	place := map[key]int{}
	out := make(AttrSet, 0, len(s)+len(attrs))
	for _, a := range slices.Concat(s, attrs) {
		if i, ok := place[key{a.Name, a.Quoted}]; ok {
			out[i] = a
		} else {
			place[key{a.Name, a.Quoted}] = len(out)
			out = append(out, a)
		}
	}
	return out
}

// Without returns s less the attributes of these names, quoted or not.
func (s AttrSet) Without(names ...string) AttrSet {
	return slices.DeleteFunc(slices.Clone(s), func(a Attr) bool { return slices.Contains(names, a.Name) })
}

// Attrs are the attributes of a function or call.
type Attrs struct {
	Func   AttrSet
	Result AttrSet
	Params []AttrSet // may be shorter than the parameters, and may be shared: use SetParam
}

// Param returns the attributes of parameter i.
func (a *Attrs) Param(i int) AttrSet {
	if i < len(a.Params) {
		return a.Params[i]
	}
	return nil
}

// SetParam replaces the attributes of parameter i.
func (a *Attrs) SetParam(i int, set AttrSet) {
	params := make([]AttrSet, max(i+1, len(a.Params)))
	copy(params, a.Params)
	params[i] = set
	a.Params = params
}

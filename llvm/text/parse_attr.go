package text

import (
	"math"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// attrState shares attribute sets among all the places that spell them alike.
type attrState struct {
	attrStack []llvm.Attr
	setStack  []llvm.AttrSet
	groupRefs []uint32
	sets      map[string]llvm.AttrSet
	groups    map[uint32]llvm.AttrSet
	waiting   map[string]*groupUse
}

// A groupUse is a list of function attributes, which waits for the groups that it names.
type groupUse struct {
	own       llvm.AttrSet
	groups    []uint32
	slots     []*llvm.AttrSet
	functions []*llvm.Function
}

func (s *attrState) init() {
	s.sets, s.groups, s.waiting = map[string]llvm.AttrSet{}, map[uint32]llvm.AttrSet{}, map[string]*groupUse{}
}

// keepSets empties the stack of parameters' sets into a list.
func (p *parser) keepSets() []llvm.AttrSet {
	sets := p.setStack
	for len(sets) > 0 && sets[len(sets)-1] == nil {
		sets = sets[:len(sets)-1]
	}
	p.setStack = p.setStack[:0]
	return p.slabs.attrSets.Copy(sets)
}

// attrs reads the attributes of a result, or of a parameter of type t.
func (p *parser) attrs(place schema.Place, t *llvm.Type) llvm.AttrSet {
	pos := p.tok.pos
	text := p.attrList(place)
	if text == "" {
		return nil
	}
	set, ok := p.sets[text]
	if !ok {
		set = llvm.AttrSet(nil).With(p.attrStack...)
		p.sets[text] = set
	}
	if t != nil && t.IsPointer() && t.Elem != nil {
		for _, a := range set {
			if a.Type != nil && a.Type != t.Elem {
				p.failAt(pos, "Attribute '%s' type does not match parameter!", a.Name)
			}
		}
	}
	return set
}

// functionAttrs reads attributes and references to groups. They reach slot at the module's end.
func (p *parser) functionAttrs(slot *llvm.AttrSet, f *llvm.Function) {
	text := p.attrList(schema.OnFunc)
	if text == "" {
		return
	}
	use := p.waiting[text]
	if use == nil {
		use = &groupUse{own: slices.Clone(p.attrStack), groups: slices.Clone(p.groupRefs)}
		p.waiting[text] = use
	}
	if f != nil {
		use.functions = append(use.functions, f)
	} else {
		use.slots = append(use.slots, slot)
	}
}

func (p *parser) resolveGroups() {
	for _, use := range p.waiting {
		all := use.own
		for _, id := range use.groups {
			all = append(all, p.groups[id]...)
		}
		set := llvm.AttrSet(nil).With(all...)
		for _, slot := range use.slots {
			*slot = set
		}
		// Among a function's attributes, align is the function's own alignment.
		align, aligned := set.Get("align")
		if aligned {
			set = set.Without("align")
		}
		for _, f := range use.functions {
			f.Attrs.Func = set
			if aligned {
				f.Align = align.Int
			}
		}
	}
}

func (p *parser) groupDefinition() {
	if p.tok.kind != tGroup {
		p.fail("expected attribute group id")
	}
	name := p.take()
	p.expect('=')
	p.expect('{')
	switch {
	case p.attrList(schema.OnFunc) == "":
		p.failAt(name.pos, "attribute group has no attributes")
	case len(p.groupRefs) > 0:
		p.failAt(name.pos, "cannot have an attribute group reference in an attribute group")
	}
	p.groups[name.id] = append(p.groups[name.id][:0], p.attrStack...) // the last definition counts
	p.expect('}')
}

// attrList reads attributes into attrStack and groupRefs, and returns their text.
func (p *parser) attrList(place schema.Place) string {
	start := int(p.tok.pos) - 1
	p.attrStack, p.groupRefs = p.attrStack[:0], p.groupRefs[:0]
	for {
		var known *schema.Attr
		if p.tok.kind == tWord {
			known = schema.Attrs[p.tok.text]
		}
		switch {
		case known != nil:
			if known.Place&place == 0 && (place != schema.OnFunc || known.Name != "align") {
				p.fail("this attribute does not apply to %s", schema.PlaceNames[place])
			}
			p.next()
			p.attrStack = append(p.attrStack, p.attrArgument(known))
		case p.tok.kind == tString:
			a := llvm.StringAttr(p.str(), "")
			if p.eat('=') {
				a.Value = p.str()
			}
			p.attrStack = append(p.attrStack, a)
		case p.tok.kind == tGroup && place == schema.OnFunc:
			p.groupRefs = append(p.groupRefs, p.take().id)
		default:
			return p.src[start:max(start, p.prevEnd)]
		}
	}
}

func (p *parser) attrArgument(known *schema.Attr) llvm.Attr {
	a := llvm.Attr{Name: known.Name}
	switch {
	case known.Arg == schema.NoArg:
		return a
	case a.Name == "uwtable" && p.tok.kind != '(':
		a.Int = 2
		return a
	case a.Name == "align" && p.tok.kind == tInt, strings.HasPrefix(a.Name, "align") && p.eat('='):
		a.Int = p.alignment()
		return a
	}
	p.expect('(')
	switch known.Arg {
	case schema.TypeArg:
		a.Type = p.typ()
	case schema.RangeArg:
		a.Ranges = p.bounds(p.typ(), nil)
	case schema.RangeListArg:
		for first := true; first || p.eat(','); first = false {
			p.expect('(')
			a.Ranges = p.bounds(llvm.I64, a.Ranges)
			p.expect(')')
		}
	default:
		a.Int = p.attrInt(a.Name)
	}
	p.expect(')')
	return a
}

func (p *parser) bounds(t *llvm.Type, list []*llvm.IntConst) []*llvm.IntConst {
	if !t.IsInt() {
		p.fail("the range must have integer type")
	}
	bound := func() *llvm.IntConst {
		pos, v := p.tok.pos, p.bigInt()
		if v.BitLen() > t.Bits {
			p.failAt(pos, "integer is too large for the bit width of specified type")
		}
		return llvm.ConstBigInt(t, v)
	}
	start := bound()
	p.expect(',')
	end := bound()
	if start.Big().Cmp(end.Big()) == 0 && !llvm.IsZero(start) {
		p.fail("the range represents the empty set but its limits aren't 0")
	}
	return append(list, start, end)
}

func (p *parser) attrInt(name string) uint64 {
	switch name {
	case "align", "alignstack":
		return p.alignment()
	case "allocsize", "vscale_range":
		return p.attrPair(name)
	case "uwtable":
		if p.eatWord("sync") {
			return 1
		}
		p.expectWord("async")
		return 2
	case "allockind":
		return p.allocKind()
	case "memory":
		return p.memoryEffects()
	case "captures":
		return p.captures()
	case "nofpclass":
		return p.fpClasses()
	}
	n := p.unsigned(name, math.MaxUint64)
	if n == 0 {
		p.fail("dereferenceable bytes must be non-zero")
	}
	return n
}

func (p *parser) attrPair(name string) uint64 {
	first := p.unsigned(name, math.MaxUint32)
	second := first
	if p.eat(',') {
		second = p.unsigned(name, math.MaxUint32)
		if second == first && name == "allocsize" {
			p.fail("'allocsize' indices can't refer to the same parameter")
		}
	} else if name == "allocsize" {
		second = math.MaxUint32
	}
	return first<<32 | second
}

// word reads a token of kind k that is one of names.
func (p *parser) word(k kind, names *schema.Names) uint64 {
	v, ok := names.Value[p.tok.text]
	if p.tok.kind != k || !ok {
		p.fail("expected a valid %s", names.What)
	}
	p.next()
	return v
}

func (p *parser) allocKind() (bits uint64) {
	pos := p.tok.pos
	for word := range strings.SplitSeq(p.str(), ",") {
		bit, ok := schema.AllocKinds.Value[word]
		if !ok {
			p.failAt(pos, "unknown allockind %q", word)
		}
		bits |= bit
	}
	return bits
}

func (p *parser) memoryEffects() (bits uint64) {
	const everywhere = 0x555 // one bit for each location
	located := false
	for first := true; first || p.eat(','); first = false {
		if _, isLocation := schema.Locations.Value[p.tok.text]; !isLocation {
			if located {
				p.fail("default access kind must be specified first")
			}
			bits = everywhere * p.word(tWord, schema.Access)
			continue
		}
		spaced := p.tok.kind == tWord
		shift := 2 * p.word(p.tok.kind, schema.Locations)
		if spaced {
			p.expect(':')
		}
		bits, located = bits&^(3<<shift)|p.word(tWord, schema.Access)<<shift, true
	}
	return bits
}

func (p *parser) captures() uint64 {
	var other, returned uint64
	part, count := &other, 0
	for first := true; first || p.eat(','); first = false {
		if p.tok.kind == tLabel && p.tok.text == "ret" && part == &other {
			part, count = &returned, 0
			p.next()
		}
		component := p.word(tWord, schema.Captures)
		if count > 0 && (component == 0 || *part == 0) {
			p.fail("cannot use 'none' with other component")
		}
		*part |= component
		count++
	}
	if part == &other {
		returned = other
	}
	return other<<4 | returned
}

func (p *parser) fpClasses() (bits uint64) {
	if p.tok.kind == tInt {
		bits = p.unsigned("nofpclass", schema.FPClasses.Max)
		if bits == 0 {
			p.fail("invalid mask value for 'nofpclass'")
		}
		return bits
	}
	for bits == 0 || p.tok.kind != ')' {
		bits |= p.word(tWord, schema.FPClasses)
	}
	return bits
}

package text

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// sortedAttrs puts keywords before quoted attributes, so that equal sets are spelled alike.
func sortedAttrs(set llvm.AttrSet) llvm.AttrSet {
	return slices.SortedStableFunc(slices.Values(set), func(a, b llvm.Attr) int {
		switch {
		case a.Quoted == b.Quoted:
			return cmp.Compare(a.Name, b.Name)
		case a.Quoted:
			return 1
		}
		return -1
	})
}

// attrs writes each attribute with a space after it.
func (p *Printer) attrs(set llvm.AttrSet) {
	for _, a := range set {
		p.attr(a, false)
		p.put(" ")
	}
}

func (p *Printer) attr(a llvm.Attr, inGroup bool) {
	if a.Quoted {
		p.quoted("", a.Name)
		p.quotedIfSet("=", a.Value)
		return
	}
	p.put(a.Name)
	switch known := schema.Attrs[a.Name]; {
	case known == nil || known.Arg == schema.NoArg || a.Name == "uwtable" && a.Int != 1:
	case inGroup && (a.Name == "align" || a.Name == "alignstack"):
		p.uint("=", a.Int)
	case a.Name == "align":
		p.uint(" ", a.Int)
	case known.Arg == schema.IntArg:
		p.put("(")
		p.attrInt(a)
		p.put(")")
	case known.Arg == schema.TypeArg:
		p.typeAfter("(", a.Type)
		p.put(")")
	default:
		p.ranges(a.Ranges, known.Arg == schema.RangeListArg)
	}
}

func (p *Printer) ranges(bounds []*llvm.IntConst, isList bool) {
	p.putIf(isList, "(")
	for i := 0; i+1 < len(bounds); i += 2 {
		p.putIf(i > 0, ", ")
		p.put("(")
		if !isList {
			p.typ(bounds[i].Typ)
			p.put(" ")
		}
		p.put(bounds[i].Big().String(), ", ", bounds[i+1].Big().String(), ")")
	}
	p.putIf(isList, ")")
}

func (p *Printer) attrInt(a llvm.Attr) {
	switch a.Name {
	case "uwtable":
		p.put("sync")
	case "allocsize", "vscale_range":
		p.uint("", a.Int>>32)
		if a.Int&math.MaxUint32 != math.MaxUint32 || a.Name != "allocsize" {
			p.uint(",", a.Int&math.MaxUint32)
		}
	case "allockind":
		p.quoted("", flagNames(schema.AllocKinds, a.Int, ","))
	case "nofpclass":
		p.put(flagNames(schema.FPClasses, a.Int, " "))
	case "captures":
		p.captures(a.Int>>4&15, a.Int&15)
	case "memory":
		p.memoryEffects(a.Int)
	default:
		p.uint("", a.Int)
	}
}

// splitFlags returns the names of the flags in bits, and the bits that have none.
func splitFlags(names *schema.Names, bits uint64) (words []string, rest uint64) {
	for _, flag := range names.Order {
		if flag != 0 && bits&flag == flag {
			words, bits = append(words, names.Name[flag]), bits&^flag
		}
	}
	return words, bits
}

func flagNames(names *schema.Names, bits uint64, separator string) string {
	words, _ := splitFlags(names, bits)
	return cmp.Or(strings.Join(words, separator), names.Name[0])
}

func (p *Printer) captures(other, returned uint64) {
	if other != 0 || returned == other {
		p.put(flagNames(schema.Captures, other, ", "))
	}
	if returned != other {
		p.putIf(other != 0, ", ")
		p.put("ret: ", flagNames(schema.Captures, returned, ", "))
	}
}

func (p *Printer) memoryEffects(bits uint64) {
	access := func(location uint64) string { return schema.Access.Name[bits>>(2*location)&3] }
	var parts []string
	usual := access(schema.OtherMemory)
	if usual != "none" || bits == 0 {
		parts = append(parts, usual)
	}
	for _, location := range schema.Locations.Order {
		if access(location) != usual {
			parts = append(parts, schema.Locations.Name[location]+": "+access(location))
		}
	}
	p.put(strings.Join(parts, ", "))
}

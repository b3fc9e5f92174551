package library

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// ctype.h in the "C" locale, both as functions and as the tables that glibc's macros read.

// A characterClass has the first and last character of each of its ranges, and its bit in glibc's table.
type characterClass struct {
	name, ranges string
	bit          int64
}

var characterClasses = []characterClass{
	{"upper", "AZ", 0x100}, {"lower", "az", 0x200}, {"alpha", "AZaz", 0x400}, {"digit", "09", 0x800},
	{"xdigit", "09AFaf", 0x1000}, {"space", "\t\r  ", 0x2000}, {"print", " ~", 0x4000}, {"graph", "!~", 0x8000},
	{"blank", "\t\t  ", 1}, {"cntrl", "\x00\x1f\x7f\x7f", 2}, {"punct", "!/:@[`{~", 4}, {"alnum", "09AZaz", 8},
}

func inRanges(character value, ranges string) value {
	in := character.B.Bool(false)
	for i := 0; i < len(ranges); i += 2 {
		in = in.Or(character.U().Plus(-float64(ranges[i])).Below(float64(ranges[i+1] - ranges[i] + 1)))
	}
	return in
}

func classBits(character int64) (bits int64) {
	for _, class := range characterClasses {
		for i := 0; i < len(class.ranges); i += 2 {
			if int64(class.ranges[i]) <= character && character <= int64(class.ranges[i+1]) {
				bits |= class.bit
			}
		}
	}
	return bits
}

// A caseChange moves the letters from first on by an offset.
type caseChange struct{ first, offset int64 }

var caseChanges = map[string]caseChange{"toupper": {'a', 'A' - 'a'}, "tolower": {'A', 'a' - 'A'}}

const letters = 26

func (change caseChange) ofConstant(character int64) int64 {
	switch {
	case change.first <= character && character < change.first+letters:
		return character + change.offset
	case character < -1:
		return character & 0xff // as glibc has it, for a char with a sign
	}
	return character
}

func findCType(symbol string) body {
	if symbol == "__ctype_b_loc" {
		return characterTable(llvm.I16, classBits)
	}
	for name, change := range caseChanges {
		switch symbol {
		case "__ctype_" + name + "_loc":
			return characterTable(llvm.I32, change.ofConstant)
		case name:
			return of(unary(func(x value) value {
				return x.U().Plus(float64(-change.first)).Below(letters).Pick(x.Plus(float64(change.offset)), x)
			}))
		}
	}
	for _, class := range characterClasses {
		if name, ok := strings.CutPrefix(symbol, "is"); ok && name == class.name {
			return of(unary(func(x value) value { return inRanges(x, class.ranges) }))
		}
	}
	return nil
}

// characterTable returns the address of a pointer to entry 0 of a table for the characters from -128 to 255.
func characterTable(t *llvm.Type, entry func(character int64) int64) body {
	return func(c call) value {
		var entries []llvm.Value
		for character := int64(-128); character < 256; character++ {
			entries = append(entries, llvm.ConstInt(t, entry(character)))
		}
		table := c.library.newConstant(llvm.ConstAggregate(llvm.Array(uint64(len(entries)), t), entries...))
		return c.Of(c.library.newConstant(llvm.ConstGEP(t, table, llvm.ConstInt(llvm.I64, 128))))
	}
}

func (l *Library) newConstant(c llvm.Value) *llvm.Variable {
	v := l.module.NewVariable("", c.Type(), 0, c)
	v.Linkage, v.Constant = llvm.Internal, true
	return v
}

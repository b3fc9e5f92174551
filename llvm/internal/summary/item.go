package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// An item is a part of an entry's text: a word or a list in brackets, perhaps after a label.
type item struct {
	label string
	word  string
	items []item
}

// A refusal is what the encoder panics with.
type refusal string

func refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// A scanner holds what is left of an entry.
type scanner struct{ rest string }

func (s *scanner) eat(chars string) bool {
	s.rest = strings.TrimLeft(s.rest, " ")
	if s.rest == "" || strings.IndexByte(chars, s.rest[0]) < 0 {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) word() string {
	s.rest = strings.TrimLeft(s.rest, " ")
	end := strings.IndexAny(s.rest, " ,:=()[]")
	if strings.HasPrefix(s.rest, `"`) {
		end = strings.IndexByte(s.rest[1:], '"') + 2
	} else if end < 0 {
		end = len(s.rest)
	}
	if end == 0 {
		refuse("expected a value")
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	return word
}

func (s *scanner) item(depth int) (it item) {
	if depth > llvm.MaxNesting {
		refuse("nesting is deeper than the limit of %d", llvm.MaxNesting)
	}
	for !s.eat("([") {
		it.word = s.word()
		isAccess := it.word == "readonly" || it.word == "writeonly"
		if it.label != "" || !s.eat(":") && !isAccess {
			return it
		}
		it.label, it.word = it.word, ""
	}
	for !s.eat(")]") {
		if len(it.items) > 0 && !s.eat(",") {
			refuse("expected ',' or ')'")
		}
		it.items = append(it.items, s.item(depth+1))
	}
	return it
}

func (it item) isSet() bool { return it.word != "" || len(it.items) > 0 }

// only refuses the fields of it that are not among labels.
func (it item) only(labels ...string) item {
	for _, field := range it.items {
		if !slices.Contains(labels, field.label) {
			refuse("LLVM 14 bitcode cannot hold the field %s here", spell.Safe(field.label))
		}
	}
	return it
}

// optional returns the field with that label, which is empty if there is none.
func (it item) optional(label string) item {
	for _, field := range it.items {
		if field.label == label {
			return field
		}
	}
	return item{label: label}
}

func (it item) field(label string) item {
	field := it.optional(label)
	if !field.isSet() {
		refuse("missing field %s", label)
	}
	return field
}

// number is 0 for an absent field.
func (it item) number() uint64 {
	n, err := strconv.ParseUint(it.word, 10, 64)
	if err != nil && it.isSet() {
		refuse("expected an unsigned integer, not %s", spell.Safe(it.word))
	}
	return n
}

func (it item) numbers() (ns []uint64) {
	for _, each := range it.items {
		ns = append(ns, each.number())
	}
	return ns
}

// choice returns the index of the item's word, and 0 for an absent field.
func (it item) choice(words []string) uint64 {
	i := slices.Index(words, it.word)
	if i < 0 && it.isSet() {
		refuse("invalid %s %s", it.label, spell.Safe(it.word))
	}
	return uint64(max(i, 0))
}

func (it item) text() string {
	if it.isSet() && (len(it.word) < 2 || it.word[0] != '"') {
		refuse("expected a string for %s", it.label)
	}
	return spell.Unescape(strings.Trim(it.word, `"`))
}

// bits packs the fields of it into a word, and refuses those that LLVM 14 has no bits for.
func (it item) bits(layout []bitField) (packed uint64) {
	for _, field := range it.items {
		i := slices.IndexFunc(layout, func(f bitField) bool { return f.name == field.label })
		if i < 0 {
			refuse("unknown flag %s", spell.Safe(field.label))
		}
		f, v := layout[i], uint64(0)
		if f.words != nil {
			v = field.choice(f.words)
		} else {
			v = field.number()
		}
		if v>>f.width != 0 || v != 0 && f.late {
			refuse("LLVM 14 bitcode cannot hold %s: %s", f.name, field.word)
		}
		packed |= v << f.shift
	}
	return packed
}

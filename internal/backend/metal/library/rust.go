package library

import (
	"regexp"

	"github.com/gokiln/kiln/llvm"
)

// Searching and counting in slices and strings call a few functions of Rust's library that are neither generic nor inline.
var rustFunctions = []struct {
	name  *regexp.Regexp // in either of rustc's manglings
	write body
}{
	{regexp.MustCompile(`4core5slice6memchr14memchr_aligned`), func(c call) value { return c.findInSlice(false) }},
	{regexp.MustCompile(`4core5slice6memchr7memrchr`), func(c call) value { return c.findInSlice(true) }},
	{regexp.MustCompile(`4core3str5count(14do_count_chars|23char_count_general_case)`), countCharacters},
}

func findRust(symbol string) body {
	for _, f := range rustFunctions {
		if f.name.MatchString(symbol) {
			return f.write
		}
	}
	return nil
}

// findInSlice takes a byte and a slice, and returns an Option of its first or last position.
func (c call) findInSlice(last bool) value {
	wanted, text, size := c.args[0], c.args[1], c.args[2].U()
	position := func(i value) value {
		if last {
			return size.Sub(i).Plus(-1)
		}
		return i
	}
	steps := c.search(size, func(i value) value { return byteAt(text, position(i)).Eq(wanted) })
	return c.Make(c.result, steps.Lt(size).To(llvm.I64), position(steps))
}

// countCharacters counts the bytes of UTF-8 that do not continue a character.
func countCharacters(c call) value {
	text, size := c.args[0], c.args[1].U()
	more := func(state []value) value { return state[0].Lt(size) }
	return c.Loop([]value{size.Int(0), size.Int(0)}, more, func(state []value) []value {
		starts := byteAt(text, state[0]).Mask(0xc0).Is(0x80).Not()
		return []value{state[0].Plus(1), state[1].Add(starts.To(size.Type()))}
	})[1]
}

package program

import (
	"fmt"
	"strconv"
)

// The kernel has one string variable, word, which its statements and closures read and assign.

var samples = []string{"", "a", "ab", "abc", "kiln", "héllo", "日本語", "\xff\xfe", "a\x00b", "0123456789abcdef"}

func (g *generator) sample() string { return strconv.Quote(oneOf(g, samples...)) }

// str returns a string that is at most as long as a sample or as word, and that any loop may keep.
func (g *generator) str(depth int) *node {
	return g.choose(
		choice{"string constant", 2, func() *node { return text("pick(true, #, word)", g.sample()) }},
		choice{"string variable", 3, func() *node { return text("word") }},
		choice{"string from a table", 2, func() *node { return text("words$[uint(#)%uint(len(words$))]", g.integer(1)) }},
		choice{"substring", when(depth > 0, 3), func() *node {
			return text("substring(#, uint(#), uint(#))", g.str(depth-1), g.integer(1), g.integer(1))
		}},
		choice{"string chosen at run time", when(depth > 0, 2), func() *node {
			return text(oneOf(g, "pick(h&1 == 0, #, #)", "min(#, #)", "max(#, #)"), g.str(depth-1), g.str(depth-1))
		}},
	)
}

func (g *generator) stringStatement() *node {
	return g.choose(
		choice{"string assignment", 4, func() *node { return stmt("word = #", g.str(2)) }},
		choice{"range over a string", 2, func() *node { return stmt("h = mix(h, runes(#))", g.str(2)) }},
		choice{"string of a rune", 1, func() *node { return stmt("h = mix(h, runes(string(rune(#))))", g.integer(1)) }},
		choice{"bytes of a string", 1, func() *node { return stmt("h = mix(h, uint64(at([]byte(#), #)))", g.str(1), g.IntN(4)) }},
		choice{"string comparison", 2, func() *node {
			return stmt("if # # # {\nh += 3\n}", g.str(1), oneOf(g, "==", "!=", "<", ">="), g.str(1))
		}},
	)
}

func (g *generator) declareWords() {
	list := g.sample()
	for range g.IntN(5) {
		list += ", " + g.sample()
	}
	g.declarations = append(g.declarations, text("var words$ = #{#}\n", oneOf(g, "[...]string", "[]string"), list))
}

// longSwitch returns more cases than the front end leaves in one chain. A few have random bodies.
func (g *generator) longSwitch() *node {
	cases := oneOf(g, 17, 18, 24, 33, 17+g.IntN(80))
	g.fuel, g.work = g.fuel-4, g.work+g.rounds*4
	values, form := g.Perm(2*cases), g.IntN(when(g.inKernel, 1)+3)
	var clauses []*node
	for i := range cases {
		head, body := fmt.Sprint(values[i]-cases), text("h = h*# + 1\n", 3+2*i)
		switch {
		case form == 1:
			head = fmt.Sprintf("tag >= %d && tag <= %d", values[i]-cases, values[i]-cases+g.IntN(2))
		case form == 2 && g.chance(50):
			head += fmt.Sprint(", ", values[cases+i]-cases)
		case form == 3 && values[i] < len(samples):
			head = strconv.Quote(samples[values[i]])
		case form == 3:
			head = strconv.Quote(head)
		}
		if g.IntN(cases) < 2 {
			body = g.within("break")
		}
		clause := text("case #:\n##", head, body, oneOf(g, "", "", "", "fallthrough\n"))
		clause.role = statement
		clauses = append(clauses, clause)
	}
	header := text("switch tag := int(#) % #; #", g.integer(1), cases+2, oneOf(g, "tag", "int16(tag)"))
	if form == 1 {
		header = text("switch tag := int(#) % #; tag == tag", g.integer(1), cases+2)
	} else if form == 3 {
		header = text("switch #", g.str(2))
	}
	return stmt("# {\n#default:\nh--\n}", header, joined(clauses, ""))
}

package program

// refusable returns a statement that no device can run. The kernel must then be refused, unless the
// statement turns out to be dead: a front end that drops it gives another hash than Go.
// Some feed on their own result, since a refusal is easily lost on its way round a loop.
func (g *generator) refusable() *node {
	g.toRefuse, g.refused = false, true
	construct := func(name, format string) choice {
		return choice{"to refuse: " + name, 1, func() *node { return stmt(format) }}
	}
	return g.choose(
		construct("channel", "{\nc := make(chan uint64, 1)\nc <- h\nh = mix(<-c, 1)\n}"),
		construct("goroutine", "{\ndone := make(chan bool)\ngo func() { h++; close(done) }()\n<-done\n}"),
		construct("a formatted address", "word = substring(fmt.Sprint(word, &h), 0, 1); h += uint64(len(word))"),
		construct("an error's text", `word = substring(fmt.Errorf("%#v", word).Error(), 0, 9); h += runes(word)`),
		construct("reflection", "h += uint64(reflect.TypeOf(word).Kind())"),
		construct("a write to a package variable", "words$[0], h = word, h+1"),
	)
}

package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// randomSpec returns a spec with one of the verbs and some of the flags, and its text.
func randomSpec(r *rand.Rand, verbs, flags string) (Spec, string) {
	text := "%"
	for _, flag := range flags {
		text += pick(r, "", "", string(flag))
	}
	has := func(flag string) bool { return strings.Contains(text, flag) }
	s := Spec{pick(r, []byte(verbs)...), has("+"), has("-"), has("#"), has(" "), has("0"), pick(r, 0, 0, 1, 7, 30), pick(r, -1, -1, 0, 2, 12)}
	if s.Width > 0 {
		text += fmt.Sprint(s.Width)
	}
	if s.Precision >= 0 {
		text += fmt.Sprint(".", s.Precision)
	}
	s.Plus = s.Plus && s.Verb != 'v' // there it asks for the names of fields
	return s, text + string(s.Verb)
}

func TestAgreesWithFmt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	try := func(verbs, flags string, operand any, add func(*[]byte, Spec)) {
		s, text := randomSpec(r, verbs, flags)
		got := []byte("é:")
		add(&got, s)
		if want := fmt.Sprintf("é:"+text, operand); string(got) != want {
			t.Fatalf("%s of %#v: got %q, want %q", text, operand, got, want)
		}
	}
	for range 10000 {
		n := pick(r, 0, 1, -1, 8, 'é', 0xD800, math.MinInt64, r.Int64()>>r.IntN(64))
		x := pick(r, 0, math.Copysign(0, -1), 1e6, 1e21, -1e-7, math.Inf(1), math.Inf(-1), math.NaN(), r.NormFloat64()*100)
		text := pick(r, "", "a", "héllo, \"世界\"\n", "\xff\x00")
		try("dboxX", "+-# 0", n, func(out *[]byte, s Spec) { Integer(out, uint64(n), true, s) })
		try("dvx", "+- 0", uint64(n), func(out *[]byte, s Spec) { Integer(out, uint64(n), false, s) })
		try("cq", "+- 0", n, func(out *[]byte, s Spec) { Rune(out, uint64(n), s) })
		try("veEfFgG", "+- 0", x, func(out *[]byte, s Spec) { Float(out, x, 64, s) })
		try("vf", "+- 0", float32(x), func(out *[]byte, s Spec) { Float(out, float64(float32(x)), 32, s) })
		try("svq", "+- 0", text, func(out *[]byte, s Spec) { String(out, text, s) })
		try("xX", "+-0", text, func(out *[]byte, s Spec) { String(out, text, s) })
		try("tv", "+- 0", n > 0, func(out *[]byte, s Spec) { Bool(out, n > 0, s) })
	}
}

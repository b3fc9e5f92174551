package kilntest

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unsafe"
)

// Equal fails the test, and shows the first differences, unless got and want hold the same values.
// T is any element type of a buffer. Every NaN equals every other, 0 and -0 differ, and padding
// and blank fields do not count.
func Equal[T any](t testing.TB, got, want []T) {
	t.Helper()
	compare(t, got, want, &comparison{exact: true})
}

// Within is like [Equal], but lets each float be up to ulp steps from the wanted one, where a step
// leads to the next value of its own type. That holds for the parts of a complex number and the small
// floats of package gpu too. 0 and -0 are one value, an infinity is near nothing else, and
// integers must be equal.
func Within[T any](t testing.TB, got, want []T, ulp uint64) {
	t.Helper()
	compare(t, got, want, &comparison{allowed: ulp})
}

// shown is how many differences a failure lists.
const shown = 8

type comparison struct {
	exact   bool
	allowed uint64

	path        []step
	differences int
	lines       []string
	worst       uint64 // of the distances that were too great
	worstPath   []step
}

// A step leads to a field, or to an element if it has no name.
type step struct {
	name  string
	index int
}

func spell(path []step) (text string) {
	for _, s := range path {
		if text += s.name; s.name == "" {
			text += fmt.Sprintf("[%d]", s.index)
		}
	}
	return text
}

func compare[T any](t testing.TB, got, want []T, c *comparison) {
	t.Helper()
	element, err := shapeOf(reflect.TypeFor[T]())
	if err != nil {
		t.Errorf("cannot compare %T: %v", got, err)
		return
	}
	var report []string
	if len(got) != len(want) {
		report = append(report, fmt.Sprintf("got %d elements, want %d", len(got), len(want)))
	}
	n, differing := min(len(got), len(want)), 0
	for i := range n {
		before := c.differences
		if c.visit(step{index: i}, element, bytesOf(&got[i]), bytesOf(&want[i])); c.differences > before {
			differing++
		}
	}
	if differing > 0 {
		report = append(report, c.summary(differing, n))
	}
	if len(report) > 0 {
		t.Errorf("%s", strings.Join(report, "\n"))
	}
}

func bytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

func (c *comparison) summary(differing, n int) string {
	text := fmt.Sprintf("%d of %d elements differ", differing, n)
	if !c.exact {
		text += fmt.Sprintf(" by more than %d ulp", c.allowed)
	}
	text += ":\n" + strings.Join(c.lines, "\n")
	if more := c.differences - len(c.lines); more > 0 {
		text += fmt.Sprintf("\nand %d more values", more)
		if c.worst > 0 {
			text += fmt.Sprintf("; the farthest is %s, at %d ulp", spell(c.worstPath), c.worst)
		}
	}
	return text
}

// visit compares the values that got and want start with.
func (c *comparison) visit(to step, s *shape, got, want []byte) {
	if bytes.Equal(got[:s.size], want[:s.size]) {
		return
	}
	c.path = append(c.path, to)
	for i := range s.length {
		c.visit(step{index: i}, s.element, got[i*s.element.size:], want[i*s.element.size:])
	}
	for _, f := range s.fields {
		c.visit(step{name: f.name}, f.shape, got[f.offset:], want[f.offset:])
	}
	if s.scalar != nil {
		c.scalars(s, got, want)
	}
	c.path = c.path[:len(c.path)-1]
}

// scalars compares two values whose bits differ.
func (c *comparison) scalars(s *shape, got, want []byte) {
	var distance uint64
	if s.decode != nil {
		var finite bool
		distance, finite = s.distance(got, want)
		if finite && !c.exact && distance <= c.allowed || s.isNaN(got) && s.isNaN(want) {
			return
		}
	}
	c.differences++
	if distance > c.worst {
		c.worst, c.worstPath = distance, append(c.worstPath[:0], c.path...)
	}
	if len(c.lines) < shown {
		gotText, wantText := fmt.Sprint(s.value(got)), fmt.Sprint(s.value(want))
		if gotText == wantText { // a String method has hidden the difference
			gotText, wantText = fmt.Sprintf("%#v", s.value(got)), fmt.Sprintf("%#v", s.value(want))
		}
		line := spell(c.path) + ": got " + gotText + ", want " + wantText
		if distance > 0 {
			line += fmt.Sprintf(" (%d ulp)", distance)
		}
		c.lines = append(c.lines, line)
	}
}

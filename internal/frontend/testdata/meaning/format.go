package meaning

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

type suit int

func (s suit) String() string { return [...]string{"clubs", "hearts"}[s&1] }

type label struct{ Text string }

type card struct {
	label
	Suit, hidden suit
	Marks        []uint8
	Extra        any
	Scale        [2]float32
}

func digestOf(text string) (h int64) {
	for i := range len(text) {
		h = h*131 + int64(text[i])
	}
	return h
}

var greeting = fmt.Sprintf("%s, %03d", "hello", 7)

//kiln:kernel heap=16K
func Formats(i int, out []int64) {
	c := card{label{"é"}, suit(i), suit(i), []uint8{1, uint8(i)}[:i%3], nil, [2]float32{0.1, float32(i)}}
	var operand any = "text"
	if i%2 == 0 {
		c.Extra, operand = suit(i/2), i
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%5d|%-4x|%+.2f|%q|%t|%c|%%|%d|%T|%s", i-9, i*77, float64(i)/3, "a\n"[:i%3], i > 4, 'é'+i, operand, operand, c.Marks)
	fmt.Fprintln(&b, c, operand, nil, time.Duration(i)*time.Minute)
	b.Write(fmt.Appendf(nil, "%+v %d %v", &c, suit(i), complex(float64(i), -1)))
	out[i] = digestOf(b.String() + fmt.Sprint(i, operand, i, i) + greeting)
}

//kiln:kernel
func ErrorTexts(i int, out []int64) {
	var inner error
	if i%3 > 0 {
		inner = errors.New("inner")
	}
	if i%3 > 1 {
		inner = fmt.Errorf("middle %d: %w", i, inner)
	}
	joined := ""
	for n := range i % 4 {
		joined = fmt.Sprint(joined, n) + ";"
	}
	out[i] = digestOf(fmt.Errorf("outer: %w", inner).Error() + joined)
}

// DeferOnNil panics at the statement, and not at the return.
//
//kiln:kernel
func DeferOnNil(i int, out []int64) {
	attempt(func() {
		var s fmt.Stringer
		if i%2 == 0 {
			s = suit(i)
		}
		defer s.String()
		out[i]++
	})
}

//kiln:kernel heap=8K
func StarredFormats(i int, out []int64) {
	text := fmt.Sprintf("%*d|%0*.*f|%.*s|", i-9, i, int8(16-i), uint(i%5), float64(i)/3, i%4, "héllo")
	out[i] = digestOf(text + fmt.Sprintf("%[2]d %[1]x %d|%[3]*[1]d", 100*i, i, 7, "unused"))
}

// A ticket counts how often it is shown.
type ticket struct{ shown *int64 }

func (t ticket) String() string {
	*t.shown++
	return "ticket"
}

// UnreadTexts calls a method for text that nothing reads.
//
//kiln:kernel
func UnreadTexts(i int, out []int64) {
	t := ticket{&out[i]}
	_ = fmt.Sprint(t)
	_ = fmt.Errorf("%v", []ticket{t, t})
}

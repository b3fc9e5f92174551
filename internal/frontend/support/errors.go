package support

// unreadable returns the text of a run-time error, which a device does not have. The translation knows it by name.
func unreadable() string { return "" }

// RuntimeError is what recover gives for any run-time error, as long as nothing reads its text.
type RuntimeError struct{}

func (RuntimeError) Error() string { return unreadable() }

// RuntimeError makes it a runtime.Error.
func (RuntimeError) RuntimeError() {}

// A WordedError is a run-time error whose text is read.
type WordedError struct {
	text          string // with "{}" for each operand, if it is about bounds or a length
	first, second uint64
	signed        bool // the first is
	hasOperands   bool
}

func (e WordedError) Error() string {
	if !e.hasOperands { // then it needs no heap, and any braces belong to the names of types
		return e.text
	}
	// Go leaves out the other bound, and the length, when the first operand is negative.
	negative := e.signed && int64(e.first) < 0
	text, operands := make([]byte, 0, len(e.text)+40), 0
	for i := 0; i < len(e.text); i++ {
		if e.text[i] != '{' {
			text = append(text, e.text[i])
			if negative && e.text[i] == ']' {
				break
			}
			continue
		}
		number := e.second
		if operands == 0 {
			number = e.first
		}
		if operands == 0 && negative {
			text, number = append(text, '-'), -number
		}
		if operands == 0 || !negative {
			text = appendDecimal(text, number)
		}
		i, operands = i+1, operands+1
	}
	return string(text)
}

// RuntimeError makes it a runtime.Error.
func (WordedError) RuntimeError() {}

func appendDecimal(text []byte, n uint64) []byte {
	power := uint64(1)
	for n/power >= 10 {
		power *= 10
	}
	for ; power > 0; power /= 10 {
		text = append(text, '0'+byte(n/power%10))
	}
	return text
}

// assign stores an error where target points, if its type fits there. The translation knows it by name.
func assign(target any, err error) bool { return false }

// As is errors.As.
func As(err error, target any) bool {
	for err != nil {
		if assign(target, err) {
			return true
		}
		if own, ok := err.(interface{ As(any) bool }); ok && own.As(target) {
			return true
		}
		if several, ok := err.(interface{ Unwrap() []error }); ok {
			for _, inner := range several.Unwrap() {
				if As(inner, target) {
					return true
				}
			}
		}
		one, ok := err.(interface{ Unwrap() error })
		if !ok {
			break
		}
		err = one.Unwrap()
	}
	return false
}

// PlainError is the error of a format without %w.
type PlainError struct{ text string }

func (e *PlainError) Error() string { return e.text }

// NewError is fmt.Errorf, once it has its text.
func NewError(text string) error { return &PlainError{text} }

type wrapper struct {
	text  string
	inner error
}

func (e *wrapper) Error() string { return e.text }
func (e *wrapper) Unwrap() error { return e.inner }

// Wrap is fmt.Errorf with one %w, which takes operand i.
func Wrap(text string, operands []any, i int) error {
	if i >= len(operands) {
		return NewError(text)
	}
	inner, _ := operands[i].(error)
	return &wrapper{text, inner}
}

type multiWrapper struct {
	text  string
	inner []error
}

func (e *multiWrapper) Error() string   { return e.text }
func (e *multiWrapper) Unwrap() []error { return e.inner }

// WrapAll is fmt.Errorf with several %w. Each byte of indices names an operand.
func WrapAll(text string, operands []any, indices string) error {
	errs, n := make([]error, len(indices)), 0
	for i := range len(indices) {
		if int(indices[i]) >= len(operands) {
			break
		}
		if inner, ok := operands[indices[i]].(error); ok {
			errs[n] = inner
			n++
		}
	}
	return &multiWrapper{text, errs[:n]}
}

package support

// unreadable returns the text of an error that a device cannot format. The translation knows it by name.
func unreadable() string { return "" }

// RuntimeError is what recover gives for any run-time error.
type RuntimeError struct{}

func (RuntimeError) Error() string { return unreadable() }

// RuntimeError makes it a runtime.Error.
func (RuntimeError) RuntimeError() {}

// PlainError is the error of a format without verbs.
type PlainError struct{ text string }

func (e *PlainError) Error() string { return e.text }

// NewError is fmt.Errorf(text).
func NewError(text string) error { return &PlainError{text} }

// A formattedError has a size, so that no two have one address.
type formattedError struct{ _ byte }

func (*formattedError) Error() string { return unreadable() }

// Errorf is fmt.Errorf without %w.
func Errorf() error { return new(formattedError) }

type wrapper struct{ inner error }

func (*wrapper) Error() string   { return unreadable() }
func (e *wrapper) Unwrap() error { return e.inner }

// Wrap is fmt.Errorf with one %w, which takes operand i.
func Wrap(operands []any, i int) error {
	if i >= len(operands) {
		return Errorf()
	}
	inner, _ := operands[i].(error)
	return &wrapper{inner}
}

type multiWrapper struct{ inner []error }

func (*multiWrapper) Error() string     { return unreadable() }
func (e *multiWrapper) Unwrap() []error { return e.inner }

// WrapAll is fmt.Errorf with several %w. Each byte of indices names an operand.
func WrapAll(operands []any, indices string) error {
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
	return &multiWrapper{errs[:n]}
}

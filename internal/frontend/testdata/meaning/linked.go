package meaning

import (
	"errors"
	"io"
)

type polynomial interface{ at(x int64) int64 }

type (
	constantTerm int64
	unknownTerm  struct{}
	sumTerm      struct{ left, right polynomial }
)

func (c constantTerm) at(int64) int64 { return int64(c) }
func (unknownTerm) at(x int64) int64  { return x }
func (s sumTerm) at(x int64) int64    { return 2*s.left.at(x) + s.right.at(x) }

func grownPolynomial(depth int) polynomial {
	switch depth {
	case 0:
		return unknownTerm{}
	case 1:
		return constantTerm(5)
	}
	return sumTerm{grownPolynomial(depth - 1), grownPolynomial(depth - 2)}
}

type stepError struct {
	error
	step int
}

func (e stepError) Unwrap() error { return e.error }

// Nesting has interface values that hold others of their own type, with no pointer between.
//
//kiln:kernel
func Nesting(i int, out []int64) {
	f, err := grownPolynomial(i%6), error(io.EOF)
	for n := range i % 7 {
		f, err = sumTerm{constantTerm(n), f}, stepError{err, n}
	}
	steps := int64(0)
	for e, ok := err.(stepError); ok; e, ok = e.error.(stepError) {
		steps = 3*steps + int64(e.step)
	}
	out[i] = weigh(f.at(int64(i)), steps, number(errors.Is(err, io.EOF)), number(errors.Is(err, io.ErrShortWrite)))
}

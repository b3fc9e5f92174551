// Package slab hands out small objects from larger allocations, which is what makes the readers fast.
package slab

// A Slab allocates values of one type. Its zero value is ready for use.
type Slab[T any] struct {
	free  []T
	chunk int
}

// Take returns n zeroed elements with no room behind them, so that appending copies.
func (s *Slab[T]) Take(n int) []T {
	if n > len(s.free) {
		s.chunk = min(2*s.chunk+8, 1024)
		if n > s.chunk/4 {
			return make([]T, n)
		}
		s.free = make([]T, s.chunk)
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// New returns one zeroed element.
func (s *Slab[T]) New() *T { return &s.Take(1)[0] }

// Copy returns a copy of list, or nil if it is empty.
func (s *Slab[T]) Copy(list []T) []T {
	if len(list) == 0 {
		return nil
	}
	kept := s.Take(len(list))
	copy(kept, list)
	return kept
}

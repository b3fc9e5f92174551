package opt

import "math/bits"

// A byteSet is a set of positions in an array, with one bit for each.
type byteSet struct{ words []uint64 }

func (s *byteSet) grow(words int) {
	for len(s.words) < words {
		s.words = append(s.words, 0)
	}
}

func (s *byteSet) add(at int64) {
	s.grow(int(at/64) + 1)
	s.words[at/64] |= 1 << (at % 64)
}

func (s *byteSet) addAll(other *byteSet) {
	s.grow(len(other.words))
	for i, word := range other.words {
		s.words[i] |= word
	}
}

func (s *byteSet) intersection(other *byteSet) *byteSet {
	both := &byteSet{make([]uint64, min(len(s.words), len(other.words)))}
	for i := range both.words {
		both.words[i] = s.words[i] & other.words[i]
	}
	return both
}

func (s *byteSet) count() (n int64) {
	for _, word := range s.words {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

package llvm

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// A Layout is a parsed data layout. It gives the sizes and alignments of sized types, in bytes;
// for a scalable type, those at a vscale of 1. It is not safe for concurrent use.
type Layout struct {
	BigEndian bool
	// The address spaces of allocas, functions and variables.
	AllocaSpace, ProgramSpace, GlobalSpace int

	aligns         map[layoutKey]uint64
	pointerBits    map[int]int
	aggregateAlign uint64
	structs        map[*Type]*structLayout
}

// A layoutKey is the letter of a specification with its width or address space.
type layoutKey struct {
	letter byte
	n      int
}

type structLayout struct {
	size, align uint64
	offsets     []uint64
}

// ParseLayout parses the string of a "target datalayout".
func ParseLayout(s string) (*Layout, error) {
	l := &Layout{aggregateAlign: 1, pointerBits: map[int]int{0: 64}, structs: map[*Type]*structLayout{},
		aligns: map[layoutKey]uint64{{'p', 0}: 8, {'i', 1}: 1, {'i', 8}: 1, {'i', 16}: 2, {'i', 32}: 4, {'i', 64}: 4}}
	if s == "" {
		return l, nil
	}
	for spec := range strings.SplitSeq(s, "-") {
		if problem := l.parse(spec); problem != "" {
			return nil, fmt.Errorf("malformed data layout specification %q: %s", spec, problem)
		}
	}
	return l, nil
}

func (l *Layout) parse(spec string) (problem string) {
	if spec == "" {
		return "it is empty"
	}
	letter, rest := spec[0], spec[1:]
	switch {
	case letter == 's':
		return ""
	case letter == 'e' || letter == 'E':
		l.BigEndian = letter == 'E'
		return ""
	case letter == 'm':
		return unless(len(rest) == 2 && rest[0] == ':' && strings.Contains("elomxwa", rest[1:]), "unknown mangling mode")
	case letter == 'F':
		if rest == "" || rest[0] != 'i' && rest[0] != 'n' {
			return "unknown function pointer alignment type"
		}
		rest = rest[1:]
	case strings.HasPrefix(spec, "ni:"):
		rest = spec[3:]
	case letter == 'p':
		rest = strings.TrimLeft(rest, "ue")
		if open, end := strings.IndexByte(rest, '('), strings.IndexByte(rest, ')'); open >= 0 && end > open {
			rest = rest[:open] + rest[end+1:]
		}
	}
	if (letter == 'p' || letter == 'a') && strings.HasPrefix(rest, ":") {
		rest = "0" + rest
	}
	var n []int
	for field := range strings.SplitSeq(rest, ":") {
		v, err := strconv.ParseUint(field, 10, 24)
		if err != nil {
			return "expected a 24-bit integer"
		}
		n = append(n, int(v))
	}
	return l.apply(letter, n)
}

func unless(ok bool, problem string) string {
	if ok {
		return ""
	}
	return problem
}

func isAlignment(bits int) bool { return bits%8 == 0 && bits&(bits-1) == 0 && bits < 1<<19 }

func (l *Layout) apply(letter byte, n []int) (problem string) {
	switch letter {
	case 'A':
		l.AllocaSpace = n[0]
	case 'P':
		l.ProgramSpace = n[0]
	case 'G':
		l.GlobalSpace = n[0]
	case 'S', 'F':
		return unless(isAlignment(n[0]), "alignment must be a power of two times the byte width")
	case 'n':
		for _, v := range n {
			if v == 0 {
				return "a width or non-integral address space cannot be 0"
			}
		}
	case 'p':
		if len(n) < 3 || n[1] == 0 || len(n) > 4 && n[4] == 0 {
			return "expected a size and an alignment"
		}
		l.pointerBits[n[0]] = n[1]
		return l.setAlign(layoutKey{'p', n[0]}, n[2:])
	case 'i', 'f', 'v', 'a':
		if len(n) < 2 || letter == 'a' && n[0] != 0 {
			return "expected a size and an alignment"
		}
		return l.setAlign(layoutKey{letter, n[0]}, n[1:])
	default:
		return "unknown specifier"
	}
	return ""
}

func (l *Layout) setAlign(key layoutKey, n []int) (problem string) {
	switch abi := n[0]; {
	case !isAlignment(abi) || len(n) > 1 && !isAlignment(n[1]):
		return "alignment must be a power of two times the byte width"
	case len(n) > 1 && n[1] < abi:
		return "preferred alignment cannot be less than the ABI alignment"
	case key.letter == 'a':
		l.aggregateAlign = uint64(max(abi/8, 1))
	case abi == 0:
		return "ABI alignment must be non-zero"
	default:
		l.aligns[key] = uint64(abi / 8)
	}
	return ""
}

// Bits returns the width of a scalar or a vector, and for other types 8 times their size.
func (l *Layout) Bits(t *Type) uint64 {
	switch t.Kind {
	case PointerKind:
		if n, ok := l.pointerBits[t.AddrSpace]; ok {
			return uint64(n)
		}
		return uint64(l.pointerBits[0])
	case VectorKind:
		return t.Len * l.Bits(t.Elem)
	case ArrayKind, StructKind:
		return 8 * l.Size(t)
	case TargetKind:
		return l.Bits(Ptr)
	}
	return uint64(t.Bits)
}

// Size returns the distance between neighbouring elements of an array of t.
func (l *Layout) Size(t *Type) uint64 {
	switch t.Kind {
	case ArrayKind:
		return t.Len * l.Size(t.Elem)
	case StructKind:
		return roundUp(l.ofStruct(t).size, l.Align(t))
	}
	return roundUp((l.Bits(t)+7)/8, l.Align(t))
}

// Align returns the alignment that the ABI asks for t.
func (l *Layout) Align(t *Type) uint64 {
	key := layoutKey{'f', int(t.Bits)}
	switch t.Kind {
	case ArrayKind:
		return l.Align(t.Elem)
	case StructKind:
		if t.Packed {
			return 1
		}
		return max(l.ofStruct(t).align, l.aggregateAlign)
	case IntKind:
		return l.intAlign(t.Bits)
	case PointerKind, TargetKind:
		key = (layoutKey{'p', t.AddrSpace})
		if l.aligns[key] == 0 {
			key.n = 0
		}
	case VectorKind, X86MMXKind:
		key = layoutKey{'v', int(l.Bits(t))}
	}
	if align, ok := l.aligns[key]; ok {
		return align
	}
	return 1 << bits.Len64(max((l.Bits(t)+7)/8, 1)-1)
}

// intAlign takes the narrowest listed integer that is wide enough, or else the widest.
func (l *Layout) intAlign(width int) uint64 {
	best := 0
	for key := range l.aligns {
		if key.letter == 'i' && (best < width && key.n > best || key.n >= width && key.n < best) {
			best = key.n
		}
	}
	return l.aligns[layoutKey{'i', best}]
}

// Offset returns where a field of the struct type t begins.
func (l *Layout) Offset(t *Type, field int) uint64 { return l.ofStruct(t).offsets[field] }

func (l *Layout) ofStruct(t *Type) *structLayout {
	if s, ok := l.structs[t]; ok {
		return s
	}
	s := &structLayout{align: 1}
	l.structs[t] = s
	for _, f := range t.Fields {
		if !t.Packed {
			align := l.Align(f)
			s.size, s.align = roundUp(s.size, align), max(s.align, align)
		}
		s.offsets = append(s.offsets, s.size)
		s.size += l.Size(f)
	}
	return s
}

func roundUp(n, align uint64) uint64 { return (n + align - 1) &^ (align - 1) }

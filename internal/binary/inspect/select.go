package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/objfile"
)

// A numbering gives members the numbers by which users choose them. Those of a file count from 0 in the order
// of the listing, across all its containers. Those within member 3 are 3.0, 3.1 and so on.
type numbering struct {
	prefix string
	next   int
}

func (n *numbering) take() string {
	n.next++
	return n.prefix + strconv.Itoa(n.next-1)
}

// A selection is the part of a file that -arch and -member choose: the objects that they match, and all within those.
type selection struct {
	arch, member string
	slices       map[*objfile.Object]bool // those that arch chooses, if any
	metCPUs      map[string]bool
	metArch      bool
	metMember    bool
}

// A position says how an object stands to the selection.
type position struct {
	inArch, inMember bool
	number           string // of the innermost member around the object
	members          *numbering
}

func (p position) selected() bool { return p.inArch && p.inMember }

// newSelection prefers the slices to objects within them, since a Metal archive repeats its library there.
func newSelection(f *objfile.File, arch, member string) (*selection, position) {
	s := &selection{arch: arch, member: member, slices: map[*objfile.Object]bool{}, metCPUs: map[string]bool{}}
	for i, o := range f.Objects {
		if o.CPU.Is(arch) || arch == strconv.Itoa(i) {
			s.slices[o] = true
		}
	}
	return s, position{inArch: arch == "", inMember: member == "", members: new(numbering)}
}

// enter returns the position of an object that lies at p.
func (s *selection) enter(p position, o *objfile.Object) position {
	if len(s.slices) == 0 {
		cpu := o.CPU
		if !p.inArch && cpu.Name == "" && isOwnBitcode(o) {
			module, _ := summariseBitcode(o) // what cannot be read is for no processor
			cpu = module.cpu()
		}
		return s.enterCPU(p, cpu)
	}
	p.inArch = p.inArch || s.slices[o]
	s.metArch = true
	return p
}

func (s *selection) enterCPU(p position, cpu objfile.CPU) position {
	if !p.inArch && len(s.slices) == 0 && cpu.Name != "" {
		s.metCPUs[cpu.String()] = true
		p.inArch = cpu.Is(s.arch)
		s.metArch = s.metArch || p.inArch
	}
	return p
}

// enterMember numbers the next member at p. It reports whether that may hold anything of the selection.
func (s *selection) enterMember(p position, m *objfile.Member) (inside position, possible bool) {
	p.number = p.members.take()
	p.members = &numbering{prefix: p.number + "."}
	byNumber := s.member != "" && strings.Trim(s.member, "0123456789.") == ""
	if !p.inMember && (p.number == s.member || !byNumber && m.Name == s.member) {
		p.inMember, s.metMember = true, true
	}
	if byNumber && !p.inMember && !strings.HasPrefix(s.member, p.members.prefix) {
		return p, false
	}
	p = s.enterCPU(p, m.CPU)
	return p, p.selected() || !isDeviceCode(m)
}

// isDeviceCode reports whether a member is for a GPU, as its container says, and so holds no further objects.
func isDeviceCode(m *objfile.Member) bool {
	isGPU := m.CPU.Model != "" || m.CPU.Is("cuda") || m.CPU.Is("amdgpu")
	return isGPU && !m.Format.HasMembers()
}

// unmet returns an error if the walk of the file found nothing that one of the flags matches.
func (s *selection) unmet(f *objfile.File) error {
	switch {
	case s.member != "" && !s.metMember:
		return fmt.Errorf("no member %q; \"kiln inspect -brief\" lists them", s.member)
	case s.arch == "" || s.metArch:
		return nil
	case f.Format == objfile.Universal:
		var have []string
		for i, o := range f.Objects {
			have = append(have, fmt.Sprintf("%d (%v)", i, o.CPU))
		}
		return fmt.Errorf("no slice %q; the file has %s", s.arch, cmp.Or(strings.Join(have, ", "), "none"))
	}
	const maxListed = 100
	have := slices.Sorted(maps.Keys(s.metCPUs))
	list := cmp.Or(strings.Join(have[:min(len(have), maxListed)], ", "), "none")
	return fmt.Errorf("no code for %q; %s has %s", s.arch, cmp.Or(when(s.member != "", "that member"), "the file"), list)
}

// damageOf returns the object's error, unless that only says that a slice or a member is something else or elsewhere.
func damageOf(o *objfile.Object) error {
	if errors.Is(o.Err, objfile.ErrUnknownFormat) || errors.Is(o.Err, objfile.ErrNotInFile) {
		return nil
	}
	return o.Err
}

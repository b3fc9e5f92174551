package metallib

import (
	"bytes"
	"errors"
)

// Verify checks what [Read] lets pass: that each module is bitcode and has the hash stated for it,
// that stated sizes are true, and that the metadata and the known sections are well formed.
// It joins one [*FormatError] for each fault. It neither parses bitcode nor unpacks sources.
func (l *Library) Verify() error {
	var faults []error
	if l.layout.listBias != 0 {
		faults = append(faults, errorAt(32, "the stated size of the function list is wrong by %d", l.layout.listBias))
	}
	for _, module := range l.Modules() {
		faults = append(faults, checkModule(module))
	}
	hashes := hashCache{}
	sectionOf := map[string]*Section{"SOFF": l.section("HSRC", "HSRD"), "RFLT": l.section("RLST")}
	for _, f := range l.Functions {
		_, err := f.Constants()
		faults = append(faults, err, f.checkHash(hashes, l.Type&Stub != 0), f.checkEntry(), f.checkOffsets(sectionOf))
	}
	_, sourcesErr := l.Sources()
	_, linkageErr := l.Linkage()
	return errors.Join(append(faults, sourcesErr, linkageErr, checkReflection(sectionOf["RFLT"]))...)
}

func (f *Function) checkHash(hashes hashCache, stub bool) error {
	if f.Module == nil {
		if stub {
			return nil
		}
		return f.errorf("it has no module")
	}
	stated, err := hashes.stated(f)
	if err != nil {
		return err
	}
	actual, err := hashes.of(f.Module)
	switch {
	case err != nil:
		return err
	case stated == nil:
		return f.errorf("it has no HASH tag")
	case !bytes.Equal(stated, actual):
		return f.errorf("its module's hash is %x, not %x as stated", actual, stated)
	}
	return nil
}

func (f *Function) checkEntry() error {
	stored := f.layout
	if stored == nil {
		return nil
	}
	if stored.bias != 0 {
		return f.errorf("the stated size of its entry is wrong by %d", int32(stored.bias))
	}
	for _, name := range []string{"TYPE", "VERS"} {
		if !stored.has(name) {
			return f.errorf("it has no %s tag", name)
		}
	}
	for _, g := range stored.groups {
		if g != nil && g.bias != 0 && g.bias != exclusiveBias {
			return errorAt(g.offset, "function %q: the stated size of its metadata is wrong by %d", f.Name, int32(g.bias))
		}
	}
	return nil
}

// checkOffsets checks the tags that point into sections. Stripping a section leaves such tags behind, harmlessly.
func (f *Function) checkOffsets(sectionOf map[string]*Section) error {
	for _, t := range f.Tags {
		if s := sectionOf[t.Name]; s != nil && (len(t.Data) != 8 || le.Uint64(t.Data) >= uint64(s.Data.size)) {
			return f.errorf("its %s tag does not point into section %s", t.Name, s.Name)
		}
	}
	return nil
}

func checkReflection(s *Section) error {
	if s == nil {
		return nil
	}
	c := s.Data.cursor("the reflection section")
	for n := c.u32(); n > 0 && c.err == nil; n-- {
		c.u32() // the group's size
		for _, length := range c.tagRun() {
			c.skip(length)
		}
	}
	return c.err
}

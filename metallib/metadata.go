package metallib

import (
	"fmt"
	"strings"
)

// A Constant is a function constant: a value that is given when a pipeline is built.
type Constant struct {
	Name     string
	Type     uint8 // an MTLDataType, such as 3 for float
	Index    uint16
	Required bool
}

// Constants returns the function constants that f uses.
func (f *Function) Constants() ([]Constant, error) {
	data, ok := findTag(f.Public, "CNST")
	if !ok {
		return nil, nil
	}
	c := NewBlob(data).cursor("")
	var constants []Constant
	for n := c.u16(); n > 0 && c.err == nil; n-- {
		constants = append(constants, Constant{c.text(), c.u8(), c.u16(), c.u8() != 0})
	}
	if c.err != nil {
		return nil, f.errorf("its list of constants is cut short")
	}
	return constants, nil
}

// Position returns where f is defined, if the library says so.
func (f *Function) Position() (file string, line uint32, ok bool) {
	data, _ := findTag(f.Private, "DEBI")
	c := NewBlob(data).cursor("")
	line, file = c.u32(), c.text()
	return file, line, c.err == nil
}

func (f *Function) errorf(format string, args ...any) error {
	var offset int64
	if f.layout != nil {
		offset = f.layout.offset
	}
	return errorAt(offset, "function %q: %s", f.Name, fmt.Sprintf(format, args...))
}

// Linkage is what a library says about dynamic linking.
type Linkage struct {
	Name      string   // the library's own
	Libraries []string // those that it needs
	Imports   []string // the symbols that it takes from them
}

// Linkage reads the sections HDYN and ILST. It is empty if there are none.
func (l *Library) Linkage() (Linkage, error) {
	var link Linkage
	if s := l.section("HDYN"); s != nil {
		c := s.Data.cursor("section HDYN")
		for _, t := range c.tags() {
			switch t.Name {
			case "NAME":
				link.Name = textOf(t.Data)
			case "DYNL":
				link.Libraries = append(link.Libraries, textOf(t.Data))
			}
		}
		if c.err != nil {
			return link, c.err
		}
	}
	s := l.section("ILST")
	if s == nil {
		return link, nil
	}
	c := s.Data.cursor("section ILST")
	for n := c.u32(); n > 0 && c.err == nil; n-- {
		tags, _ := c.group()
		if name, ok := findTag(tags, "NAME"); ok {
			link.Imports = append(link.Imports, textOf(name))
		}
	}
	return link, c.err
}

func textOf(data []byte) string { return strings.TrimRight(string(data), "\x00") }

package inspect

import (
	"fmt"
	"io"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

type moduleEntry struct {
	Format    string `json:"format"`
	Size      int64  `json:"size"`
	Version   string `json:"version"`
	Generator uint32 `json:"generator"`
	Bound     uint32 `json:"bound"`
	BigEndian bool   `json:"big_endian,omitempty"`
}

func (e moduleEntry) String() string {
	return phrases(fmt.Sprintf("%s %s, %d bytes, generator %#x, ids below %d", e.Format, e.Version, e.Size, e.Generator, e.Bound), when(e.BigEndian, "big-endian"))
}

type entryPointEntry struct {
	Name      string   `json:"name"`
	Model     string   `json:"execution_model"`
	GroupSize []uint32 `json:"group_size,omitempty"`
}

func (e entryPointEntry) String() string {
	line := plain(e.Name) + ": " + e.Model
	if size := e.GroupSize; size != nil {
		line += fmt.Sprintf(", groups of %dx%dx%d", size[0], size[1], size[2])
	}
	return line
}

type bindingEntry struct {
	Set      uint32 `json:"set"`
	Number   uint32 `json:"binding"`
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Array    bool   `json:"array,omitempty"`
	Length   uint32 `json:"length,omitempty"`
	ReadOnly bool   `json:"read_only"`
}

func (e bindingEntry) String() string {
	return fmt.Sprintf("set %d, binding %d: ", e.Set, e.Number) + phrases(when(e.Name != "", plain(e.Name)), e.Kind,
		when(e.Array, "array"+when(e.Length > 0, fmt.Sprintf(" of %d", e.Length))), when(e.ReadOnly, "read-only"))
}

func (r *Report) spirv(file *io.SectionReader) (node, error) {
	m, err := scan.Summarise(file)
	if m == nil {
		return node{}, err
	}
	return node{moduleEntry{"SPIR-V", file.Size(), m.VersionName(), m.Generator, m.Bound, m.BigEndian}, append(spirvLists(m), r.faults(&[]error{err}))}, nil
}

func spirvLists(m *scan.Summary) []list {
	if m == nil {
		return nil
	}
	return []list{
		listOf("capabilities", m.Capabilities, func(c spec.Capability) node { return textNode(c.String()) }),
		listOf("extensions", m.Extensions, textNode),
		listOf("entry points", m.EntryPoints, func(e scan.EntryPoint) node {
			return node{entry: entryPointEntry{e.Name, e.Model.String(), e.GroupSize}}
		}),
		listOf("bindings", m.Bindings, func(b scan.Binding) node { return node{entry: bindingEntry(b)} }),
	}
}

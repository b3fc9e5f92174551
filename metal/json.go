package metal

import (
	"bytes"
	"encoding/json"

	"github.com/gokiln/kiln/internal/backend/manifest"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/emit"
	"github.com/gokiln/kiln/llvm"
)

// A description is the JSON file, which docs/metal.md explains.
type description struct {
	Format    int        `json:"format"`
	Target    string     `json:"target"`
	MacOS     string     `json:"macos"`
	AIR       string     `json:"air"`
	Language  string     `json:"language"`
	Functions []function `json:"functions"`
}

type function struct {
	Name        string             `json:"name"`
	Kind        string             `json:"kind"`
	SharedBytes uint64             `json:"sharedBytes,omitempty"`
	Arguments   []argument         `json:"arguments,omitzero"`
	Launch      *manifest.Manifest `json:"launch,omitempty"`
}

type argument struct {
	Name      string  `json:"name"`
	Kind      string  `json:"kind"`
	Builtin   string  `json:"builtin,omitempty"`
	Slot      *int    `json:"slot,omitempty"`
	Space     string  `json:"space,omitempty"`
	Access    string  `json:"access,omitempty"`
	Type      string  `json:"type"`
	Size      int     `json:"size,omitempty"`
	Alignment int     `json:"alignment,omitempty"`
	Fields    []field `json:"fields,omitempty"`
}

type field struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Size   int    `json:"size"`
	Count  int    `json:"count,omitempty"`
}

// describe reads a kernel's metadata, so that the JSON cannot differ from what Metal is told.
func describe(m *llvm.Module, kernel air.Entry) function {
	f := function{Kind: "kernel", SharedBytes: air.SharedBytes(m, kernel.Function()), Arguments: []argument{}}
	for i, a := range kernel.Arguments() {
		described := argument{Name: a.Text("air.arg_name"), Kind: a.Kind(), Type: a.Text("air.arg_type_name")}
		if slot, ok := a.Int("air.location_index"); ok {
			described.Slot = &slot
		}
		if a.IsBuffer() {
			described.describeBuffer(a, kernel.Function().Params[i].Typ.AddrSpace)
		} else if described.Slot == nil {
			described.Kind, described.Builtin = "builtin", a.Kind()
		}
		f.Arguments = append(f.Arguments, described)
	}
	return f
}

func (d *argument) describeBuffer(a air.Argument, space int) {
	switch {
	case a.Kind() == "indirect_buffer":
		d.Kind = "argumentBuffer"
	case space == air.Threadgroup:
		d.Kind = "threadgroupMemory"
	case a.Has("air.buffer_size"):
		d.Kind = "value"
	}
	if space < len(air.SpaceNames) {
		d.Space = air.SpaceNames[space]
	}
	d.Access = "read_write"
	if a.Has("air.read") {
		d.Access = "read"
	}
	d.Size, _ = a.Int("air.arg_type_size")
	d.Alignment, _ = a.Int("air.arg_type_align_size")
	for _, f := range a.Fields() {
		d.Fields = append(d.Fields, field{f.Name, f.Type, f.Offset, f.Size, f.Length})
	}
}

func (b *Builder) json() ([]byte, error) {
	var out bytes.Buffer
	encoder, c := json.NewEncoder(&out), b.config
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // for names such as array<uint, 3>
	err := encoder.Encode(description{manifest.Format, emit.Target, c.MacOS.String(), c.AIR.String(), c.Language.String(), b.descriptions})
	return out.Bytes(), err
}

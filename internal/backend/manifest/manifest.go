// Package manifest describes a compiled kernel in JSON, for hosts in any language.
// docs/targets.md explains each field.
package manifest

import (
	"encoding/json"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// Format is raised by any change that a host written for the old form would misread.
const Format = 1

// A Manifest is the whole description.
type Manifest struct {
	Format      int         `json:"format"`
	Kernel      string      `json:"kernel"`
	Target      string      `json:"target"`
	ABI         string      `json:"abi"`
	Entry       string      `json:"entry"`
	Requires    []string    `json:"requires"`
	Vulkan      *Vulkan     `json:"vulkan,omitempty"`
	PTX         *PTX        `json:"ptx,omitempty"`
	Rank        int         `json:"rank"`
	Group       [3]int      `json:"group"`
	Tile        [3]int      `json:"tile"`
	Grid        [3]int      `json:"grid,omitzero"`
	SharedBytes int         `json:"sharedBytes"`
	Arguments   Arguments   `json:"arguments"`
	Header      Header      `json:"header"`
	Parameters  []Parameter `json:"parameters"`
	Tables      *Tables     `json:"tables,omitempty"`
	Status      Status      `json:"status"`
}

// PTX says what the CUDA driver must know.
type PTX struct {
	Version      string `json:"version"`
	Architecture string `json:"architecture"`
}

// A Place says how memory reaches the kernel: one field is set.
type Place struct {
	Address *int `json:"addressOffset,omitempty"`
	Binding *int `json:"binding,omitempty"`
}

// Arguments describes the argument block.
type Arguments struct {
	Size   int    `json:"size"`
	Inline int    `json:"inline"`
	Passed int    `json:"passed"`
	Spill  *Place `json:"spill,omitempty"`
}

// Header has the offsets of what comes before the parameters.
type Header struct {
	Launch  int   `json:"launchOffset"`
	Program int   `json:"programOffset"`
	Extent  []int `json:"extentOffsets"`
	Base    []int `json:"baseOffsets"`
}

// A Parameter is a scalar, a buffer, or an array that is passed by value.
type Parameter struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Type   string `json:"type"`
	Offset *int   `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Place
	Length   *int   `json:"lengthOffset,omitempty"`
	Stride   *int64 `json:"stride,omitempty"`
	ReadOnly *bool  `json:"readOnly,omitempty"`
}

// Tables are constants that the host copies to the device.
type Tables struct {
	Place
	Data []byte `json:"base64"`
}

// Status describes the buffer in which a kernel reports faults and output.
type Status struct {
	Size      int    `json:"size"`
	Gate      Place  `json:"gate"`
	Report    Place  `json:"report"`
	Site      int    `json:"siteOffset"`
	Program   int    `json:"programOffset"`
	Operands  int    `json:"operandsOffset"`
	Place     int    `json:"placeOffset"`
	LogFull   int    `json:"logFullOffset"`
	LogOffset int    `json:"logOffset"`
	Sites     []Site `json:"sites"`
}

// A Site is a check or a print.
type Site struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Text     string   `json:"text"`
	Operands []string `json:"operands"`
	Calls    string   `json:"calls,omitempty"`
}

// A Layout says where a back end put the lowered kernel's parameters.
type Layout struct {
	Offsets []int
	// Bindings is nil unless buffers have descriptors. A buffer's offset is then that of its length.
	Bindings      map[*ir.Memory]int
	Spill, Tables Place
}

// New describes the program that was made from source.
func New(source *ir.Kernel, lowered *lower.Result, p *abi.Program, layout Layout) *Manifest {
	// The header's parameters are the gate, the report, the launch, the program, the extent and the base.
	const extent = 4
	offsets := layout.Offsets
	m := &Manifest{
		Format: Format, Kernel: source.Name, Target: p.Target, ABI: "address", Entry: p.Entry,
		Requires: append([]string{}, p.Requires...),
		Rank:     source.Rank, Group: p.Group, Tile: p.Tile, Grid: source.Grid, SharedBytes: p.Shared,
		Arguments:  Arguments{Size: p.Size, Inline: p.Inline, Passed: p.Passed()},
		Header:     Header{offsets[2], offsets[3], offsets[extent:][:p.Axes], offsets[extent+p.Axes:][:p.Axes]},
		Parameters: []Parameter{},
		Status: Status{
			Size: abi.StatusSize, Gate: layout.place(lowered.Gate, 0), Report: layout.place(lowered.Report, 1),
			Site: abi.ReportSite, Program: abi.ReportProgram, Operands: abi.ReportOperands, Place: abi.ReportPlace,
			LogFull: abi.ReportLogFull, LogOffset: abi.ReportLog, Sites: []Site{},
		},
	}
	if layout.Bindings != nil {
		m.ABI, m.Arguments.Passed = "descriptor", p.Inline
	}
	if p.Spills {
		m.Arguments.Spill = &layout.Spill
	}
	if len(p.Tables) > 0 {
		m.Tables = &Tables{layout.Tables, p.Tables}
	}
	// The source has the types that lowering may have replaced with their bits.
	for i, param := range source.Params {
		m.Parameters = append(m.Parameters, layout.parameter(param, lowered.Kernel.Params[lowered.Header+i].Mem, lowered.Header+i))
	}
	for _, s := range p.Sites {
		m.Status.Sites = append(m.Status.Sites, Site{s.File, s.Line, s.Text, append([]string{}, s.Operands...), s.Calls})
	}
	return m
}

func (l *Layout) place(buffer *ir.Memory, index int) Place {
	if l.Bindings != nil {
		return Place{Binding: new(l.Bindings[buffer])}
	}
	return Place{Address: new(l.Offsets[index])}
}

func (l *Layout) parameter(p ir.Param, lowered *ir.Memory, index int) Parameter {
	offset := l.Offsets[index]
	switch {
	case p.Value != nil:
		return Parameter{Name: p.Name, Kind: "scalar", Type: p.Value.Type.String(), Offset: &offset, Size: int64(p.Value.Type.Size())}
	case p.Mem.Space == ir.Argument:
		return Parameter{Name: p.Name, Kind: "array", Type: p.Mem.Elem.String(), Offset: &offset, Size: p.Mem.Size(), Stride: &p.Mem.Stride}
	case l.Bindings == nil:
		offset += abi.BufferLength
	}
	return Parameter{
		Name: p.Name, Kind: "buffer", Type: p.Mem.Elem.String(),
		Place: l.place(lowered, index), Length: &offset, Stride: &p.Mem.Stride, ReadOnly: &p.Mem.ReadOnly,
	}
}

// JSON returns the manifest as the text of a file.
func (m *Manifest) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(m, "", "  ")
	return append(text, '\n'), err
}

package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/objfile"
)

type fileEntry struct {
	Format objfile.Format `json:"format"`
	Size   int64          `json:"size"`
}

func (e fileEntry) String() string { return fmt.Sprintf("%s, %d bytes", e.Format, e.Size) }

func (r *Report) objects(objects []*objfile.Object, at position, areSlices bool) list {
	return list{"objects", func(yield func(node) bool) {
		for i, o := range objects {
			var slice *int
			if areSlices {
				slice = new(i)
			}
			if n, listed := r.object(o, at, slice); listed && !yield(n) {
				return
			}
		}
	}}
}

type objectEntry struct {
	Slice    *int   `json:"slice,omitempty"`
	Member   string `json:"member,omitempty"`
	Name     string `json:"name,omitempty"`
	Function string `json:"function,omitempty"`

	Format     objfile.Format `json:"format"`
	Type       string         `json:"type,omitempty"`
	CPU        string         `json:"cpu"`
	Model      string         `json:"cpu_model,omitempty"`
	Features   string         `json:"cpu_features,omitempty"`
	CPUType    uint32         `json:"cpu_type"`
	CPUSubtype uint32         `json:"cpu_subtype"`
	Triple     string         `json:"triple,omitempty"`
	Bits       int            `json:"bits,omitempty"`
	BigEndian  bool           `json:"big_endian,omitempty"`

	Offset       *int64              `json:"offset,omitempty"`
	Size         int64               `json:"size"`
	Compression  objfile.Compression `json:"compression,omitempty"`
	UnpackedSize int64               `json:"unpacked_size,omitempty"`

	// Bitcode may be sound and yet too old or too new to read, so this is not counted as damage.
	KernelsError string `json:"kernels_error,omitempty"`
	*LibraryEntry
}

func newObjectEntry(o *objfile.Object, at position) objectEntry {
	e := objectEntry{Function: o.Name, Format: o.Format, Type: o.Type, Bits: o.Bits, BigEndian: o.BigEndian, Offset: new(o.Offset), Size: o.Size,
		CPU: o.CPU.Name, Model: o.CPU.Model, Features: o.CPU.Features, CPUType: o.CPU.Type, CPUSubtype: o.CPU.Subtype}
	if m := o.Member; m != nil {
		e.Member, e.Name, e.Offset, e.Size, e.Compression, e.UnpackedSize = at.number, m.Name, nil, m.Size, m.Compression, m.UnpackedSize
		if m.InFile {
			e.Offset = new(m.Offset)
		}
	}
	return e
}

func (e objectEntry) String() string {
	label := when(e.Function != "", plain(e.Function)+": ")
	if e.Slice != nil {
		label = fmt.Sprintf("slice %d: ", *e.Slice)
	} else if e.Member != "" {
		label = "member " + e.Member + when(e.Name != "", " "+plain(e.Name)) + ": "
	}
	if e.Offset == nil {
		return label + cmp.Or(when(e.Size > 0 || e.Name != "", fmt.Sprintf("%d bytes, not in the file", e.Size)), "unreadable")
	}
	cpu := objfile.CPU{Name: e.CPU, Model: e.Model, Features: e.Features}
	// The numbers of NVIDIA's and AMD's ELF say nothing that the model does not.
	hasNumbers := e.CPUType != 0 && (e.Model == "" || e.Format != objfile.ELF) || e.Slice != nil
	numbers := when(hasNumbers, fmt.Sprintf(" (type %#x, subtype %#x)", e.CPUType, e.CPUSubtype))
	return label + phrases(when(e.CPU != "", plain(cpu.String())+numbers), cmp.Or(when(e.Size == 0, "empty"), formatName(e.Format, cpu)), e.Type,
		when(e.Triple != "", "for "+plain(e.Triple)), when(e.Bits != 0, fmt.Sprintf("%d-bit", e.Bits)), when(e.BigEndian, "big-endian"),
		e.LibraryEntry.summary(), place(uint64(e.Size), *e.Offset), when(e.Compression != "", fmt.Sprintf("%d unpacked from %s", e.UnpackedSize, e.Compression)),
		when(e.KernelsError != "", "kernels unknown ("+escape(e.KernelsError)+")"))
}

func formatName(format objfile.Format, cpu objfile.CPU) string {
	switch {
	case format == objfile.Unknown:
		return "unknown format"
	case format == objfile.ELF && cpu.Is("cuda"):
		return "ELF cubin"
	case !format.IsRead():
		return string(format) + " (not read)"
	}
	return string(format)
}

func place(size uint64, offset int64) string {
	return fmt.Sprintf("%d bytes at offset %d", size, offset)
}

func holdsObjects(s *objfile.Section) bool { return s.Objects != nil }

// object describes o. One outside the selection is listed only as the way to others, or for its damage.
func (r *Report) object(o *objfile.Object, at position, slice *int) (n node, listed bool) {
	at = r.selection.enter(at, o)
	entry, errs := newObjectEntry(o, at), &[]error{o.Err}
	entry.Slice = slice
	// A universal binary or an archive may hold anything, without being damaged.
	if slice != nil || o.Member != nil {
		errs = &[]error{damageOf(o)}
	}
	var lists []list
	switch {
	case o.Format.HasMembers():
		lists = []list{r.members(o, at)}
	case at.selected() && !r.options.Brief:
		lists = r.details(o, at, &entry, errs)
	default:
		holders := slices.DeleteFunc(slices.Clone(o.Sections), func(s *objfile.Section) bool { return !holdsObjects(s) })
		if !at.selected() && len(holders) == 0 && damageOf(o) == nil {
			return node{}, false
		}
		lists = []list{r.sections(holders, at)}
	}
	return node{entry, append(lists, r.faults(errs))}, true
}

func (r *Report) details(o *objfile.Object, at position, entry *objectEntry, errs *[]error) (lists []list) {
	if o.Format == objfile.SPIRV {
		module, err := scan.Summarise(o.Open())
		*errs = append(*errs, inMember(o, err))
		return spirvLists(module)
	}
	if hasKernels(o) && (o.Format != objfile.Bitcode || isOwnBitcode(o)) {
		lists = append(lists, kernels(o, entry, errs))
	}
	lists = append(lists, listOf("segments", o.Segments, segmentNode), r.sections(o.Sections, at), symbols(o, errs))
	if o.Library != nil {
		var more []list
		entry.LibraryEntry, more = r.library(o, errs)
		lists = append(lists, more...)
	}
	return lists
}

// inMember makes an error that counts from the start of an object name the object's place in the file.
func inMember(o *objfile.Object, err error) error {
	if err == nil || o.Member == nil {
		return err
	}
	return &objfile.FormatError{Offset: o.Member.Offset, Err: fmt.Errorf("in the member: %w", err)}
}

// kernels reads an object's kernels at once, and completes the entry of bitcode from its contents.
func kernels(o *objfile.Object, entry *objectEntry, errs *[]error) list {
	if o.Format != objfile.Bitcode {
		found, err := o.EntryPoints()
		*errs = append(*errs, err)
		return listOf("kernels", found, kernelNode)
	}
	module, err := summariseBitcode(o)
	if err != nil {
		entry.KernelsError = shortened(err.Error())
	}
	entry.Triple = shortened(module.triple)
	if cpu := module.cpu(); entry.CPU == "" {
		entry.CPU, entry.Model = cpu.Name, cpu.Model
	}
	return listOf("kernels", module.kernels, kernelNode)
}

type segmentEntry struct {
	Name       string `json:"name"`
	Address    uint64 `json:"address"`
	MemorySize uint64 `json:"memory_size"`
	Offset     int64  `json:"offset"`
	FileSize   uint64 `json:"file_size"`
}

func (e segmentEntry) String() string {
	return fmt.Sprintf("%-18s address %#x, %s, %d in memory", plain(e.Name), e.Address, place(e.FileSize, e.Offset), e.MemorySize)
}

func segmentNode(s objfile.Segment) node { return node{entry: segmentEntry(s)} }

type sectionEntry struct {
	Segment string `json:"segment,omitempty"`
	Name    string `json:"name"`
	Address uint64 `json:"address"`
	Size    uint64 `json:"size"`
	Offset  *int64 `json:"offset,omitempty"`

	fullName string
}

func (e sectionEntry) String() string {
	contents := fmt.Sprintf("%d bytes, not in the file", e.Size)
	if e.Offset != nil {
		contents = place(e.Size, *e.Offset)
	}
	return fmt.Sprintf("%-26s address %#x, %s", plain(e.fullName), e.Address, contents)
}

func (r *Report) sections(sections []*objfile.Section, at position) list {
	return listOf("sections", sections, func(s *objfile.Section) node {
		entry := sectionEntry{s.Segment, s.Name, s.Address, s.Size, nil, s.FullName()}
		if s.InFile {
			entry.Offset = &s.Offset
		}
		if !holdsObjects(s) {
			return node{entry: entry}
		}
		return node{entry, []list{r.objects(s.Objects, at, false)}}
	})
}

type symbolEntry struct {
	Name    string             `json:"name"`
	Value   uint64             `json:"value"`
	Kind    objfile.SymbolKind `json:"kind"`
	Global  bool               `json:"global"`
	Section string             `json:"section,omitempty"`
}

func (e symbolEntry) String() string {
	scope, where := "local", string(e.Kind)
	if e.Global {
		scope = "global"
	}
	if e.Kind == objfile.Defined {
		where = plain(e.Section)
	}
	return fmt.Sprintf("0x%08x %-6s %-18s %s", e.Value, scope, where, plain(e.Name))
}

func symbols(o *objfile.Object, errs *[]error) list {
	return list{"symbols", func(yield func(node) bool) {
		for s, err := range o.Symbols() {
			if err != nil {
				*errs = append(*errs, err)
				return
			}
			entry := symbolEntry{s.Name, s.Value, s.Kind, s.Global, ""}
			if s.Section != nil {
				entry.Section = label(s.Section)
			}
			if !yield(node{entry: entry}) {
				return
			}
		}
	}}
}

func label(s *objfile.Section) string { return shortened(s.FullName()) }

// shortened bounds a name that is repeated for each thing that belongs to it.
func shortened(name string) string {
	const most = 1024
	if len(name) > most {
		return name[:most] + "..."
	}
	return name
}

package inspect

import (
	"errors"
	"fmt"

	"github.com/gokiln/kiln/objfile"
)

type fileEntry struct {
	Format objfile.Format `json:"format"`
	Size   int64          `json:"size"`
}

func (e fileEntry) String() string { return fmt.Sprintf("%s, %d bytes", e.Format, e.Size) }

func (r *Report) file(f *objfile.File, size int64) node {
	return node{fileEntry{f.Format, size}, []list{r.objects(f.Objects, f.Format == objfile.Universal)}}
}

func (r *Report) objects(objects []*objfile.Object, slices bool) list {
	index := -1
	return listOf("objects", objects, func(o *objfile.Object) node {
		if index++; slices {
			return r.object(o, new(index))
		}
		return r.object(o, nil)
	})
}

type objectEntry struct {
	Slice      *int           `json:"slice,omitempty"`
	Function   string         `json:"function,omitempty"`
	Format     objfile.Format `json:"format"`
	Type       string         `json:"type,omitempty"`
	CPU        string         `json:"cpu"`
	Model      string         `json:"cpu_model,omitempty"`
	CPUType    uint32         `json:"cpu_type"`
	CPUSubtype uint32         `json:"cpu_subtype"`
	Bits       int            `json:"bits,omitempty"`
	BigEndian  bool           `json:"big_endian,omitempty"`
	Offset     int64          `json:"offset"`
	Size       int64          `json:"size"`
	*LibraryEntry
}

func (e objectEntry) String() string {
	label := when(e.Function != "", plain(e.Function)+": ")
	if e.Slice != nil {
		label = fmt.Sprintf("slice %d: ", *e.Slice)
	}
	cpu := fmt.Sprintf("%v (type %#x, subtype %#x)", objfile.CPU{Name: e.CPU, Model: e.Model}, e.CPUType, e.CPUSubtype)
	return label + phrases(when(e.CPU != "", cpu), string(e.Format)+when(e.Format == objfile.Unknown, " format"), e.Type,
		when(e.Bits != 0, fmt.Sprintf("%d-bit", e.Bits)), when(e.BigEndian, "big-endian"), e.LibraryEntry.summary(), place(uint64(e.Size), e.Offset))
}

func place(size uint64, offset int64) string {
	return fmt.Sprintf("%d bytes at offset %d", size, offset)
}

func (r *Report) object(o *objfile.Object, slice *int) node {
	entry := objectEntry{slice, o.Name, o.Format, o.Type, o.CPU.Name, o.CPU.Model, o.CPU.Type, o.CPU.Subtype, o.Bits, o.BigEndian, o.Offset, o.Size, nil}
	errs := new([]error)
	// A universal binary may hold anything, such as a static library, without being damaged.
	if slice == nil || !errors.Is(o.Err, objfile.ErrUnknownFormat) {
		*errs = append(*errs, o.Err)
	}
	lists := []list{listOf("segments", o.Segments, segmentNode), listOf("sections", o.Sections, r.section), symbols(o, errs)}
	if o.Library != nil {
		var more []list
		entry.LibraryEntry, more = r.library(o, errs)
		lists = append(lists, more...)
	}
	return node{entry, append(lists, r.faults(errs))}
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

func (r *Report) section(s *objfile.Section) node {
	entry := sectionEntry{s.Segment, s.Name, s.Address, s.Size, nil, s.FullName()}
	if s.InFile {
		entry.Offset = &s.Offset
	}
	if s.Objects == nil {
		return node{entry: entry}
	}
	return node{entry, []list{r.objects(s.Objects, false)}}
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

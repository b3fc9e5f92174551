package inspect

import (
	"errors"
	"fmt"
	"io"

	"github.com/gokiln/kiln/metallib"
	"github.com/gokiln/kiln/objfile"
)

// A LibraryEntry holds the further fields of an object that is a Metal library.
type LibraryEntry struct {
	Version     string `json:"version"`
	Platform    string `json:"platform"`
	Deployment  string `json:"deployment_target,omitempty"`
	UUID        string `json:"uuid,omitempty"`
	InstallName string `json:"install_name,omitempty"`
	LinkCommand string `json:"link_command,omitempty"`
}

func (e *LibraryEntry) summary() string {
	if e == nil {
		return ""
	}
	return phrases("container "+e.Version, "for "+e.Platform+when(e.Deployment != "", " "+e.Deployment), when(e.InstallName != "", "named "+plain(e.InstallName)))
}

func (r *Report) library(o *objfile.Object, errs *[]error) (*LibraryEntry, []list) {
	l := o.Library
	note := func(err error) { *errs = append(*errs, inFile(o, err)) }
	entry := &LibraryEntry{Version: fmt.Sprintf("%d.%d.%d", l.Version.Major, l.Version.Minor, l.Version.Patch), Platform: "iOS"}
	if l.Platform != 0 {
		entry.Platform, entry.Deployment = l.Platform.String(), l.Deployment.String()
	} else if l.MacOS {
		entry.Platform = "macOS"
	}
	if id := l.UUID; id != nil {
		entry.UUID = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	link, err := l.Linkage()
	note(err)
	sources, err := l.Sources()
	note(err)
	entry.InstallName = link.Name
	if sources != nil {
		entry.LinkCommand = sources.LinkCommand
	}
	finder := newArgumentFinder(l)
	return entry, []list{
		listOf("functions", l.Functions, func(f *metallib.Function) node { return r.function(o, f, finder) }),
		listOf("needed libraries", link.Libraries, textNode),
		listOf("imports", link.Imports, textNode),
		listOf("extra sections", l.Sections, func(s *metallib.Section) node {
			return node{entry: partEntry{s.Name, o.Offset + s.Data.Offset(), s.Data.Size()}}
		}),
		sourceFiles(sources, note),
	}
}

type partEntry struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

func (e partEntry) String() string { return plain(e.Name) + ", " + place(uint64(e.Size), e.Offset) }

// inFile makes a library's error count its offset from the start of the whole file.
func inFile(o *objfile.Object, err error) error {
	if e, ok := errors.AsType[*metallib.FormatError](err); ok {
		return &metallib.FormatError{Offset: o.Offset + e.Offset, Reason: e.Reason}
	}
	return err
}

type functionEntry struct {
	Name         string `json:"name"`
	Type         string `json:"type"`
	AIR          string `json:"air_version"`
	Language     string `json:"language_version"`
	ModuleOffset int64  `json:"module_offset,omitempty"`
	ModuleSize   int64  `json:"module_size"`
	File         string `json:"file,omitempty"`
	Line         uint32 `json:"line,omitempty"`
	// The bitcode may be sound and yet too old or too new to read, so this is not counted as damage.
	ArgumentsError string `json:"arguments_error,omitempty"`
}

func (e functionEntry) String() string {
	return e.Type + " " + plain(e.Name) + ": " + phrases("AIR "+e.AIR, "Metal "+e.Language,
		when(e.ModuleSize > 0, "module of "+place(uint64(e.ModuleSize), e.ModuleOffset)), when(e.File != "", fmt.Sprintf("from %s:%d", plain(e.File), e.Line)),
		when(e.ArgumentsError != "", "arguments unknown ("+escape(e.ArgumentsError)+")"))
}

type constantEntry struct {
	Name     string `json:"name"`
	Type     uint8  `json:"data_type"`
	Index    uint16 `json:"index"`
	Required bool   `json:"required"`
}

func (e constantEntry) String() string {
	return phrases(fmt.Sprintf("%s: index %d, MTLDataType %d", plain(e.Name), e.Index, e.Type), when(e.Required, "required"))
}

func (r *Report) function(o *objfile.Object, f *metallib.Function, finder *argumentFinder) node {
	entry := functionEntry{Name: f.Name, Type: f.Type.String(), AIR: f.AIR.String(), Language: f.Language.String()}
	if f.Module != nil {
		entry.ModuleOffset, entry.ModuleSize = o.Offset+f.Module.Offset(), f.Module.Size()
	}
	if file, line, ok := f.Position(); ok {
		entry.File, entry.Line = file, line
	}
	arguments, err := finder.of(f)
	if err != nil {
		entry.ArgumentsError = shortened(err.Error())
	}
	constants, err := f.Constants()
	errs := []error{inFile(o, err)}
	return node{entry, []list{
		listOf("arguments", arguments, func(a argumentEntry) node { return node{entry: a} }),
		listOf("constants", constants, func(c metallib.Constant) node { return node{entry: constantEntry(c)} }),
		r.faults(&errs),
	}}
}

type sourceEntry struct {
	Archive string `json:"archive"`
	Name    string `json:"name"`
	Size    int64  `json:"size"`
}

func (e sourceEntry) String() string {
	return fmt.Sprintf("%s, %d bytes, in archive %s", plain(e.Name), e.Size, plain(e.Archive))
}

var errStop = errors.New("no more files are wanted")

func sourceFiles(sources *metallib.Sources, note func(error)) list {
	return list{"sources", func(yield func(node) bool) {
		if sources == nil {
			return
		}
		err := sources.Walk(func(file metallib.SourceFile, _ io.Reader) error {
			if !yield(node{entry: sourceEntry{shortened(file.Archive), file.Name, file.Size}}) {
				return errStop
			}
			return nil
		})
		if !errors.Is(err, errStop) {
			note(err)
		}
	}}
}

package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/binary/inspect"
	"github.com/gokiln/kiln/objfile"
)

// These formats hold other inputs, which eachInput takes out.
var (
	objectFile = &format{name: "an object file or a container", match: func(data []byte) bool { return holdsParts(sectionOf(data)) }}
	listing    = &format{name: "a listing of several modules", match: firstHeading.Match}
)

func init() {
	registerFormat(objectFile)
	registerFormat(listing)
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func holdsParts(file *io.SectionReader) bool {
	format := objfile.Detect(file, file.Size())
	return format.HasMembers() || slices.Contains([]objfile.Format{objfile.ELF, objfile.PE, objfile.COFF, objfile.MachO, objfile.Universal}, format)
}

// addWhereFlags declares the flags that say where in a file to look.
func addWhereFlags(flags *flag.FlagSet, arch, member *string) {
	flags.StringVar(arch, "arch", "", "a processor's `name` (arm64, cuda, amdgpu, air64, ...), a GPU's model (sm_90, gfx942, g13s, ...) or a slice's index")
	flags.StringVar(member, "member", "", "a member of an archive or of a container of GPU code, by `name` or by the number that \"kiln inspect\" gives it")
}

// addQueryFlags declares the flags that choose objects.
func addQueryFlags(flags *flag.FlagSet, q *inspect.Query) {
	addWhereFlags(flags, &q.Arch, &q.Member)
	flags.StringVar(&q.Function, "function", "", "the module that holds the kernel or Metal function with this exact `name`")
	names := strings.Join(inspect.FormatNames(), ", ")
	flags.Func("format", "only objects of the format with this `name`: "+names, func(name string) error {
		if !inspect.IsFormatName(name) {
			return errors.New("the formats are " + names)
		}
		q.Format = name
		return nil
	})
}

// A visitor is given each input that a file is or holds. If it has nothing to do for the format, it returns a refusal.
type visitor func(in *input, f *format) error

// A refusal is an error only for an input that the user named, and not for one among others in a file.
type refusal struct{ error }

// eachInput visits the file at path or, if that holds others, each of them that is code and that the query chooses.
func eachInput(path string, q inspect.Query, visit visitor) error {
	// A library may be far larger than the code that is wanted of it, so it is not read whole.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != "-" {
		if f, err := os.Open(path); err == nil {
			defer f.Close()
			if file := io.NewSectionReader(f, 0, info.Size()); holdsParts(file) {
				return eachPart(path, file, q, visit)
			}
		}
	}
	in, f, err := loadKnownInput(path)
	switch {
	case err != nil:
		return err
	case f == objectFile || q != inspect.Query{}:
		return eachPart(in.name, sectionOf(in.data), q, visit)
	case f == listing:
		return in.eachListed(visit)
	}
	return visit(in, f)
}

// A tally gathers the outcome of visiting the inputs within one file.
type tally struct {
	errs    []error
	refused error
	visited bool
}

func (t *tally) visit(in *input, visit visitor) {
	f, err := in.recognise()
	if err == nil {
		err = visit(in, f)
	}
	if _, refused := errors.AsType[refusal](err); refused {
		t.refused = cmp.Or(t.refused, err)
		return
	}
	t.visited = true
	t.note(err)
}

func (t *tally) note(err error) {
	const maxErrors = 100
	if err != nil && len(t.errs) < maxErrors {
		t.errs = append(t.errs, err)
	}
}

func (t *tally) err() error {
	if !t.visited {
		t.note(t.refused)
	}
	return errors.Join(t.errs...)
}

func eachPart(name string, file *io.SectionReader, q inspect.Query, visit visitor) error {
	var t tally
	q.Code = true
	for part, err := range inspect.FindAll(file, q) {
		in := &input{name: name}
		if part.Where != "" {
			in.name += "[" + part.Where + "]"
		}
		if err == nil {
			in.data, err = readPart(part)
		}
		if err != nil {
			t.note(fmt.Errorf("%s: %w", in.name, err))
			continue
		}
		t.visit(in, visit)
	}
	return t.err()
}

func readPart(part inspect.Part) ([]byte, error) {
	r, err := part.Open()
	if err != nil {
		return nil, err
	}
	return readWhole(r, r.Size())
}

// In a listing, each module follows a heading that LLVM's split-file knows, such as ";--- 0.ll".
var (
	firstHeading = regexp.MustCompile(`\A\x{feff}?(?:;|//)--- 0\.\w+\r?\n`)
	heading      = regexp.MustCompile(`(?m)^\x{feff}?(?:;|//)--- (\d+\.\w+)\r?\n`)
)

func (in *input) eachListed(visit visitor) error {
	var t tally
	headings := heading.FindAllSubmatchIndex(in.data, -1)
	for i, at := range headings {
		end := len(in.data)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		name := in.data[at[2]:at[3]]
		// SPIR-V's text cannot be read again.
		if bytes.HasSuffix(name, []byte(".ll")) || bytes.HasSuffix(name, []byte(".ptx")) {
			t.visit(&input{fmt.Sprintf("%s(%s)", in.name, name), in.data[at[1]:end]}, visit)
		} else {
			t.refused = cmp.Or(t.refused, fmt.Errorf("%s(%s): is not LLVM text or PTX", in.name, name))
		}
	}
	return t.err()
}

package objfile

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/objtest"
)

// A workshop is a folder in which outside tools make files.
type workshop struct {
	t   testing.TB
	dir string
}

func newWorkshop(t testing.TB) workshop { return workshop{t, t.TempDir()} }

func (w workshop) write(name, contents string) {
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(contents), 0o666); err != nil {
		w.t.Fatal(err)
	}
}

func (w workshop) read(name string) []byte { return must(os.ReadFile(filepath.Join(w.dir, name))) }

// run takes a command whose arguments have no spaces, and returns its output.
func (w workshop) run(format string, args ...any) string {
	w.t.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	cmd := exec.Command(judge.Tool(w.t, words[0]), words[1:]...)
	cmd.Dir = w.dir
	return output(w.t, cmd)
}

// leaves returns the members of a file that are no containers themselves, loaded.
func leaves(t testing.TB, data []byte) (objects []*Object) {
	t.Helper()
	f, err := parse(data)
	if err != nil {
		t.Fatal(err)
	}
	for o := range f.All() {
		if o.Err != nil && !errors.Is(o.Err, ErrUnknownFormat) && o.Err != ErrNotInFile {
			t.Fatal(o.Err)
		}
		if o.Member != nil && !o.Format.HasMembers() {
			objects = append(objects, o)
		}
	}
	return objects
}

func TestArchivesAgreeWithLLVM(t *testing.T) {
	w := newWorkshop(t)
	const long = "a_name_that_is_too_long_for_the_header.o"
	w.write("f.ll", "define void @f() { ret void }")
	w.write("odd.txt", "odd")
	w.write("sixteen_letters_", "")
	w.run("llc-22 -mtriple=x86_64-linux -filetype=obj f.ll -o %s", long)
	w.run("llc-22 -mtriple=x86_64-windows -filetype=obj f.ll -o %sbj", long)
	w.run("llvm-as-22 f.ll")
	w.write("f.def", "LIBRARY f.dll\nEXPORTS\nf\n")
	inputs := long + " odd.txt sixteen_letters_ f.bc odd.txt"
	for i, command := range []string{
		"llvm-ar-22 qc --format=gnu %s " + inputs,
		"llvm-ar-22 qc --format=bsd %s " + inputs,
		"llvm-ar-22 qc --format=darwin %s " + inputs,
		"llvm-ar-22 qc --format=coff %s " + inputs,
		"llvm-ar-22 qc --thin %s " + inputs,
		"llvm-ar-22 qc %s",
		"env SYM64_THRESHOLD=1 llvm-ar-22 qc --format=gnu %s " + inputs,
		"env SYM64_THRESHOLD=1 llvm-ar-22 qc --format=darwin %s " + inputs,
		"ar qcs %s " + inputs,
		"ar qcsT %s " + inputs,
		"llvm-lib-22 /out:%s " + long + "bj",
		"llvm-lib-22 /out:%s /def:f.def /machine:arm64ec",
	} {
		name := fmt.Sprint(i, ".a")
		w.run(command, name)
		var names, contents strings.Builder
		for _, o := range leaves(t, w.read(name)) {
			fmt.Fprintln(&names, o.Member.Name)
			if o.Member.InFile {
				contents.Write(must(o.Data()))
			} else if data := w.read(o.Member.Name); o.Member.Size == int64(len(data)) && o.Err == ErrNotInFile {
				contents.Write(data)
			}
			if o.Member.Name == long && o.Member.InFile && codeOf(o, "f") != "\xc3" {
				t.Errorf("%s: f is not a return", command)
			}
		}
		if want := w.run("llvm-ar-22 t %s", name); names.String() != want {
			t.Errorf("%s: the members are\n%s\nwant\n%s", command, &names, want)
		}
		if contents.String() != w.run("llvm-ar-22 p %s", name) {
			t.Errorf("%s: the contents differ from llvm-ar's", command)
		}
	}
}

func TestDamageHidesOnlyLaterMembers(t *testing.T) {
	text := []byte(objtest.PTX)
	two := []objtest.Member{{Name: "a", Data: text}, {Name: "b", Data: text}}
	image := objtest.Image{Kind: objtest.ImagePTX, SM: 75, Data: text}
	archive, bundle, fat := objtest.Archive(two...), objtest.Bundle(two...), objtest.FatBinary(image, image)
	for name, data := range map[string][]byte{
		"cut archive": archive[:len(archive)-9], "cut bundle": bundle[:len(bundle)-9], "cut fat binary": fat[:len(fat)-9],
		"rubbish after a fat binary": append(objtest.FatBinary(image), "\x00\x00rubbish"...),
	} {
		members := must(parse(data)).Objects[0].Members
		if len(members) != 2 || members[0].Load().Err != nil || !isFormatError(members[1].Load().Err) {
			t.Errorf("%s: got the members %+v", name, members)
		}
	}
}

func TestNestingAndOverlapAreBounded(t *testing.T) {
	deep := []byte(objtest.PTX)
	for range MaxDepth + 2 {
		deep = objtest.Archive(objtest.Member{Name: "a", Data: deep})
	}
	// Each level's entries all point at the same bytes, which would make 50^6 objects.
	wide := []byte(objtest.PTX)
	for range 6 {
		const entries, firstEntry, entrySize = 50, 32, 25
		members := make([]objtest.Member, entries)
		for i := range members {
			members[i].Name = "a"
		}
		members[0].Data = wide
		wide = objtest.Bundle(members...)
		for i := range entries {
			copy(wide[firstEntry+i*entrySize:], wide[firstEntry:][:entrySize])
		}
	}
	for want, data := range map[error][]byte{errTooDeep: deep, errOverlap: wide} {
		count, refused := 0, false
		for o := range must(parse(data)).All() {
			count++
			refused = refused || errors.Is(o.Err, want)
		}
		if count > 100 || !refused {
			t.Errorf("%d objects, and refused is %v, for %q", count, refused, want)
		}
	}
}

func TestUnreadFormatsAreNamed(t *testing.T) {
	for head, want := range map[string]string{"\x00asm\x01\x00\x00\x00": "WebAssembly", "<bigaf>\n": "AIX", "\xca\xfe\xba\xbe\x00\x00\x00\x41": "Java", "DXBC": "DirectX"} {
		_, err := parse([]byte(head))
		wantError(t, err, want)
		if !errors.Is(err, ErrUnknownFormat) {
			t.Errorf("%v is not ErrUnknownFormat", err)
		}
	}
}

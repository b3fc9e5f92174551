package metallib

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func corpusFile(t testing.TB, name string) []byte {
	return must(os.ReadFile(judge.Corpus(t, "metal", "metallib", name+".metallib")))
}

func eachCorpusFile(t *testing.T, test func(t *testing.T, data []byte)) {
	for _, entry := range must(os.ReadDir(judge.Corpus(t, "metal", "metallib"))) {
		name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))
		t.Run(name, func(t *testing.T) { test(t, corpusFile(t, name)) })
	}
}

// reread requires that data is sound and is rewritten exactly.
func reread(t testing.TB, data []byte) *Library {
	t.Helper()
	l, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	if err := l.Verify(); err != nil {
		t.Error(err)
	}
	if !bytes.Equal(must(l.Bytes()), data) {
		t.Error("the rewritten library differs")
	}
	return l
}

func TestCorpusRewritten(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, data []byte) { reread(t, data) })
}

// Without what the reader noted of the layout, the writer must arrive at Apple's by its own rules.
func TestCorpusFromFieldsAlone(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, data []byte) {
		l := must(Parse(data))
		l.layout = fileLayout{}
		copies := map[*Blob]*Blob{}
		for _, m := range l.Modules() {
			copies[m] = NewBlob(must(m.Bytes()))
		}
		for _, f := range l.Functions {
			f.layout, f.Module = nil, copies[f.Module]
		}
		for _, s := range l.Sections {
			s.Data = NewBlob(must(s.Data.Bytes()))
		}
		if !bytes.Equal(must(l.Bytes()), data) {
			t.Error("the library differs")
		}
	})
}

func TestCorpusEdited(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, data []byte) {
		l := must(Parse(data))
		for _, f := range l.Functions {
			f.Name += "_renamed"
			f.Private = append(f.Private, Tag{"NOTE", []byte("abc")})
		}
		if len(l.Functions) > 0 {
			l.Functions[0].Module = testModule("replaced")
		}
		l.Functions = append(l.Functions, &Function{Name: "added", Type: Kernel, Module: testModule("added")})
		back := reread(t, must(l.Bytes()))
		sameContent(t, back, l)
		if s := l.section("RLST"); s != nil && (back.section("RLST").Data.offset-s.Data.offset)%16 != 0 {
			t.Error("the reflection data lost its alignment")
		}
	})
}

func TestNewEqualsApple(t *testing.T) {
	for name, macOS := range map[string]uint16{"kernel-macos11": 11, "kernel-macos12": 12} {
		data := corpusFile(t, name)
		apple := must(Parse(data))
		module := must(apple.Functions[0].Module.Bytes())
		bare := module[wrapperSize:][:le.Uint32(module[12:])]
		for _, bitcode := range [][]byte{module, bare} {
			l := must(New(Version{Major: macOS}, &Function{Name: "foo", Type: Kernel, Module: NewModule(bitcode)}))
			l.UUID = apple.UUID
			if !bytes.Equal(must(l.Bytes()), data) {
				t.Errorf("%s differs when made from %d bytes of bitcode", name, len(bitcode))
			}
		}
	}
}

func TestTargetsEqualApple(t *testing.T) {
	for major, want := range targets {
		l := must(Parse(corpusFile(t, "kernel-macos"+strings.TrimSuffix(Version{Major: major}.String(), ".0"))))
		if got := (Target{l.Version, l.Functions[0].AIR, l.Functions[0].Language}); got != want {
			t.Errorf("macOS %d: Apple writes %v, not %v", major, got, want)
		}
	}
}

func TestCorpusMetadata(t *testing.T) {
	constants := must(must(Parse(corpusFile(t, "constants-macos13"))).Function("vadd").Constants())
	if want := []Constant{{"foo", 3, 0, true}, {"bar", 3, 2, true}}; !reflect.DeepEqual(constants, want) {
		t.Errorf("constants are %v, want %v", constants, want)
	}
	file, line, ok := must(Parse(corpusFile(t, "debuginfo-macos11"))).Functions[0].Position()
	if !ok || line != 4 || !strings.HasSuffix(file, ".metal") {
		t.Errorf("position is %s:%d, %t", file, line, ok)
	}
	link := must(must(Parse(corpusFile(t, "dynamic-client-macos13"))).Linkage())
	if len(link.Imports) != 3 || !reflect.DeepEqual(link.Libraries, []string{"@loader_path/libMetalFloat64.metallib"}) {
		t.Errorf("linkage is %v", link)
	}
	if l := must(Parse(corpusFile(t, "dynamic-library-macos13"))); len(l.Functions) != 7 || len(l.Modules()) != 1 || l.Type != Dynamic {
		t.Errorf("a library of type %v has %d functions in %d modules", l.Type, len(l.Functions), len(l.Modules()))
	}
}

func TestCorpusSources(t *testing.T) {
	for _, name := range []string{"sources-macos11", "sources-macos13", "sources-macos26", "vadd-source-macos12"} {
		found := false
		err := must(must(Parse(corpusFile(t, name))).Sources()).Walk(func(f SourceFile, content io.Reader) error {
			text, err := io.ReadAll(content)
			found = found || strings.HasSuffix(f.Name, ".metal") && bytes.Contains(text, []byte("kernel void"))
			return err
		})
		if err != nil || !found {
			t.Errorf("%s: kernel found: %t, error: %v", name, found, err)
		}
	}
}

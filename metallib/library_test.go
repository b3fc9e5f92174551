package metallib

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

func testModule(body string) *Blob { return NewModule([]byte(bitcodeMagic + body)) }

func testLibrary(style Style) *Library {
	shared := testModule("shared")
	l := must(New(Version{14, 1, 2},
		&Function{Name: "first", Type: Kernel, Module: testModule("first"), Public: []Tag{{"CNST", []byte("\x01\x00n\x00\x03\x07\x00\x01")}}},
		&Function{Name: "second", Type: Mesh, Module: shared, Tags: []Tag{{"WHAT", []byte{1, 2}}, {"WHAT", []byte{}}}},
		&Function{Name: "third", Type: Plain, Module: shared, Private: []Tag{{"DEPF", []byte("a.air\x00")}}}))
	l.Style = style
	l.Sections = []*Section{{"HDYN", NewBlob([]byte("NAME\x02\x00x\x00ENDT"))}, {"NEWS", NewBlob([]byte("unknown"))}}
	l.Tags = []Tag{{"XTRA", bytes.Repeat([]byte{0xff}, 16)}}
	return l
}

func sameContent(t *testing.T, got, want *Library) {
	t.Helper()
	describe := func(l *Library) string {
		text := fmt.Sprintln(l.Version, l.MacOS, l.Type, l.Platform, l.Deployment, l.Style, l.UUID, l.Tags, len(l.Modules()))
		for _, f := range l.Functions {
			text += fmt.Sprintln(f.Name, f.Type, f.AIR, f.Language, f.Tags, f.Public, f.Private, sha256.Sum256(must(f.Module.Bytes())))
		}
		for _, s := range l.Sections {
			text += fmt.Sprintln(s.Name, sha256.Sum256(must(s.Data.Bytes())))
		}
		return text
	}
	if got, want := describe(got), describe(want); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestBothStyles(t *testing.T) {
	for style, marks := range map[Style][]string{
		InclusiveSizes: {"\x08\x00\x00\x00ENDT", "VERS\x08\x00\x02\x00\x06\x00\x03\x00\x01\x00MDSZ"},
		ExclusiveSizes: {"\x04\x00\x00\x00ENDT", "MDSZ\x08\x00\x20\x00\x00\x00\x00\x00\x00\x00OFFT"},
	} {
		l := testLibrary(style)
		data := must(l.Bytes())
		sameContent(t, reread(t, data), l)
		for _, mark := range marks {
			if !bytes.Contains(data, []byte(mark)) {
				t.Errorf("style %d lacks %q", style, mark)
			}
		}
	}
}

// oldestLibrary is put together without the writer: iOS, AIR 1.8, no MDSZ, no extension,
// modules in reverse order and a stray byte after each.
func oldestLibrary() (file []byte, modules [2][]byte) {
	list := []byte{2, 0, 0, 0}
	for i := range modules {
		modules[i] = must(testModule(fmt.Sprint("old", i)).Bytes())
		entry := fmt.Sprintf("NAME\x02\x00%c\x00TYPE\x01\x00\x02HASH\x20\x00%sOFFT\x18\x00%sVERS\x08\x00\x01\x00\x08\x00\x01\x00\x01\x00ENDT",
			'a'+i, sha256.Sum256(modules[i]), int64s(int64(8*i), int64(8*i), int64(33*(1-i))))
		list = append(le.AppendUint32(list, uint32(len(entry)+4)), entry...)
	}
	at := int64(headerSize + len(list))
	return slices.Concat([]byte("MTLB\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00"),
		int64s(at+32+66, headerSize, int64(len(list)-4), at, 16, at+16, 16, at+32, 66),
		list, bytes.Repeat([]byte("\x04\x00\x00\x00ENDT"), 4), modules[1], []byte{0xaa}, modules[0], []byte{0xbb}), modules
}

func TestOldestLayout(t *testing.T) {
	data, modules := oldestLibrary()
	l := reread(t, append(data, 0, 0, 0))
	if l.MacOS || l.Style != ExclusiveSizes || l.UUID != nil {
		t.Errorf("macOS %t, style %d, UUID %v", l.MacOS, l.Style, l.UUID)
	}
	for i, f := range l.Functions {
		if !bytes.Equal(must(f.Module.Bytes()), modules[i]) || f.AIR != (Version{1, 8, 0}) {
			t.Errorf("function %s has the wrong module, or AIR %v", f.Name, f.AIR)
		}
	}
	l.Functions = l.Functions[1:]
	sameContent(t, reread(t, must(l.Bytes())), l)
}

func TestUUIDFollowsContent(t *testing.T) {
	id := func(name, body string) [16]byte {
		return *must(New(Version{Major: 14}, &Function{Name: name, Module: testModule(body)})).UUID
	}
	first, again := id("f", "x"), id("f", "x")
	if first != again || first == id("g", "x") || first == id("f", "y") {
		t.Error("the UUID must depend on the content and on nothing else")
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestRefusedContent(t *testing.T) {
	good := &Function{Name: "f", Module: testModule("")}
	for want, functions := range map[string][]*Function{
		"two functions are named": {good, good},
		"has no module":           {{Name: "f"}},
		"cannot be the name":      {{Name: "a\x00b", Module: good.Module}},
		"not LLVM bitcode":        {{Name: "f", Module: NewModule([]byte("text"))}},
		"the limit is 65535":      {{Name: strings.Repeat("n", 1<<16), Module: good.Module}},
		"the name of a tag":       {{Name: "f", Module: good.Module, Public: []Tag{{Name: "ENDT"}}}},
		"cannot be in Tags":       {{Name: "f", Module: good.Module, Tags: []Tag{{Name: "HASH"}}}},
	} {
		_, err := New(Version{Major: 14}, functions...)
		wantError(t, err, want)
	}
	_, err := New(Version{Major: 16})
	wantError(t, err, "unknown macOS version 16.0")
}

func TestDamage(t *testing.T) {
	sound := must(testLibrary(InclusiveSizes).Bytes())
	for _, c := range []struct {
		near  string
		shift int
		want  string
	}{
		{"MTLB", 0, "offset 0: not a Metal library"},
		{"MTLB", 19, "offset 16: the library is cut short"},
		{"MTLB", 32, "size of the function list is wrong by 64"},
		{"MTLB", 47, "offset 40: the public metadata"},
		{"MTLB", 56, "overlap"},
		{"MTLB", 92, "size of its entry is wrong"},
		{"NAME", 0, "has no name"},
		{"HASH", 0, "no HASH tag"},
		{"HASH", 6, `function "first": its module's hash is`},
		{"OFFT", 23, "into the module section"},
		{"MDSZ", 6, "a module is cut short"},
		{"HDYN", 13, "HDYN tag does not point into"},
		{"CNST", -4, "size of its metadata is wrong"},
		{"CNST", 6, "list of constants is cut short"},
		{bitcodeMagic, 0, "not LLVM bitcode"},
		{bitcodeMagic, -8, "the wrapper states"},
		{bitcodeMagic, 5, "hash is"},
	} {
		data := bytes.Clone(sound)
		data[bytes.Index(data, []byte(c.near))+c.shift] ^= 0x40
		l, err := Parse(data)
		if err == nil {
			err = l.Verify()
		}
		wantError(t, err, c.want)
	}
	for n := range sound {
		if _, err := Parse(sound[:n]); !isFormatError(err) {
			t.Fatalf("the first %d bytes give %v", n, err)
		}
	}
}

func isFormatError(err error) bool {
	_, ok := errors.AsType[*FormatError](err)
	return ok
}

func TestSourcesThatUnpackTooFar(t *testing.T) {
	// A tar file that holds 64 MiB of zeros.
	packed := must(hex.DecodeString("425a6839314159265359fad47c04057e3fdb80cc8040006d000000e0001e10000820007053262641918229134d1a3436a6b72554015544" +
		"a82080aaa273ef57e239e2e2080aaa240462834813342f0d4ce336db68b3afa6675b80202aa89f98a0ac9329acb535e8df005140e00060" +
		"800004100018660294d35012136081213c5dc914e142427f0ca6dc"))
	sources := &Sources{Archives: []SourceArchive{{"0", NewBlob(packed)}}}
	wantError(t, sources.Walk(func(SourceFile, io.Reader) error { return nil }), "which is the limit")
}

// Whatever parses must be rewritten exactly.
func FuzzParse(f *testing.F) {
	oldest, _ := oldestLibrary()
	f.Add(oldest)
	f.Add(must(testLibrary(InclusiveSizes).Bytes()))
	paths, _ := filepath.Glob(filepath.Join(judge.CorpusRoot(), "metal", "metallib", "[ce]*"))
	for _, path := range paths {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := Parse(data)
		if err == nil {
			if again, err := l.Bytes(); err != nil || !bytes.Equal(again, data) {
				t.Fatalf("rewriting gives %x, %v", again, err)
			}
			err = l.Verify()
		}
		if err != nil && !isFormatError(err) {
			t.Fatalf("an error without an offset: %v", err)
		}
	})
}

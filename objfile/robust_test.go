package objfile

import (
	"debug/macho"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/objtest"
)

func isFormatError(err error) bool {
	_, ok := errors.AsType[*FormatError](err)
	return ok
}

// useAll reads all that there is to read, and returns how many bytes that unpacked. Each error must have an offset within the file.
func useAll(t *testing.T, data []byte) (unpackedSize uint64) {
	check := func(err error) {
		e, placed := errors.AsType[*FormatError](err)
		if err != nil && err != ErrNotInFile && (!placed || e.Offset < 0 || e.Offset > int64(len(data))) {
			t.Fatalf("in %d bytes, an error without a proper offset: %v", len(data), err)
		}
	}
	f, err := parse(data)
	check(err)
	if err != nil {
		return 0
	}
	if _, err := f.Kernels(); !errors.Is(err, ErrNotFound) {
		check(err)
	}
	inFile := func(r *io.SectionReader) {
		source, offset, size := r.Outer()
		if whole, ok := source.(interface{ Size() int64 }); offset < 0 || size < 0 || ok && offset+size > whole.Size() {
			t.Fatalf("%d bytes at %d lie outside their file", size, offset)
		}
	}
	for o := range f.All() {
		check(o.Err)
		inFile(o.Open())
		if o.Member != nil {
			unpackedSize += uint64(o.Member.BufferSize())
		}
		for _, s := range o.Sections {
			inFile(s.Open())
		}
		_, err := o.EntryPoints()
		check(err)
		var last Symbol
		for s, err := range o.Symbols() {
			check(err)
			if s.Kind == Defined {
				last = s
			}
		}
		if code, err := o.Code(last); err == nil {
			inFile(code)
		}
	}
	return unpackedSize
}

func smallFiles() [][]byte {
	files := [][]byte{testArchive(objtest.Fat64)}
	paths, _ := filepath.Glob(filepath.Join(judge.CorpusRoot(), "metal", "*", "*"))
	for _, path := range paths {
		if data := must(os.ReadFile(path)); len(data) < 32<<10 {
			files = append(files, data)
		}
	}
	return files
}

func TestEveryTruncation(t *testing.T) {
	for _, data := range smallFiles() {
		for n := range len(data) + 1 {
			useAll(t, data[:n])
		}
	}
}

func FuzzNewFile(f *testing.F) {
	for _, data := range smallFiles() {
		f.Add(data)
	}
	f.Add(exportingDLL())
	objects, _ := filepath.Glob(filepath.Join(goSource(f), "debug", "pe", "testdata", "*-obj"))
	for _, path := range objects {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var unpacked uint64
		used := allocatedBy(func() { unpacked = useAll(t, data) })
		if used > 2<<20+2000*uint64(len(data))+50*unpacked {
			t.Fatalf("%d bytes of input took %d of memory", len(data), used)
		}
	})
}

// A repeating file is a head, and then one record over and over.
type repeating struct{ head, record []byte }

func (r repeating) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		if at := offset + int64(i); at < int64(len(r.head)) {
			p[i] = r.head[at]
		} else {
			p[i] = r.record[(at-int64(len(r.head)))%int64(len(r.record))]
		}
	}
	return len(p), nil
}

func TestLargeFileIsNotHeldInMemory(t *testing.T) {
	const size, symbols = 3 << 30, 300_000
	le := binary.LittleEndian
	data := objtest.MachO(macho.CpuArm64, objtest.Section{Name: "__text", Symbols: []objtest.Symbol{{Name: "name"}}})
	le.PutUint64(data[144:], size-4096)         // the section's size
	le.PutUint32(data[192:], uint32(len(data))) // the symbols' offset
	le.PutUint32(data[196:], symbols)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, count := heap(), 0
	o := must(NewFile(repeating{data, data[208:224]}, size)).Objects[0]
	for s, err := range o.Symbols() {
		if err != nil || s.Name != "name" {
			t.Fatalf("got %v, %v", s, err)
		}
		count++
		if count == symbols && heap()-before > 1<<20 {
			t.Errorf("the listing holds %d bytes", heap()-before)
		}
	}
	if got := must(o.Code(must(o.Symbol("name")))).Size(); count != symbols || got != size-4096 {
		t.Errorf("got %d symbols, and %d bytes of code", count, got)
	}
}

package bitcode_test

import (
	"io"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

// FuzzRead requires that nothing crashes on what the reader accepts.
func FuzzRead(f *testing.F) {
	for _, seed := range llvmtest.Seeds(f) {
		if m, err := text.Parse(seed.Name, seed.Text); err == nil {
			if data, err := bitcode.Write(m); err == nil {
				f.Add(data)
			}
		}
	}
	for _, sample := range llvmtest.Samples() {
		newer := exec.Command("llvm-as-22")
		newer.Stdin = strings.NewReader(sample.Text)
		if data, err := newer.Output(); err == nil {
			f.Add(data)
		}
	}
	f.Fuzz(useAll)
}

// useAll reads, prints, verifies and writes, in memory that is in proportion to the input.
func useAll(t *testing.T, data []byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	modules, _ := bitcode.ReadAll("fuzz.bc", data)
	for _, m := range modules {
		if err := text.Print(io.Discard, m); err != nil {
			t.Fatal(err)
		}
		verify.Module(m, verify.Options{Lint: true})
		bitcode.Write(m)
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 512<<20+10_000*uint64(len(data)) {
		t.Fatalf("%d bytes of input took %d of memory", len(data), used)
	}
}

// FuzzOldRecords starts from the records of LLVM 3.
func FuzzOldRecords(f *testing.F) {
	f.Add([]byte(oldModule()))
	f.Add([]byte(oldDebugModule()))
	f.Fuzz(func(t *testing.T, s []byte) { useAll(t, script(s).bitcode()) })
}

// FuzzSummary changes the records of modules that are little but a ThinLTO summary, and the text of its entries.
func FuzzSummary(f *testing.F) {
	for _, sample := range llvmtest.Samples() {
		if !strings.HasPrefix(sample.Name, "summary") {
			continue
		}
		data, err := bitcode.Write(llvmtest.Parse(f, sample.Text))
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(scriptOf(bitstream.NewReader(data), true)))
		f.Add([]byte(sample.Text))
	}
	if opt, err := exec.LookPath("opt-22"); err == nil {
		thin := exec.Command(opt, "-thinlto-bc")
		thin.Stdin = strings.NewReader(memProfModule)
		data, err := thin.Output()
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(scriptOf(bitstream.NewReader(data), true)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if m, err := text.Parse("fuzz.ll", string(input)); err == nil {
			data, _ := bitcode.Write(m)
			useAll(t, data)
		} else {
			useAll(t, script(input).bitcode())
		}
	})
}

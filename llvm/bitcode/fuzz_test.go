package bitcode_test

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm/bitcode"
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
	f.Fuzz(func(t *testing.T, data []byte) {
		modules, _ := bitcode.ReadAll("fuzz.bc", data)
		for _, m := range modules {
			if err := text.Print(io.Discard, m); err != nil {
				t.Fatal(err)
			}
			verify.Module(m, verify.Options{Lint: true})
			bitcode.Write(m)
		}
	})
}

package text_test

import (
	"testing"

	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

// FuzzParse requires that nothing crashes on what the parser accepts, and that a valid module
// can be read back from both of the forms that we write.
func FuzzParse(f *testing.F) {
	for _, seed := range llvmtest.Seeds(f) {
		f.Add(seed.Text)
	}
	f.Fuzz(func(t *testing.T, src string) {
		m, err := text.Parse("fuzz.ll", src)
		if err != nil {
			_ = err.Error()
			return
		}
		printed, invalid := text.String(m), verify.Check(m)
		data, unwritable := bitcode.Write(m)
		if invalid != nil {
			return
		}
		if _, err := text.Parse("printed.ll", printed); err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
		if unwritable == nil {
			if _, err := bitcode.Read("written.bc", data); err != nil {
				t.Fatal(err)
			}
		}
	})
}

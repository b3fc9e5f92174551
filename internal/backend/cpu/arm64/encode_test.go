package arm64

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/test/codejudge"
)

// TestEncodings has LLVM judge each row, with many registers and constants.
func TestEncodings(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	a := &assembler{Code: mir.Code{Listing: new(strings.Builder)}}
	for _, e := range encodings {
		for range 20 {
			var registers []mir.Phys
			for i, r := range random.Perm(31)[:3] { // an exclusive store's must differ
				registers = append(registers, either(strings.Contains(e.text, "%"+"dnm"[i:i+1]), mir.Phys(r), 0))
			}
			a.emit(e, e.origin+e.unit*random.Int64N(1<<e.width), registers...)
		}
	}
	codejudge.Check(t, "aarch64", a.Bytes, a.Listing.String())
}

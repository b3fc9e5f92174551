package amd64

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/test/codejudge"
)

// TestEncodings has LLVM judge each row, with registers and addresses of every kind.
func TestEncodings(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, wide := range []bool{false, true} {
		a := &assembler{Code: mir.Code{Listing: new(strings.Builder)}, wide: wide, vectorBytes: Target{wide}.Machine().VectorBytes}
		a.raw(".intel_syntax noprefix")
		for _, e := range encodings {
			if wide && e.wideName == "-" || !wide && e.name == "" {
				continue
			}
			for range 30 {
				a.emit(e, randomOperands(random, a, e)...)
			}
		}
		for p := range mir.Phys(16) {
			a.SetInt(p, int64(random.Uint64()))
		}
		codejudge.Check(t, "x86_64", a.Bytes, a.Listing.String())
	}
}

func randomOperands(random *rand.Rand, a *assembler, e *encoding) []operand {
	name := e.name + e.wideName
	has := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(name, word) {
				return true
			}
		}
		return false
	}
	vectors := random.Perm(a.vectorBytes / 2) // a gather's must differ
	operands := make([]operand, len(e.slots))
	for i, s := range e.slots {
		o := &operands[i]
		switch {
		case s.field == 'i':
			o.n = either[int64](s.kind == '1', 2+random.Int64N(30), 1000+random.Int64N(1<<30))
		case s.kind == 'K':
			o.reg = mir.Phys(random.IntN(8))
		case isVector(s.kind):
			o.reg = mir.Phys(vectors[i])
		default:
			o.reg = mir.Phys(random.IntN(16))
		}
		onlyMemory := s.kind == 'A' || has("gather", "scatter", "maskmov", "xchg", "prefetch") || e == storeMask
		onlyRegister := has("movmsk", "movm2") || e.slots[0].field == 'v' || e.name == "" && has("broadcast") ||
			name[0] == 'k' && e != loadMask && e != storeMask
		if s.field != 'm' || onlyRegister || !onlyMemory && random.IntN(2) == 0 {
			continue
		}
		*o = at(mir.Phys(random.IntN(16)), []int{0, 4, -8, 64, 127, 128, -8192, 8128, 8192, 1 << 20}[random.IntN(10)])
		if index := mir.Phys(random.IntN(16)); index != rsp && random.IntN(2) == 0 {
			o.index, o.scale = index, 1<<random.IntN(4)
		}
		if has("gather", "scatter") {
			o.index, o.scale, o.vectorIndex = mir.Phys(vectors[4]), 1<<random.IntN(4), either[byte](s.size == 8, 'H', 'V')
		}
	}
	if a.wide && has("gather", "scatter", "blendm", "movup", "pmov") && !has("movm2") {
		operands[0] = operands[0].under(mir.Phys(1+random.IntN(7)), !operands[0].memory && has("movup", "pmov"))
	}
	return operands
}

package embedded

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
)

func TestSPIRVIsStoredAsDifferences(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	code := append([]byte(spirvMagic), make([]byte, spirvHeader-4)...)
	for id := range uint32(2000) {
		words := []uint32{4<<16 | 129, 7, id, id - 1}
		if id%100 == 0 {
			words = []uint32{3<<16 | 43, r.Uint32(), r.Uint32(), 1<<16 | 253, 0}
		}
		code, _ = binary.Append(code, binary.LittleEndian, words)
	}
	pack := func(code []byte) string { return Pack([]*abi.Program{{Target: abi.TargetSPIRV, Code: code}}) }
	if n := len(pack(code)); n > len(code)/20 {
		t.Errorf("%d bytes are stored in %d", len(code), n)
	}
	for _, n := range []int{len(code), len(code) - 1, len(code) - 4, spirvHeader, 4} {
		programs, err := Unpack(pack(code[:n]), abi.TargetSPIRV)
		if err != nil || !bytes.Equal(programs[0].Code, code[:n]) {
			t.Errorf("the first %d bytes do not come back: %v", n, err)
		}
	}
	stored := toDifferences(code)
	for _, n := range []int{len(stored) - 1, spirvHeader} {
		if _, ok := fromDifferences(stored[:n]); ok {
			t.Errorf("%d of %d stored bytes are accepted", n, len(stored))
		}
	}
}

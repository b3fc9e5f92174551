package ptx

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
)

// With only a wait at its start, the assembler puts this kernel's first load ahead of that.
const gathering = `.version 7.5
.target sm_80
.address_size 64

.visible .entry gather(.param .align 8 .b8 $arguments[48])
{
	.reg .b64 %src, %dst, %at;
	.reg .b32 %index, %value;
	ld.param.u64 %src, [$arguments+32];
	ld.param.u64 %dst, [$arguments+40];
	ld.global.nc.u32 %index, [%src];
	mad.wide.u32 %at, %index, 4, %src;
	ld.global.nc.u32 %value, [%at];
	st.global.u32 [%dst], %value;
	ret;
}
`

func TestNoLoadOvertakesTheWait(t *testing.T) {
	p := &abi.Program{Code: []byte(gathering)}
	allowOverlap(p)
	listing := machineCode(t, p)
	before, after, waits := strings.Cut(listing, "ACQBULK")
	if !waits || strings.Contains(before, "LDG") || !strings.Contains(after, "LDG") {
		t.Errorf("the wait must come before all loads:\n%s", listing)
	}
}

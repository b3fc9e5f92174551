package edit

import (
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

// Site describes a check or a print, but for its operands.
func Site(v *ir.Value) abi.Site {
	site := abi.Site{Text: v.Text}
	if v.Pos == nil {
		return site
	}
	site.File, site.Line = v.Pos.File, v.Pos.Line
	if v.Op == ir.OpCheck {
		var calls strings.Builder
		for at := v.Pos; at.Caller != nil; at = at.Caller {
			calls.WriteString(abi.CallLine(at.Func, at.Caller.Func, at.Caller.File, at.Caller.Line))
		}
		site.Calls = calls.String()
	}
	return site
}

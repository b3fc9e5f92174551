package lower

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

func (l *lowering) knowsLanes(*ir.Kernel) bool { return l.target.Lanes > 0 && !l.element }

// fixLanes makes constants of the size and the number of subgroups. Loops over them can then be unrolled.
func (l *lowering) fixLanes(k *ir.Kernel) {
	lanes := l.target.Lanes
	known := map[ir.Op]int{ir.OpLanes: lanes, ir.OpSubgroups: (edit.Threads(k) + lanes - 1) / lanes}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.OpLanes && v.Op != ir.OpSubgroups {
			return v
		}
		l.lanesFixed = true
		return b.Int(v.Type, int64(known[v.Op]))
	})
}

package lower

import (
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

type siteKey struct {
	file, text, operands, calls string
	line                        int
}

// site returns the number by which the report names a check or a print.
func (l *lowering) site(b *ir.Builder, v *ir.Value, operands []*ir.Value) *ir.Value {
	site := edit.Site(v)
	site.Tile = l.Program.Tile
	if l.element {
		site.Rank = l.Program.Axes
	}
	for _, operand := range operands {
		site.Operands = append(site.Operands, shownAs(operand.Type).String())
	}
	key := siteKey{site.File, site.Text, strings.Join(site.Operands, " "), site.Calls, site.Line}
	if l.sites[key] == 0 {
		l.Program.Sites = append(l.Program.Sites, site)
		l.sites[key] = len(l.Program.Sites)
	}
	return b.Int(ir.U32, int64(l.sites[key]))
}

func shownAs(t ir.Type) ir.Type {
	if t.IsFloat() && t != ir.F64 {
		return ir.F32
	}
	return t
}

// halves returns an operand as the report holds it, in two u32s so that a kernel without 64-bit values needs none.
func halves(b *ir.Builder, v *ir.Value) [2]*ir.Value {
	if v.Type != ir.Bool {
		v = b.Convert(shownAs(v.Type), v)
		v = b.Bitcast(v.Type.Unsigned(), v)
	}
	high := b.Int(ir.U32, 0)
	if v.Type == ir.U64 {
		high = b.Convert(ir.U32, b.Op(ir.OpShr, v, b.Int(ir.U64, 32)))
	}
	return [2]*ir.Value{b.Convert(ir.U32, v), high}
}

// report records the first of the checks that failed, unless the queue has a fault already.
func (l *lowering) report(b *ir.Builder, checks []*ir.Value) {
	if l.polls[checks[0]] {
		return
	}
	zero := b.Int(ir.U32, 0)
	owner := word(b, ir.OpAtomicCAS, l.Gate, abi.GateOwner, zero, l.launch)
	b.If(b.Eq(owner, zero), func() {
		var record [5]*ir.Value // the site, and the halves of two operands
		for i := len(checks) - 1; i >= 0; i-- {
			ok, operands := checks[i].Args[0], checks[i].Args[1:]
			words := []*ir.Value{l.site(b, checks[i], operands)}
			for _, operand := range operands {
				pair := halves(b, operand)
				words = append(words, pair[:]...)
			}
			for j, w := range words {
				if record[j] != nil && record[j] != w {
					w = b.Select(ok, record[j], w)
				}
				record[j] = w
			}
		}
		for j, w := range record[1:] {
			if w != nil {
				word(b, ir.OpStore, l.Report, abi.ReportOperands+4*int64(j), w)
			}
		}
		word(b, ir.OpStore, l.Report, abi.ReportProgram, l.program)
		word(b, ir.OpStore, l.Report, abi.ReportSite, record[0])
		word(b, ir.OpStore, l.Report, abi.ReportLaunch, l.launch)
		// The test always passes. It keeps NVIDIA's assembler from holding the operands and the place in registers at once.
		b.If(b.Ne(word(b, ir.OpAtomicLoad, l.Gate, abi.GateOwner), zero), func() { l.markPlace(b, checks) }, nil)
	}, nil)
}

// lowerPrints makes each print claim room in the log and fill it.
func (l *lowering) lowerPrints(k *ir.Kernel) {
	if !edit.Summarize(k.Body.Values...).Has(edit.Prints) {
		return
	}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.OpPrint {
			return v
		}
		words := []*ir.Value{l.site(b, v, v.Args), l.program}
		for _, operand := range v.Args {
			pair := halves(b, operand)
			words = append(words, pair[:]...)
		}
		size, room := int64(4*len(words)), b.Int(ir.U32, abi.LogSize)
		dropped := func() { word(b, ir.OpStore, l.Report, abi.ReportLogFull, b.Int(ir.U32, 1)) }
		// Looking first keeps the length from wrapping around, however much is printed.
		b.If(b.Lt(word(b, ir.OpAtomicLoad, l.Gate, abi.GateLogLength), room), func() {
			at := word(b, ir.OpAtomicAdd, l.Gate, abi.GateLogLength, b.Int(ir.U32, size))
			b.If(b.Le(b.Add(at, b.Int(ir.U32, size)), room), func() {
				for i, w := range words {
					b.Emit(ir.Value{Op: ir.OpStore, Mem: l.Report, Scale: 1, Offset: abi.ReportLog + 4*int64(i), Args: []*ir.Value{at, w}})
				}
			}, dropped)
		}, dropped)
		return nil
	})
}

package edit

import "github.com/gokiln/kiln/ir"

// Shifted splits an integer into a value and a constant that is added to it, as a machine would:
// it looks through changes of sign.
func Shifted(v *ir.Value) (base *ir.Value, by int64) {
	unused := 64 - v.Type.Scalar().Bits()
	for range 8 {
		if v.Op == ir.OpAdd && v.Args[1].Op == ir.OpConst {
			by += int64(v.Args[1].Imm)
		} else if v.Op != ir.OpConvert || !v.Args[0].Type.IsInt() || v.Args[0].Type.Size() != v.Type.Size() {
			break
		}
		v = v.Args[0]
	}
	return v, by << unused >> unused
}

// Steps returns the carried integers to which a round of a loop may add a constant, with that constant.
func Steps(loop *ir.Value) map[*ir.Value]int64 {
	steps, body := map[*ir.Value]int64{}, loop.Blocks[0]
	for _, end := range Exits(body, ir.OpContinue) {
		for i, carried := range body.Params {
			if !carried.Type.IsInt() {
				continue
			}
			if base, step := Shifted(end.Args[i]); base == carried && step != 0 {
				steps[carried] = step
			}
		}
	}
	return steps
}

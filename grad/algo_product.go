package grad

import (
	"slices"
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// The matrices of a product may have gaps, and a factor's elements may repeat. So the rule works on dense
// copies, and goes to the shadows itself.

// productRule is for factors of type T, and a result of type T or W.
func productRule[T float, W wide](name string, args []any) *Rule {
	if name != "algo.MatMul" {
		return nil
	}
	a, ok := args[1].(algo.Matrix[T])
	if !ok {
		return nil
	}
	b := args[2].(algo.Matrix[T])
	if c, ok := args[0].(algo.Matrix[T]); ok {
		return reverseProduct[T, T, W](c, a, b)
	}
	return reverseProduct[W, T, W](args[0].(algo.Matrix[W]), a, b)
}

func reverseProduct[C, T float, W wide](c algo.Matrix[C], a, b algo.Matrix[T]) *Rule {
	factors, batch := buffers(a.Data, b.Data), max(c.Batch, 1)
	return &Rule{Outputs: buffers(c.Data), Inputs: factors, Keep: factors, partly: true, Backward: func(p *Pass) error {
		dense := func(rows, cols int) algo.Matrix[T] {
			m := algo.RowMajor(kiln.Temp[T](p.step, batch*rows*cols), rows, cols)
			m.Batch = batch
			return m
		}
		dc := dense(c.Rows, c.Cols)
		at, shadow := placed[C, W](p, c, batch)
		launchTakeMatrix(p.step, at.Size, at, dc.Data, shadow)
		// addProduct adds x times y to the gradient by a factor.
		addProduct := func(factor, x, y algo.Matrix[T]) {
			if !slices.ContainsFunc(p.call.varying, func(b Buffer) bool { return b.span == Of(factor.Data).span }) {
				return
			}
			product := dense(factor.Rows, factor.Cols)
			algo.MatMul(p.step, product, x, y)
			at, shadow := placed[T, W](p, factor, batch)
			launchAddMatrix(p.step, at.Size, at, shadow, product.Data)
		}
		keptA, keptB := a, b
		keptA.Data, keptB.Data = Kept(p, a.Data), Kept(p, b.Data)
		addProduct(a, dc, keptB.T())
		addProduct(b, keptA.T(), dc)
		return p.step.Err()
	}}
}

// A placing says where a batch of matrices has its adjoints.
type placing struct{ Size, Stride gpu.XYZ }

func (at placing) inShadow(p gpu.XYZ) int { return p.X*at.Stride.X + p.Y*at.Stride.Y + p.Z*at.Stride.Z }
func (at placing) inDense(p gpu.XYZ) int  { return (p.Z*at.Size.Y+p.Y)*at.Size.X + p.X }

func placed[T float, W wide](p *Pass, m algo.Matrix[T], batch int) (placing, *kiln.Buffer[W]) {
	step := int(unsafe.Sizeof(*new(T))) * int(p.spread) / int(unsafe.Sizeof(W(0)))
	if m.Batch <= 1 {
		m.BatchStride = 0
	}
	at := placing{gpu.XYZ{X: m.Cols, Y: m.Rows, Z: batch}, gpu.XYZ{X: m.ColStride * step, Y: m.RowStride * step, Z: m.BatchStride * step}}
	return at, viewAs[W](p.step, p.shadowOf(Of(m.Data).span))
}

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16 W=float32
//kiln:kernel T=float64 W=float64
func takeMatrix[T float, W wide](p gpu.XYZ, at placing, dense []T, shadow []W) {
	dense[at.inDense(p)] = gpu.Convert[T](shadow[at.inShadow(p)])
	shadow[at.inShadow(p)] = 0
}

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16 W=float32
//kiln:kernel T=float64 W=float64
func addMatrix[T float, W wide](p gpu.XYZ, at placing, shadow []W, dense []T) {
	gpu.AtomicAdd(&shadow[at.inShadow(p)], gpu.Convert[W](dense[at.inDense(p)]))
}

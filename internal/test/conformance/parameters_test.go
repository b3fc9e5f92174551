package conformance

import (
	"image"
	"math"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/conformance/shapes"
)

// These kernels have each kind of parameter that a launcher must pass on.

type padded struct {
	Flag  bool
	Big   int64
	Small [3]int8
}

//kiln:kernel
func scalars(_ int, a bool, b int8, c uint16, d float64, e complex64, f padded, _ struct{}, g gpu.Float16, h uintptr, out []int64) {
	if a && f.Flag {
		out[0] = int64(b)
	}
	out[1], out[2], out[3] = int64(c), int64(d), int64(imag(e))
	out[4], out[5], out[6] = f.Big+int64(f.Small[2]), int64(g.Float32()), int64(h)
}

type wide [2000]int32

//kiln:kernel
func large(i int, table wide, out []int32) { out[i] = table[len(table)-1-i] }

type label string

//kiln:kernel
func references(_ int, p *padded, s string, l label, out *[4]int32, rest []int32) {
	if p != nil {
		out[0] = int32(p.Big)
	}
	out[1], out[2] = int32(s[len(s)-1]), int32(len(l))
	if rest == nil {
		out[3] = -1
	}
}

type matrix[T any] struct {
	Width int
	Cells []T
}

type pair[T any] struct{ First, Second T }

type scene struct {
	padded
	matrix[int32]
	Layers [2]struct {
		Gain   int16
		Values []int32
	}
	_     []int32
	_     int8
	_     [0][]int8
	Ends  pair[[]int32]
	Table shapes.Table
	Image image.Gray
	Total *int32
}

//kiln:kernel
func twins(_ int, s scene) {
	*s.Total = int32(s.Big) + s.Cells[s.Width] + int32(s.Layers[1].Gain)*s.Layers[1].Values[0] + s.Layers[0].Values[0] +
		s.Ends.Second[0] + s.Table.At(1) + int32(s.Image.Pix[s.Image.Stride])
}

//kiln:kernel T=float32,int32 dim=2,3
func rowSums[T float32 | int32 | int64](row int, m matrix[T], dim int, out []T) {
	var sum T
	for i := range dim {
		sum += m.Cells[row*m.Width+i]
	}
	out[row] = sum
}

//kiln:kernel From=int8 To=int32
//kiln:kernel From=uint8 To=int64
func widen[From, To gpu.Integer](i int, extra From, src []From, dst []To) {
	dst[i] = To(src[i]) + To(extra)
}

// addPair has one constraint that depends on another parameter.
//
//kiln:kernel E=int32 P=pairOfInts
//kiln:kernel E=float32 P=pairOfFloats
func addPair[E int32 | float32, P ~[2]E](_ int, pair P, sum *E) { *sum = pair[0] + pair[1] }

type (
	pairOfInts   [2]int32
	pairOfFloats [2]float32
)

type doubler int32

func (d doubler) apply(v int32) int32 { return 2*v + int32(d) }

type applier interface{ apply(int32) int32 }

type applied[F applier] struct {
	With F
	To   []int32
}

//kiln:kernel F=doubler group=2
func applyAll[F applier](t gpu.Thread, a applied[F]) {
	a.To[t.Global().X] = a.With.apply(a.To[t.Global().X])
}

//kiln:kernel x=0 on=true
func signOf(_ int, x float32, on bool, out []uint32) {
	if on {
		out[0] = math.Float32bits(x) >> 31
	}
}

//kiln:kernel
func collide(_ int, q, call, extent, kiln, kilnlaunch, error, collide, _, arg8, q_ int32, int32 []int32) {
	int32[0] = q + 2*call + 3*extent + 4*kiln + 5*kilnlaunch + 6*error + 7*collide + 8*arg8 + 9*q_
}

//kiln:kernel
func nameless(int, float32, []int32) {}

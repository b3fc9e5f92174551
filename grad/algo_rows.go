package grad

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

const rowThreads = 128

func rowRule[T algo.Real](name string, args []any) *Rule {
	dst, src, ok := firstTwo[T](args)
	if !ok {
		return nil
	}
	rule := &Rule{Outputs: buffers(dst), Inputs: buffers(src), Keep: buffers(src)}
	switch name {
	case "algo.Softmax":
		cols := args[2].(int)
		rule.Backward = func(p *Pass) error {
			dx := Input(p, src)
			algo.Softmax(p.step, dx, Kept(p, src), cols)
			return launchSoftmaxRow(p.step, kiln.Groups(src.Len()/cols), cols, dx, Output(p, dst))
		}
	case "algo.LayerNorm", "algo.RMSNorm":
		weight, bias := args[2].(*kiln.Buffer[T]), args[3].(*kiln.Buffer[T])
		n := norm{Cols: args[4].(int), Epsilon: args[5].(float32), Centred: name == "algo.LayerNorm"}
		rule.Inputs, rule.Keep = buffers(src, weight, bias), buffers(src, weight)
		rule.Backward = func(p *Pass) error {
			return reverseNorm(p.step, n, Input(p, src), Input(p, weight), Input(p, bias), Output(p, dst), Kept(p, src), Kept(p, weight))
		}
	default:
		return nil
	}
	return rule
}

func widen[T algo.Real](x T) float64  { return float64(gpu.Convert[float32](x)) }
func narrow[T algo.Real](x float64) T { return gpu.Convert[T](float32(x)) }

// rowSum adds up a term for each column.
func rowSum(t gpu.Thread, cols int, term func(col int) float64) (sum float64) {
	for col := t.Local().X; col < cols; col += rowThreads {
		sum += term(col)
	}
	return algo.GroupReduce(t, sum, func(a, b float64) float64 { return a + b })
}

// softmaxRow turns the softmax of a row, y, into the gradient by the row.
//
//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16
func softmaxRow[T algo.Real](t gpu.Thread, cols int, y, dy []T) {
	y, dy = y[t.Group().X*cols:], dy[t.Group().X*cols:]
	mean := rowSum(t, cols, func(col int) float64 { return widen(y[col]) * widen(dy[col]) })
	for col := t.Local().X; col < cols; col += rowThreads {
		y[col] = narrow[T](widen(y[col]) * (widen(dy[col]) - mean))
	}
}

// A norm is layer norm, or without its centre, RMS norm.
type norm struct {
	Cols    int
	Epsilon float32
	Centred bool
}

// moments turn a row's elements into normal ones.
type moments struct{ Mean, Scale float64 }

func (m moments) normal(x float64) float64 { return (x - m.Mean) * m.Scale }

// reverseNorm leaves out the gradients whose buffers are nil.
func reverseNorm[T algo.Real](s *kiln.Scope, n norm, dx, dWeight, dBias, dy, x, weight *kiln.Buffer[T]) error {
	rows := x.Len() / n.Cols
	stats := kiln.Temp[moments](s, rows)
	launchNormRow(s, kiln.Groups(rows), n, stats, dx, dy, x, weight)
	if dWeight == nil && dBias == nil {
		return s.Err()
	}
	parts := min(rows, 256)
	sums := kiln.Temp[[2]float64](s, parts*n.Cols)
	launchNormColumn(s, gpu.XY{X: n.Cols, Y: parts}, n.Cols, parts, sums, stats, dy, x)
	return launchAddParts(s, n.Cols, n.Cols, dWeight, dBias, sums)
}

//kiln:kernel group=128 T=float32,gpu.Float16,gpu.BFloat16
func normRow[T algo.Real](t gpu.Thread, n norm, stats []moments, dx, dy, x, weight []T) {
	row := t.Group().X
	start := row * n.Cols
	mean := func(term func(col int) float64) float64 { return rowSum(t, n.Cols, term) / float64(n.Cols) }
	m := moments{Scale: 1}
	normal := func(col int) float64 { return m.normal(widen(x[start+col])) }
	byNormal := func(col int) float64 {
		if len(weight) == 0 {
			return widen(dy[start+col])
		}
		return widen(dy[start+col]) * widen(weight[col])
	}
	var shift float64
	if n.Centred {
		m.Mean, shift = mean(normal), mean(byNormal)
	}
	m.Scale = gpu.Rsqrt(mean(func(col int) float64 { return normal(col) * normal(col) }) + float64(n.Epsilon))
	if t.Local().X == 0 {
		stats[row] = m
	}
	if len(dx) == 0 {
		return
	}
	stretch := mean(func(col int) float64 { return byNormal(col) * normal(col) })
	for col := t.Local().X; col < n.Cols; col += rowThreads {
		dx[start+col] = narrow[T](m.Scale * (byNormal(col) - shift - normal(col)*stretch))
	}
}

// normColumn adds up the gradients by a column's weight and bias, over one of several parts of the rows.
//
//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func normColumn[T algo.Real](p gpu.XY, cols, parts int, sums [][2]float64, stats []moments, dy, x []T) {
	var sum [2]float64
	for row := p.Y; row < len(stats); row += parts {
		g := widen(dy[row*cols+p.X])
		sum[0] += g * stats[row].normal(widen(x[row*cols+p.X]))
		sum[1] += g
	}
	sums[p.Y*cols+p.X] = sum
}

//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16
func addParts[T algo.Real](col, cols int, dWeight, dBias []T, sums [][2]float64) {
	var weight, bias float64
	for i := col; i < len(sums); i += cols {
		weight, bias = weight+sums[i][0], bias+sums[i][1]
	}
	if len(dWeight) > 0 {
		dWeight[col] = narrow[T](weight)
	}
	if len(dBias) > 0 {
		dBias[col] = narrow[T](bias)
	}
}

package grad

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// The rules for package algo, whose own kernels wait for each other, use tiles, and move floats as words.

// ruleFor returns nil for a call whose kernels must be differentiated one by one.
func ruleFor(label *host.Label) *Rule {
	switch label.Name {
	case customName:
		return label.Args[0].(*Rule)
	case "algo.Fill":
		view := host.ViewOf(label.Args[0].(host.Viewer))
		return &Rule{Outputs: []Buffer{{span: spanOf(host.UseOf(view)), view: view}}}
	}
	for _, find := range []func(string, []any) *Rule{
		vectorRule[float32, float32], vectorRule[float64, float64], vectorRule[gpu.Float16, float32], vectorRule[gpu.BFloat16, float32],
		rowRule[float32], rowRule[gpu.Float16], rowRule[gpu.BFloat16],
		productRule[float32, float32], productRule[float64, float64], productRule[gpu.Float16, float32], productRule[gpu.BFloat16, float32],
	} {
		if rule := find(label.Name, label.Args); rule != nil {
			return rule
		}
	}
	return nil
}

// float is any type that has rules, and wide that of its arithmetic.
type (
	float interface {
		float32 | float64 | gpu.Float16 | gpu.BFloat16
	}
	wide interface{ float32 | float64 }
)

func buffers[T any](list ...*kiln.Buffer[T]) (all []Buffer) {
	for _, b := range list {
		all = append(all, Of(b))
	}
	return all
}

// firstTwo returns the output and the first input of a call, if they are buffers of T.
func firstTwo[T any](args []any) (dst, src *kiln.Buffer[T], ok bool) {
	if len(args) < 2 {
		return nil, nil, false
	}
	dst, isOutput := args[0].(*kiln.Buffer[T])
	src, isInput := args[1].(*kiln.Buffer[T])
	return dst, src, isOutput && isInput
}

func vectorRule[T float, W wide](name string, args []any) *Rule {
	dst, src, ok := firstTwo[T](args)
	if !ok {
		return nil
	}
	rule := &Rule{Outputs: buffers(dst), Inputs: buffers(src)}
	switch name {
	case "algo.Sum":
		rule.Backward = func(p *Pass) error { return launchScale[T, W](p.step, src.Len(), Input(p, src), Output(p, dst), nil) }
	case "algo.Dot":
		other := args[2].(*kiln.Buffer[T])
		rule.Inputs, rule.Keep = buffers(src, other), buffers(src, other)
		rule.Backward = func(p *Pass) error {
			dx, dy := Input(p, src), Input(p, other)
			launchScale[T, W](p.step, dx.Len(), dx, Output(p, dst), Kept(p, other))
			return launchScale[T, W](p.step, dy.Len(), dy, Output(p, dst), Kept(p, src))
		}
	case "algo.InclusiveScan", "algo.ExclusiveScan":
		scan := map[string]func(q kiln.Queue, dst, src *kiln.Buffer[T]) error{
			"algo.InclusiveScan": algo.InclusiveScan[T], "algo.ExclusiveScan": algo.ExclusiveScan[T],
		}[name]
		// The same scan, from the other end.
		rule.Backward = func(p *Pass) error {
			sums := kiln.Temp[T](p.step, src.Len())
			launchReverse(p.step, src.Len(), sums, Output(p, dst))
			scan(p.step, sums, sums)
			return launchReverse(p.step, src.Len(), Input(p, src), sums)
		}
	case "algo.Transpose":
		rule.Backward = func(p *Pass) error {
			return algo.Transpose(p.step, Input(p, src), Output(p, dst), src.Len()/args[2].(int))
		}
	default:
		return nil
	}
	return rule
}

// scale sets dx to g[0], times y unless that is empty.
//
//kiln:kernel T=float32,gpu.Float16,gpu.BFloat16 W=float32
//kiln:kernel T=float64 W=float64
func scale[T float, W wide](i int, dx, g, y []T) {
	if len(y) == 0 {
		dx[i] = g[0]
	} else {
		dx[i] = gpu.Convert[T](gpu.Convert[W](g[0]) * gpu.Convert[W](y[i]))
	}
}

//kiln:kernel T=float32,float64,gpu.Float16,gpu.BFloat16
func reverse[T float](i int, dst, src []T) { dst[i] = src[len(src)-1-i] }

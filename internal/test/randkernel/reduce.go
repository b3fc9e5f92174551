package randkernel

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

// Reduce cuts down the IR of a kernel on which a device differs from the interpreter, until the
// deadline. Unlike Shrink it needs no Go toolchain. The executors are openings of that device.
func Reduce(k *ir.Kernel, l *trial.Launch, executors []kerneltest.Executor, deadline time.Time) *ir.Kernel {
	for v := range k.Body.All() {
		v.Pos = nil
	}
	for progress := true; progress; {
		progress = false
		for cut := range 3 {
			for size := max(1, len(removable(k))/len(executors)); size > 0; size /= 2 {
				for end := len(removable(k)); end > 0 && time.Now().Before(deadline); {
					smaller := make([]*ir.Kernel, len(executors))
					var group sync.WaitGroup
					for i, e := range executors {
						group.Go(func() {
							if c := without(k, end-(i+1)*size, end-i*size, cut); c != nil && differs(c, l, e) {
								smaller[i] = c
							}
						})
					}
					group.Wait()
					i := slices.IndexFunc(smaller, func(c *ir.Kernel) bool { return c != nil })
					if i < 0 {
						end -= len(executors) * size
						continue
					}
					k, progress = smaller[i], true
					end = min(end-(i+1)*size, len(removable(k)))
				}
			}
		}
	}
	return k
}

func differs(k *ir.Kernel, l *trial.Launch, device kerneltest.Executor) bool {
	want, err := kerneltest.Interpreter(device.Lanes).Run(k, l)
	if err != nil {
		return false
	}
	got, err := device.Run(k, l)
	return err == nil && ((got.Fault == nil) != (want.Fault == nil) || got.Fault == nil && !bytes.Equal(got.Memory, want.Memory))
}

// removable lists the instructions that can go without making a loop endless,
// a quotient or a variable unspecified, or threads race for one place.
func removable(k *ir.Kernel) (list []*ir.Value) {
	kept := map[*ir.Value]bool{}
	var keep func(v *ir.Value)
	keep = func(v *ir.Value) {
		if kept[v] {
			return
		}
		kept[v] = true
		for _, arg := range v.Args {
			keep(arg)
		}
		if v.Owner != nil {
			keep(v.Owner)
			i := max(slices.Index(v.Owner.Results, v), slices.Index(v.Owner.Blocks[0].Params, v))
			for _, block := range v.Owner.Blocks {
				if end := block.Terminator(); i < len(end.Args) {
					keep(end.Args[i])
				}
			}
		}
	}
	for v := range k.Body.All() {
		if slices.ContainsFunc(v.Blocks, func(b *ir.Block) bool { return b.Terminator().Op == ir.OpBreak }) {
			keep(v)
		} else if v.Op == ir.OpDiv || v.Op == ir.OpRem {
			keep(v.Args[1])
		} else if v.Op == ir.OpBarrier || v.Op == ir.OpStore && v.Mem.Space == ir.Private {
			keep(v)
		} else if len(v.Args) > 0 && v.Mem != nil && !v.Mem.ReadOnly && (v.Mem.Space == ir.Buffer || v.Mem.Space == ir.Shared) {
			keep(v.Args[0])
		}
	}
	for v := range k.Body.All() {
		if !kept[v] && !v.Op.Terminates() {
			list = append(list, v)
		}
	}
	return list
}

// without returns a smaller copy of k in which the removable instructions from lo up to hi are gone,
// or nil. A value becomes zero, or for a cut of 1 or 2 its first or last operand.
func without(k *ir.Kernel, lo, hi, cut int) *ir.Kernel {
	if hi <= 0 {
		return nil
	}
	c := k.Clone()
	gone := map[*ir.Value]bool{}
	for _, v := range removable(c)[max(lo, 0):hi] {
		gone[v] = true
	}
	var replacement func(v *ir.Value) *ir.Value
	replacement = func(v *ir.Value) *ir.Value {
		if !gone[v] && !(v.Op == ir.OpResult && gone[v.Owner]) {
			return v
		}
		if cut > 0 && len(v.Args) > 0 {
			if operand := v.Args[(cut-1)*(len(v.Args)-1)]; operand.Type == v.Type {
				return replacement(operand)
			}
		}
		return c.Const(v.Type, uint64(min(cut, 1)))
	}
	var prune func(b *ir.Block)
	prune = func(b *ir.Block) {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return gone[v] })
		for _, v := range b.Values {
			for i, arg := range v.Args {
				v.Args[i] = replacement(arg)
			}
			for _, inner := range v.Blocks {
				prune(inner)
			}
		}
	}
	prune(c.Body)
	opt.Simplify(c)
	if length(c) >= length(k) {
		return nil
	}
	return c
}

func length(k *ir.Kernel) (n int) {
	for range k.Body.All() {
		n++
	}
	return n
}

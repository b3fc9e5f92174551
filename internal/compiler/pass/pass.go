// Package pass runs a table of passes over a kernel, and checks such a table against its rules of order.
// The compiler's own table is in package lower.
package pass

import (
	"fmt"
	"os"

	"github.com/gokiln/kiln/ir"
)

// A Pass is a row of a pipeline. It changes a valid kernel into another, and has one of Run, Try and Group.
type Pass struct {
	Name string
	When func(k *ir.Kernel) bool // nil for always; a group asks before each round

	Run func(k *ir.Kernel)
	Try func(k *ir.Kernel) error // Run, for a pass that may refuse the kernel

	// Group is repeated until a round changes nothing, but at most Rounds times.
	// What its passes do must depend on the kernel alone, since a group is skipped if the kernel is as it last left it.
	Group  []Pass
	Rounds int
	Enough func(k *ir.Kernel) bool // if not nil, reports after a round that another would gain too little
}

// If returns the pass with a condition.
//
//go:noinline
func (p Pass) If(when func(k *ir.Kernel) bool) Pass {
	p.When = when
	return p
}

// A Runner runs passes on one kernel.
//
// With KILN_VERIFY=1 it verifies the kernel after each pass. With KILN_DUMP=dir it writes the kernel there after each.
type Runner struct {
	Kernel *ir.Kernel
	Label  string            // goes in the names of dumps; there are none without it
	After  func(pass string) // if not nil, is called after each pass

	verify  bool
	dumps   *dumper
	settled map[string]uint64 // for each group, the fingerprint of the last kernel that it did not change
}

// Run runs passes on a kernel, with no dumps.
func Run(k *ir.Kernel, passes ...Pass) error {
	r := Runner{Kernel: k}
	return r.Run(passes...)
}

// Run runs passes in order, and stops at the first error.
func (r *Runner) Run(passes ...Pass) error {
	r.verify = os.Getenv("KILN_VERIFY") == "1"
	r.dumps = newDumper(r.Kernel.Name, r.Label)
	r.settled = map[string]uint64{}
	if err := r.dumps.write("source", r.Kernel); err != nil {
		return err
	}
	return r.all(passes)
}

func (r *Runner) all(passes []Pass) error {
	for i := range passes {
		run := r.single
		if passes[i].Group != nil {
			run = r.group
		}
		if err := run(&passes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) wanted(p *Pass) bool { return p.When == nil || p.When(r.Kernel) }

func (r *Runner) single(p *Pass) error {
	if !r.wanted(p) {
		return nil
	}
	if p.Run != nil {
		p.Run(r.Kernel)
	} else if err := p.Try(r.Kernel); err != nil {
		return err
	}
	if err := r.dumps.write(p.Name, r.Kernel); err != nil {
		return err
	}
	if r.verify {
		if err := ir.Verify(r.Kernel); err != nil {
			return fmt.Errorf("internal error: pass %s broke kernel %s: %v", p.Name, r.Kernel.Name, err)
		}
	}
	if r.After != nil {
		r.After(p.Name)
	}
	return nil
}

func (r *Runner) group(g *Pass) error {
	if !r.wanted(g) {
		return nil
	}
	before := fingerprint(r.Kernel)
	if r.settled[g.Name] == before {
		return nil
	}
	for range g.Rounds {
		if err := r.all(g.Group); err != nil {
			return err
		}
		after := fingerprint(r.Kernel)
		if after == before {
			r.settled[g.Name] = after
			break
		}
		if !r.wanted(g) || g.Enough != nil && g.Enough(r.Kernel) {
			break
		}
		before = after
	}
	return nil
}

// fingerprint changes with any change to a kernel's code, but for a rare collision. That would only leave work undone.
func fingerprint(k *ir.Kernel) uint64 { return mixBlock(uint64(len(k.Arrays)), k.Body) }

func mixBlock(h uint64, block *ir.Block) uint64 {
	const prime = 0x9e3779b97f4a7c15
	for _, v := range block.Values {
		h = (h^h>>32)*prime + uint64(v.Op)<<24 + uint64(v.Flags)<<16 + v.Imm + uint64(v.Offset)
		for _, arg := range v.Args {
			h = h*prime + uint64(arg.ID)
		}
		for _, inner := range v.Blocks {
			h = mixBlock(h, inner)
		}
	}
	return h
}

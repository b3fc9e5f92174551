package ptx

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A generation is the GPUs that have one set of instructions.
type generation struct {
	version, architecture string
	requires              []string
	units                 []tiles.Unit // the first that suits the kernel is used
}

// The shared memory that every card of a generation grants to one group, less room for reductions.
const sharedSM80, sharedSM90 = 96 << 10, 224 << 10

var (
	oldest = generation{version: Version, architecture: Architecture}
	ampere = generation{"7.5", "sm_80", []string{abi.FeatureMMA}, []tiles.Unit{{Kind: tiles.Warp, Shared: sharedSM80}, {Shared: sharedSM80}}}
	hopper = generation{"8.0", "sm_90a", []string{abi.FeatureWGMMA}, []tiles.Unit{
		{Kind: tiles.WarpGroup, Shared: sharedSM90, Role: tiles.Consumer}, {Kind: tiles.WarpGroup, Shared: sharedSM90},
	}}
)

// ForDevice compiles a verified kernel with the best matrix unit and instructions that a card has.
func ForDevice(k *ir.Kernel, device abi.Target) (*abi.Program, error) {
	p, err := withBestUnit(k, device)
	if err == nil && device.Has(abi.FeatureOverlap) {
		allowOverlap(p)
	}
	return p, err
}

func withBestUnit(k *ir.Kernel, device abi.Target) (*abi.Program, error) {
	for _, g := range []*generation{&hopper, &ampere} {
		for _, unit := range g.units {
			if !device.Has(g.requires...) || !unit.Suits(k) {
				continue
			}
			if unit.Role != tiles.Alone {
				if p, err := forTiles().compileRoles(g, k, unit, device.Shape); err != nil || p != nil && p.Shared <= device.SharedBytes {
					return p, err
				}
				continue
			}
			p, _, err := g.compile(k, unit, device.Shape, true)
			if err != nil || p.Shared <= device.SharedBytes {
				return p, err
			}
			break
		}
	}
	g := &oldest
	if device.Has(ampere.requires...) {
		g = &ampere
	}
	p, _, err := g.compile(k, tiles.Unit{}, device.Shape, true)
	return p, err
}

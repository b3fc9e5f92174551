package spirv

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// Specials are the features that keep NaN, infinities and signed zero.
var Specials = []string{abi.FeatureExactSpecials32, abi.FeatureExactSpecials64}

// Float16 are the features with which a device's float16 gives the same results as software.
var Float16 = []string{abi.FeatureFloat16, abi.FeatureExactSpecials16, abi.FeatureDenormals16, abi.FeatureRounding16}

// tiers lists the optional features in the order in which variants give them up, the rarest first.
// What keeps NaN goes last, so that no device loses it for want of something else.
var tiers = [][]string{
	{abi.FeatureFMA},
	{abi.FeatureDenormals32, abi.FeatureDenormals64},
	{abi.FeatureAtomicFloat64},
	Float16,
	{abi.FeatureAtomicFloat32},
	{abi.FeatureDot4},
	{abi.FeatureExactSpecials64},
	{abi.FeatureExactSpecials32},
}

// Variants translates a kernel for devices that are not known yet, the best form first.
// A tier that the kernel does not use adds no form.
func Variants(k *ir.Kernel) ([]*abi.Program, error) {
	var (
		lowered *lower.Result
		relied  []string
	)
	programs, err := MatrixVariants(k)
	if err != nil {
		return nil, err
	}
	for i := range len(tiers) + 1 {
		if i > 0 && !overlap(tiers[i-1], programs[len(programs)-1].Requires) {
			continue
		}
		opts := Options{Features: slices.Concat(tiers[i:]...), TableLimit: 32}
		if i == 0 || overlap(slices.Concat(tiers[:i]...), relied) {
			if lowered, relied, err = lowerFor(k, opts); err != nil {
				return nil, err
			}
		}
		m, err := translate(lowered, opts)
		if err != nil {
			return nil, err
		}
		programs = append(programs, m.Program)
	}
	return programs, nil
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

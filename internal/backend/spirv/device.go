package spirv

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// Specials are the features that keep NaN, infinities and signed zero.
var Specials = []string{abi.FeatureExactSpecials32, abi.FeatureExactSpecials64}

// Float16 are the features with which a device's float16 gives the same results as software.
var Float16 = []string{abi.FeatureFloat16, abi.FeatureExactSpecials16, abi.FeatureDenormals16, abi.FeatureRounding16}

// matrixUnits are the cooperative matrices that tiles can use, the best first: those of NVIDIA and AMD, and lavapipe's.
var matrixUnits = []tiles.Unit{
	{Kind: tiles.Opaque, Side: nvidiaSide, Lanes: 32, Extended: true},
	{Kind: tiles.Opaque, Side: nvidiaSide, Lanes: 32},
	{Kind: tiles.Opaque, Side: nvidiaSide, Lanes: 32, ByteDepth: 32},
	{Kind: tiles.Opaque, Side: nvidiaSide, Lanes: 32, ByteDepth: 16},
	{Kind: tiles.Opaque, Side: 8, Lanes: 8, Extended: true},
	{Kind: tiles.Opaque, Side: 8, Lanes: 8},
	{Kind: tiles.Opaque, Side: 8, Lanes: 8, ByteDepth: 8},
}

// ForDevice compiles a verified kernel with each feature that a device has, whatever else it lacks.
func ForDevice(k *ir.Kernel, device abi.Target) (*abi.Program, error) {
	opts := Options{Features: trusted(device), TableLimit: 32, shape: device.Shape, noFloat64: !device.Has(abi.FeatureFloat64)}
	for _, unit := range matrixUnits {
		if !unit.Suits(k) || !hasUnit(device, unit, k) || tiles.SharedBytes(k, unit) > int64(device.SharedBytes) {
			continue
		}
		opts.unit = unit
		m, err := Compile(k, opts)
		if err != nil {
			return nil, err
		}
		if device.Has(m.Program.Requires...) && m.Program.Shared <= device.SharedBytes {
			return m.Program, nil
		}
	}
	opts.unit = tiles.Unit{}
	m, err := Compile(k, opts)
	if err != nil {
		return nil, err
	}
	return m.Program, nil
}

// trusted leaves out the small floats whose rounding or denormals the device does not promise.
func trusted(device abi.Target) []string {
	return slices.DeleteFunc(slices.Clone(device.Features), func(feature string) bool {
		return feature == abi.FeatureBFloat16 || feature == abi.FeatureFloat8 || feature == abi.FeatureFloat16 && !device.Has(Float16...)
	})
}

// hasUnit reports whether the device has matrices of the unit's shape, for each type that k multiplies.
func hasUnit(device abi.Target, u tiles.Unit, k *ir.Kernel) bool {
	if u.Extended && !device.Has(abi.FeatureMatrixExtended) {
		return false
	}
	return !slices.ContainsFunc(tiles.FactorTypes(k), func(element ir.Type) bool {
		return !device.Has(abi.MatrixFeature(element.String(), u.Side, u.Depth(), u.Lanes))
	})
}

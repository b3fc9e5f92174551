package vulkan

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

func TestFloatControlsThatAreTiedTogether(t *testing.T) {
	for independence, want := range map[vk.ShaderFloatControlsIndependence][]string{
		vk.ShaderFloatControlsIndependenceAll:       {abi.FeatureDenormals16, abi.FeatureRounding16, abi.FeatureDenormals32},
		vk.ShaderFloatControlsIndependence32BitOnly: {abi.FeatureDenormals32},
		vk.ShaderFloatControlsIndependenceNone:      nil,
	} {
		p := properties{v11: &vk.PhysicalDeviceVulkan11Properties{}, v12: &vk.PhysicalDeviceVulkan12Properties{
			DenormBehaviorIndependence: independence, RoundingModeIndependence: independence,
			ShaderDenormPreserveFloat16: 1, ShaderDenormPreserveFloat32: 1, ShaderRoundingModeRTEFloat16: 1,
		}}
		if got := slices.Sorted(slices.Values(p.features())); !slices.Equal(got, want) {
			t.Errorf("with independence %d, got %v, want %v", independence, got, want)
		}
	}
}

func TestRoundingOfFloat16TakesTiedWidthsAlong(t *testing.T) {
	p := properties{v11: &vk.PhysicalDeviceVulkan11Properties{}, v12: &vk.PhysicalDeviceVulkan12Properties{
		RoundingModeIndependence:     vk.ShaderFloatControlsIndependence32BitOnly,
		ShaderRoundingModeRTEFloat16: 1, ShaderRoundingModeRTEFloat32: 1, ShaderRoundingModeRTEFloat64: 1,
	}}
	if got := slices.Sorted(slices.Values(p.features())); !slices.Equal(got, []string{abi.FeatureRounding16, abi.FeatureRounding64}) {
		t.Errorf("got %v", got)
	}
}

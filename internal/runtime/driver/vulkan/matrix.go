package vulkan

import (
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// matrixFeatures names the cooperative matrices whose products the device adds to a square of float32 or int32.
// Compiled code counts on the size of a subgroup, so a device that varies it has none.
func (a *adapter) matrixFeatures(in *instance) (names []string, err error) {
	lanes := a.properties.v11.SubgroupSize
	if v13 := a.properties.v13; a.enabled.matrix.CooperativeMatrix == 0 || v13.MinSubgroupSize != lanes || v13.MaxSubgroupSize != lanes {
		return nil, nil
	}
	shapes, err := vk.List(func(n *uint32, p *vk.CooperativeMatrixPropertiesKHR) error {
		for i, all := 0, unsafe.Slice(p, *n); i < len(all); i++ {
			all[i] = *vk.New(&vk.CooperativeMatrixPropertiesKHR{})
		}
		return in.GetPhysicalDeviceCooperativeMatrixPropertiesKHR(a.handle, n, p)
	})
	const bfloat16 = 1000141000 // VK_COMPONENT_TYPE_BFLOAT16_KHR
	elements := map[vk.ComponentTypeKHR]string{vk.ComponentTypeFloat16KHR: "f16", bfloat16: "bf16", vk.ComponentTypeSint8KHR: "i8"}
	for _, s := range shapes {
		square := s.MSize == s.NSize && s.Scope == vk.ScopeSubgroupKHR
		sum := vk.ComponentTypeFloat32KHR
		if s.AType == vk.ComponentTypeSint8KHR {
			sum = vk.ComponentTypeSint32KHR
		}
		wide := s.CType == sum && s.ResultType == s.CType && s.SaturatingAccumulation == 0
		if square && wide && s.AType == s.BType && elements[s.AType] != "" && (s.AType != bfloat16 || a.enabled.bfloat16.ShaderBFloat16CooperativeMatrix != 0) {
			names = append(names, abi.MatrixFeature(elements[s.AType], int(s.MSize), int(s.KSize), int(lanes)))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

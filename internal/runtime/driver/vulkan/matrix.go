package vulkan

import (
	"slices"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// matrixLanes is the size of subgroup that suits the matrix units of NVIDIA, AMD and Intel.
const matrixLanes = 32

// canRequire reports whether every pipeline, whatever the size of its groups, can be given full subgroups of that size.
func (a *adapter) canRequire(lanes uint32) bool {
	on, limits := a.enabled.v13, a.properties.v13
	return on.SubgroupSizeControl != 0 && on.ComputeFullSubgroups != 0 && limits.RequiredSubgroupSizeStages&vk.ShaderStageComputeBit != 0 &&
		limits.MinSubgroupSize <= lanes && lanes <= limits.MaxSubgroupSize &&
		uint64(lanes)*uint64(limits.MaxComputeWorkgroupSubgroups) >= uint64(a.properties.Limits.MaxComputeWorkGroupInvocations)
}

// lanes returns the size of the subgroups that pipelines ask for, and whether they are sure to get it.
func (a *adapter) lanes() (size uint32, fixed bool) {
	if a.enabled.matrix.CooperativeMatrix != 0 && a.canRequire(matrixLanes) {
		return matrixLanes, true
	}
	size, limits := a.properties.v11.SubgroupSize, a.properties.v13
	return size, limits.MinSubgroupSize == size && limits.MaxSubgroupSize == size || a.canRequire(size)
}

// matrixFeatures names the cooperative matrices whose products the device adds to a square of float32 or int32.
// Compiled code counts on the size of a subgroup, so a device that may vary it has none.
func (a *adapter) matrixFeatures(in *instance) (names []string, err error) {
	lanes, fixed := a.lanes()
	if a.enabled.matrix.CooperativeMatrix == 0 || !fixed {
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

package vulkan

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// features is a chain of Vulkan's feature structures. One that the device does not know
// is left out of the chain, and stays all false.
type features struct {
	head       *vk.PhysicalDeviceFeatures2
	v10        *vk.PhysicalDeviceFeatures
	v11        *vk.PhysicalDeviceVulkan11Features
	v12        *vk.PhysicalDeviceVulkan12Features
	v13        *vk.PhysicalDeviceVulkan13Features
	atomics    *vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT
	bfloat16   *vk.PhysicalDeviceShaderBfloat16FeaturesKHR
	float8     *vk.PhysicalDeviceShaderFloat8FeaturesEXT
	fma        *vk.PhysicalDeviceShaderFmaFeaturesKHR
	matrix     *vk.PhysicalDeviceCooperativeMatrixFeaturesKHR
	matrix2    *vk.PhysicalDeviceCooperativeMatrix2FeaturesNV
	extensions []string
}

func newFeatures(version uint32, offered []string) *features {
	f := &features{head: vk.New(&vk.PhysicalDeviceFeatures2{})}
	use := func(extension string) bool {
		found := slices.Contains(offered, extension)
		if found {
			f.extensions = append(f.extensions, extension)
		}
		return found
	}
	use("VK_KHR_portability_subset") // must be enabled wherever it is offered
	use(hostImport)
	next := &f.head.Next
	f.v10 = &f.head.Features
	f.v11 = vk.Chain(next, &vk.PhysicalDeviceVulkan11Features{})
	f.v12 = vk.Chain(next, &vk.PhysicalDeviceVulkan12Features{})
	f.v13 = vk.ChainIf(next, &vk.PhysicalDeviceVulkan13Features{}, version >= vk.Version(1, 3))
	f.atomics = vk.ChainIf(next, &vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT{}, use("VK_EXT_shader_atomic_float"))
	f.bfloat16 = vk.ChainIf(next, &vk.PhysicalDeviceShaderBfloat16FeaturesKHR{}, use("VK_KHR_shader_bfloat16"))
	f.float8 = vk.ChainIf(next, &vk.PhysicalDeviceShaderFloat8FeaturesEXT{}, use("VK_EXT_shader_float8"))
	f.fma = vk.ChainIf(next, &vk.PhysicalDeviceShaderFmaFeaturesKHR{}, use("VK_KHR_shader_fma"))
	f.matrix = vk.ChainIf(next, &vk.PhysicalDeviceCooperativeMatrixFeaturesKHR{}, use("VK_KHR_cooperative_matrix"))
	f.matrix2 = vk.ChainIf(next, &vk.PhysicalDeviceCooperativeMatrix2FeaturesNV{}, version >= vk.Version(1, 3) && use("VK_NV_cooperative_matrix2"))
	return f
}

// A need is the switches that make up a feature. Those with no name are used where they exist.
type need struct {
	name     string
	switches []*vk.Bool
}

// needs lists all that Kiln turns on. The rest stays off: robust access, for one, costs time.
func (f *features) needs() []need {
	of := func(name string, switches ...*vk.Bool) need { return need{name, switches} }
	return []need{
		of(abi.FeatureInt8, &f.v12.ShaderInt8),
		of(abi.FeatureInt16, &f.v10.ShaderInt16),
		of(abi.FeatureInt64, &f.v10.ShaderInt64),
		of(abi.FeatureFloat16, &f.v12.ShaderFloat16),
		of(abi.FeatureFloat64, &f.v10.ShaderFloat64),
		of(abi.FeatureBFloat16, &f.bfloat16.ShaderBFloat16Type),
		of(abi.FeatureFloat8, &f.float8.ShaderFloat8),
		of(abi.FeatureStorage8, &f.v12.StorageBuffer8BitAccess),
		of(abi.FeatureStorage16, &f.v11.StorageBuffer16BitAccess),
		of(abi.FeatureDeviceAddress, &f.v12.BufferDeviceAddress),
		of(abi.FeatureMemoryModel, &f.v12.VulkanMemoryModel, &f.v12.VulkanMemoryModelDeviceScope),
		of(abi.FeatureAtomic64, &f.v12.ShaderBufferInt64Atomics),
		of(abi.FeatureSharedAtomic64, &f.v12.ShaderSharedInt64Atomics),
		of(abi.AtomicAddIn(abi.FeatureAtomicFloat32, false), &f.atomics.ShaderBufferFloat32Atomics, &f.atomics.ShaderBufferFloat32AtomicAdd),
		of(abi.AtomicAddIn(abi.FeatureAtomicFloat32, true), &f.atomics.ShaderSharedFloat32Atomics, &f.atomics.ShaderSharedFloat32AtomicAdd),
		of(abi.AtomicAddIn(abi.FeatureAtomicFloat64, false), &f.atomics.ShaderBufferFloat64Atomics, &f.atomics.ShaderBufferFloat64AtomicAdd),
		of(abi.AtomicAddIn(abi.FeatureAtomicFloat64, true), &f.atomics.ShaderSharedFloat64Atomics, &f.atomics.ShaderSharedFloat64AtomicAdd),
		of(abi.FeatureSubgroupTypes, &f.v12.ShaderSubgroupExtendedTypes),
		of(abi.FeatureDot4, &f.v13.ShaderIntegerDotProduct),
		of(abi.FeatureFMA, &f.fma.ShaderFmaFloat32),
		of(abi.FeatureMatrixExtended, &f.matrix2.CooperativeMatrixReductions, &f.matrix2.CooperativeMatrixConversions),
		of("", &f.fma.ShaderFmaFloat16, &f.fma.ShaderFmaFloat64, &f.v12.TimelineSemaphore, &f.v12.ScalarBlockLayout,
			&f.v12.StoragePushConstant8, &f.v11.StoragePushConstant16, &f.v12.SubgroupBroadcastDynamicId,
			&f.v13.SubgroupSizeControl, &f.v13.ComputeFullSubgroups, &f.v13.Maintenance4,
			&f.v13.ShaderZeroInitializeWorkgroupMemory, &f.matrix.CooperativeMatrix, &f.bfloat16.ShaderBFloat16CooperativeMatrix),
	}
}

// enable turns on what Kiln uses of what a device has, and returns the names of its features.
func (f *features) enable(has *features, p *properties) (names []string) {
	ours := f.needs()
	for i, n := range has.needs() {
		all := n.name != ""
		for j, on := range n.switches {
			*ours[i].switches[j] = *on
			all = all && *on != 0
		}
		// A program that needs FMA may use it on any float that the device has.
		if n.name == abi.FeatureFMA {
			all = all && has.fma.ShaderFmaFloat64 >= has.v10.ShaderFloat64 && has.fma.ShaderFmaFloat16 >= has.v12.ShaderFloat16
		}
		if all {
			names = append(names, n.name)
		}
	}
	names = slices.Concat(joinAtomics(names), p.features(), p.quirks())
	slices.Sort(names)
	return names
}

// joinAtomics gives the atomic addition of a float one name, where both kinds of memory have it.
func joinAtomics(names []string) []string {
	for _, whole := range []string{abi.FeatureAtomicFloat32, abi.FeatureAtomicFloat64} {
		inBuffers, inShared := abi.AtomicAddIn(whole, false), abi.AtomicAddIn(whole, true)
		if slices.Contains(names, inBuffers) && slices.Contains(names, inShared) {
			names = append(slices.DeleteFunc(names, func(name string) bool { return name == inBuffers || name == inShared }), whole)
		}
	}
	return names
}

// features returns those that need no turning on.
func (p *properties) features() (names []string) {
	const operations = vk.SubgroupFeatureBasicBit | vk.SubgroupFeatureVoteBit | vk.SubgroupFeatureBallotBit |
		vk.SubgroupFeatureArithmeticBit | vk.SubgroupFeatureShuffleBit
	if p.v11.SubgroupSupportedStages&vk.ShaderStageComputeBit != 0 && p.v11.SubgroupSupportedOperations&operations == operations {
		names = append(names, abi.FeatureSubgroups)
	}
	if p.Limits.MaxPushConstantsSize >= maxPushConstants {
		names = append(names, abi.FeatureLongArguments)
	}
	// A module may set a mode for one width of float alone only if the device keeps that width apart
	// from the others. Denormals are kept for all the widths that are tied together, or for none.
	denormals16, denormals32, denormals64 := p.v12.ShaderDenormPreserveFloat16, p.v12.ShaderDenormPreserveFloat32, p.v12.ShaderDenormPreserveFloat64
	switch p.v12.DenormBehaviorIndependence {
	case vk.ShaderFloatControlsIndependence32BitOnly:
		denormals16 = min(denormals16, denormals64)
		denormals64 = denormals16
	case vk.ShaderFloatControlsIndependenceNone:
		denormals16 = min(denormals16, denormals32, denormals64)
		denormals32, denormals64 = denormals16, denormals16
	}
	// Only float16 needs its rounding set, and with it that of the widths that are tied to it, as float64 is on AMD's GPUs.
	var rounding32, rounding64 vk.Bool
	rounding16 := p.v12.ShaderRoundingModeRTEFloat16
	switch p.v12.RoundingModeIndependence {
	case vk.ShaderFloatControlsIndependence32BitOnly:
		rounding16 = min(rounding16, p.v12.ShaderRoundingModeRTEFloat64)
		rounding64 = rounding16
	case vk.ShaderFloatControlsIndependenceNone:
		rounding16 = min(rounding16, p.v12.ShaderRoundingModeRTEFloat32, p.v12.ShaderRoundingModeRTEFloat64)
		rounding32, rounding64 = rounding16, rounding16
	}
	for name, on := range map[string]vk.Bool{
		abi.FeatureExactSpecials16: p.v12.ShaderSignedZeroInfNanPreserveFloat16,
		abi.FeatureExactSpecials32: p.v12.ShaderSignedZeroInfNanPreserveFloat32,
		abi.FeatureExactSpecials64: p.v12.ShaderSignedZeroInfNanPreserveFloat64,
		abi.FeatureDenormals16:     denormals16,
		abi.FeatureDenormals32:     denormals32,
		abi.FeatureDenormals64:     denormals64,
		abi.FeatureRounding16:      rounding16,
		abi.FeatureRounding32:      rounding32,
		abi.FeatureRounding64:      rounding64,
	} {
		if on != 0 {
			names = append(names, name)
		}
	}
	return names
}

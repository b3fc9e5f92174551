package manifest

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
)

// Vulkan says what a device must have, in the specification's own names.
type Vulkan struct {
	Version            string   `json:"version"`
	Extensions         []string `json:"extensions"`
	Features           []string `json:"features"`
	Properties         []string `json:"properties"`
	SubgroupOperations []string `json:"subgroupOperations,omitempty"`
	Limits             Limits   `json:"limits"`
}

// Limits are the least values of a device's limits that serve.
type Limits struct {
	Invocations    int    `json:"maxComputeWorkGroupInvocations"`
	GroupSize      [3]int `json:"maxComputeWorkGroupSize"`
	SharedBytes    int    `json:"maxComputeSharedMemorySize"`
	PushConstants  int    `json:"maxPushConstantsSize"`
	StorageBuffers int    `json:"maxPerStageDescriptorStorageBuffers"`
}

var vulkanNames = map[string]struct {
	extension string
	features  []string
	property  string
}{
	abi.FeatureInt8:            {features: []string{"shaderInt8"}},
	abi.FeatureInt16:           {features: []string{"shaderInt16"}},
	abi.FeatureInt64:           {features: []string{"shaderInt64"}},
	abi.FeatureFloat16:         {features: []string{"shaderFloat16"}},
	abi.FeatureFloat64:         {features: []string{"shaderFloat64"}},
	abi.FeatureBFloat16:        {extension: "VK_KHR_shader_bfloat16", features: []string{"shaderBFloat16Type"}},
	abi.FeatureFloat8:          {extension: "VK_EXT_shader_float8", features: []string{"shaderFloat8"}},
	abi.FeatureStorage8:        {features: []string{"storageBuffer8BitAccess"}},
	abi.FeatureStorage16:       {features: []string{"storageBuffer16BitAccess"}},
	abi.FeatureDeviceAddress:   {features: []string{"bufferDeviceAddress"}},
	abi.FeatureMemoryModel:     {features: []string{"vulkanMemoryModel", "vulkanMemoryModelDeviceScope"}},
	abi.FeatureAtomic64:        {features: []string{"shaderBufferInt64Atomics"}},
	abi.FeatureSharedAtomic64:  {features: []string{"shaderSharedInt64Atomics"}},
	abi.FeatureAtomicFloat32:   {extension: "VK_EXT_shader_atomic_float", features: []string{"shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"}},
	abi.FeatureAtomicFloat64:   {extension: "VK_EXT_shader_atomic_float", features: []string{"shaderBufferFloat64AtomicAdd", "shaderSharedFloat64AtomicAdd"}},
	abi.FeatureSubgroupTypes:   {features: []string{"shaderSubgroupExtendedTypes"}},
	abi.FeatureDot4:            {extension: "VK_KHR_shader_integer_dot_product", features: []string{"shaderIntegerDotProduct"}},
	abi.FeatureFMA:             {extension: "VK_KHR_shader_fma", features: []string{"shaderFmaFloat32"}},
	abi.FeatureExactSpecials16: {property: "shaderSignedZeroInfNanPreserveFloat16"},
	abi.FeatureExactSpecials32: {property: "shaderSignedZeroInfNanPreserveFloat32"},
	abi.FeatureExactSpecials64: {property: "shaderSignedZeroInfNanPreserveFloat64"},
	abi.FeatureDenormals16:     {property: "shaderDenormPreserveFloat16"},
	abi.FeatureDenormals32:     {property: "shaderDenormPreserveFloat32"},
	abi.FeatureDenormals64:     {property: "shaderDenormPreserveFloat64"},
	abi.FeatureRounding16:      {property: "shaderRoundingModeRTEFloat16"},
}

// AddVulkan describes what a SPIR-V module whose workgroup has the given shape needs.
func (m *Manifest) AddVulkan(localSize [3]int) {
	v := &Vulkan{Version: "1.2", Extensions: []string{}, Features: []string{}, Properties: []string{}}
	for _, feature := range m.Requires {
		names := vulkanNames[feature]
		v.Features = append(v.Features, names.features...)
		if names.extension != "" && !slices.Contains(v.Extensions, names.extension) {
			v.Extensions = append(v.Extensions, names.extension)
		}
		if names.property != "" {
			v.Properties = append(v.Properties, names.property)
		}
	}
	if slices.Contains(m.Requires, abi.FeatureFMA) && slices.Contains(m.Requires, abi.FeatureFloat64) {
		v.Features = append(v.Features, "shaderFmaFloat64")
	}
	if slices.Contains(m.Requires, abi.FeatureSubgroups) {
		v.SubgroupOperations = []string{"basic", "vote", "arithmetic", "ballot", "shuffle"}
	}
	v.Limits = Limits{localSize[0] * localSize[1] * localSize[2], localSize, m.SharedBytes, m.Arguments.Passed, m.bindings()}
	m.Vulkan = v
}

// bindings returns how many there are. The status and the annexes come last.
func (m *Manifest) bindings() int {
	last := m.Status.Gate.Binding
	if m.Tables != nil {
		last = m.Tables.Binding
	} else if m.Arguments.Spill != nil {
		last = m.Arguments.Spill.Binding
	}
	if last == nil {
		return 0
	}
	return *last + 1
}

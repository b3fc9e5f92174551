package vulkan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// Values of VkDriverId. A device's name does not tell them: Mesa's NVK has NVIDIA's names too.
const (
	driverNVIDIA   vk.DriverId = 4
	driverLavapipe vk.DriverId = 13
)

// quirks returns what is known of a driver that it does not say itself.
func (p *properties) quirks() (names []string) {
	switch p.v12.DriverID {
	case driverNVIDIA:
		names = append(names, abi.FeatureOrderedGroups, abi.FeatureWarps, abi.FeatureAlwaysFuses, abi.FeatureCloseExp2, abi.FeatureOrderedZeros, abi.QuirkSharesDenormals, abi.QuirkSmallPrivate)
	case driverLavapipe:
		names = append(names, abi.QuirkShallowNesting, abi.QuirkSlowArrays)
		// The bounds are the first releases that were seen to be right. One that cannot be read counts as old.
		major, minor := mesaVersion(native.GoString(&p.v12.DriverInfo[0]))
		if major < 25 {
			names = append(names, abi.QuirkLoopLimit, abi.QuirkFencesWait, abi.QuirkWholeSubgroups)
		}
		if slices.Compare([]int{major, minor}, []int{26, 2}) < 0 {
			names = append(names, abi.QuirkFoldsZeros)
		}
		if p.v11.SubgroupSize > 8 { // which LP_NATIVE_VECTOR_WIDTH=512 asks for
			names = append(names, abi.QuirkJoinsWords)
		}
	}
	return names
}

// mesaVersion reads text such as "Mesa 25.0.7 (LLVM 19.1.7)", and returns zeros for any other.
func mesaVersion(info string) (major, minor int) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(info, "Mesa "), ".")
	second, _, _ := strings.Cut(rest, ".")
	major, _ = strconv.Atoi(first)
	minor, _ = strconv.Atoi(second)
	return major, minor
}

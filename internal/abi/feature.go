package abi

import "fmt"

// Features that a program may require and a device may have.
const (
	FeatureInt8            = "int8"
	FeatureInt16           = "int16"
	FeatureInt64           = "int64"
	FeatureFloat16         = "float16"
	FeatureFloat64         = "float64"
	FeatureBFloat16        = "bfloat16"
	FeatureFloat8          = "float8"
	FeatureStorage8        = "storage8"  // bytes in buffers
	FeatureStorage16       = "storage16" // 16-bit values in buffers
	FeatureDeviceAddress   = "device-address"
	FeatureMemoryModel     = "memory-model" // Vulkan's, with device scope
	FeatureAtomic64        = "atomic64"
	FeatureSharedAtomic64  = "shared-atomic64"
	FeatureAtomicFloat32   = "atomic-float32-add" // in buffers and shared memory
	FeatureAtomicFloat64   = "atomic-float64-add"
	FeatureSubgroups       = "subgroups" // basic, vote, ballot, arithmetic and shuffle
	FeatureSubgroupTypes   = "subgroup-extended-types"
	FeatureLongArguments   = "long-arguments" // Vulkan: 256 bytes of push constants
	FeatureDot4            = "dot4"
	FeatureFMA             = "fma"              // an instruction that is sure to round once
	FeatureExactSpecials16 = "float16-specials" // NaN, infinities and signed zero can be kept
	FeatureExactSpecials32 = "float32-specials"
	FeatureExactSpecials64 = "float64-specials"
	FeatureDenormals16     = "float16-denormals"
	FeatureDenormals32     = "float32-denormals"
	FeatureDenormals64     = "float64-denormals"
	FeatureRounding16      = "float16-rounding" // to nearest even, on request
	FeatureRounding32      = "float32-rounding" // listed only where it must be asked for with float16's
	FeatureRounding64      = "float64-rounding"
	FeatureMatrixExtended  = "matrix-extended" // cooperative matrices can be reduced, and change their use
	FeatureMMA             = "mma"             // PTX for sm_80: mma and asynchronous copies
	FeatureWGMMA           = "wgmma"           // PTX for sm_90a
	FeatureWarps           = "warps"           // Vulkan: every kernel's subgroups have 32 lanes
	FeatureOverlap         = "launch-overlap"  // PTX for sm_90: a kernel may start, and wait, before the last has ended
	FeatureAlwaysFuses     = "always-fuses"    // Vulkan: the plain multiply-add of float32 and float64 rounds once
	FeatureCloseExp2       = "close-exp2"      // Vulkan: Exp2 of float32 is within 2 ulp wherever its result is normal
	FeatureOrderedZeros    = "ordered-zeros"   // Vulkan: NMin and NMax of float32 put -0 below +0
	FeatureOrderedGroups   = "ordered-groups"  // Vulkan: groups start in order, and one that has started keeps running
)

// Quirks are listed among a device's features. Each is something that the compiler must work round.
const (
	QuirkLoopLimit       = "quirk-loop-limit"       // a thread's loops stop after 65,535 rounds in all
	QuirkFoldsZeros      = "quirk-folds-zeros"      // arithmetic with a constant zero loses signs and NaN
	QuirkJoinsWords      = "quirk-joins-words"      // the compiler crashes where it makes one 64-bit value of two words
	QuirkFencesWait      = "quirk-fences-wait"      // a fence is taken for a barrier; every atomic operation is ordered anyway
	QuirkWholeSubgroups  = "quirk-whole-subgroups"  // the count of subgroups leaves out one that is not full
	QuirkShallowNesting  = "quirk-shallow-nesting"  // conditions are ignored past a depth of 80
	QuirkSlowArrays      = "quirk-slow-arrays"      // the compiler's time grows as the square of a private array's elements
	QuirkSmallPrivate    = "quirk-small-private"    // a kernel is refused if its threads have much private memory
	QuirkSharesDenormals = "quirk-shares-denormals" // float32 keeps denormals only if float16 is asked to
)

// AtomicAddIn names the part of FeatureAtomicFloat32 or FeatureAtomicFloat64 that is for shared memory, or else for buffers.
// It is listed by a device that has only that part.
func AtomicAddIn(feature string, shared bool) string {
	if shared {
		return "shared-" + feature
	}
	return "buffer-" + feature
}

// MatrixFeature names the cooperative matrices with which a subgroup adds products of "f16" or "bf16" to a
// square of float32, or those of "i8" to one of int32.
func MatrixFeature(element string, side, depth, lanes int) string {
	return fmt.Sprintf("matrix-%s-%dx%[2]dx%d-lanes%d", element, side, depth, lanes)
}

// Package radv holds no code. Its test has RADV, Mesa's driver for AMD's GPUs, compile every test kernel
// and every kernel of package algo. Mesa's stand-in for the kernel's driver takes the place of a card, so nothing runs.
//
// KILN_RADV names the folder of libvulkan_radeon.so and libamdgpu_noop_drm_shim.so, which .ci/judges installs.
package radv

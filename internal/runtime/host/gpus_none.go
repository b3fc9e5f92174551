//go:build kiln_nogpu

package host

// The drivers load the vendors' libraries, which makes a program dynamically linked.
var (
	leftOut = absent{"this program was built with the tag kiln_nogpu, and has no GPU drivers"}

	cudaDriver, vulkanDriver, metalDriver = leftOut, leftOut, leftOut
)

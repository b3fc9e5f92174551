//go:build !kiln_nogpu

package host

import (
	"github.com/gokiln/kiln/internal/runtime/driver/cuda"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan"
)

var cudaDriver, vulkanDriver = cuda.Driver, vulkan.Driver

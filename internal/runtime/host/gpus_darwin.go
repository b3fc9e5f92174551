//go:build !kiln_nogpu

package host

import "github.com/gokiln/kiln/internal/runtime/driver/metal"

var metalDriver = metal.Driver

package kerneltest

import _ "github.com/gokiln/kiln/internal/test/verifying"

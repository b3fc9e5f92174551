package randkernel

import _ "github.com/gokiln/kiln/internal/test/verifying"

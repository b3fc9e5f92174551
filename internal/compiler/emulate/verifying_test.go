package emulate

import _ "github.com/gokiln/kiln/internal/test/verifying"

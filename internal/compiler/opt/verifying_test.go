package opt

import _ "github.com/gokiln/kiln/internal/test/verifying"

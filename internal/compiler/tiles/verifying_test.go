package tiles_test

import _ "github.com/gokiln/kiln/internal/test/verifying"

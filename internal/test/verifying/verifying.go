// Package verifying makes the compiler verify its IR after each pass, unless KILN_VERIFY says otherwise.
// Tests import it for that effect, and to link the compiler of tiles.
package verifying

import (
	"os"

	"github.com/gokiln/kiln/internal/compiler/tiles"
)

func init() {
	tiles.Link()
	if os.Getenv("KILN_VERIFY") == "" {
		os.Setenv("KILN_VERIFY", "1")
	}
}

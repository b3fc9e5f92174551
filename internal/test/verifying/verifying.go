// Package verifying makes the compiler verify its IR after each pass, unless KILN_VERIFY says otherwise.
// Tests import it for that effect alone.
package verifying

import "os"

func init() {
	if os.Getenv("KILN_VERIFY") == "" {
		os.Setenv("KILN_VERIFY", "1")
	}
}

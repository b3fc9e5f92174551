//go:build !(linux && (amd64 || arm64))

package metalsim

import "errors"

// Available returns an error if the stand-in cannot be built here.
func Available() error { return errors.New("the stand-in for Metal needs Linux on amd64 or arm64") }

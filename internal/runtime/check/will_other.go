//go:build !unix

package check

// A will needs a Unix shell, so here it does nothing.
type will struct{}

func newWill() *will { return nil }

func (*will) set(string) {}

func (*will) revoke() {}

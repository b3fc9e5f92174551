package kiln

import (
	"slices"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// Named returns a queue that passes work on to q, as the steps of one call of a library's function. Package grad can then
// differentiate the call as a whole, as it does those of package algo. Unless q is recording, the result is q itself.
func Named(q Queue, name string, args ...any) Queue {
	if !host.KeepsLabels(q) {
		return q
	}
	// The copy lets the caller's list stay on its stack.
	return &lentQueue{host.Labelled(q, &host.Label{Name: name, Args: slices.Clone(args)}), q.Device()}
}

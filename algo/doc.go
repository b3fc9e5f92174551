// Package algo has the standard parallel algorithms, for buffers of any length on every device.
// Their kernels are ordinary Go, and use nothing that other packages' could not.
//
// Each function queues its work and returns, as a launcher does, so it can be recorded in a
// [kiln.Graph]. Results stay on the device: a single one goes to a buffer of length 1.
//
//	total, err := kiln.Alloc[float32](dev, 1)
//	err = algo.Sum(dev, total, xs)
//	sum, err := total.At(0) // waits
//
// Buffers may be views at any element. What a function writes must not overlap its other
// buffers, unless it says so. Matrices are stored row after row. A call whose arguments are
// refused has queued nothing.
//
// On a queue from [kiln.UpTo], a function of a list takes only its first elements, as many as the count says
// when the work runs. So a filter can feed it with no wait on the host. Those of [Join] are the left keys.
// Functions of matrices or segments, [Fill], [Random], [Normal], [Histogram], [Expand] and [Entries] refuse such a queue.
//
// On one device, the same input gives the same bits in every run, but for hash tables.
//
// [Reduce], [SortFunc] and the others that say so have kernels made for their callers' types and functions.
// Run "kiln gen" on the package that names those: it finds the calls, in tests and through generic code too.
// Each function must be a top-level one, and elements must hold no pointers. A call that was never
// generated returns an error.
//
// [GroupReduce] and [GroupScan] are for use inside kernels, with any type.
package algo

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

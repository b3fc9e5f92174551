// Package kiln runs ordinary Go functions on GPUs.
//
// A kernel is a function marked //kiln:kernel, for which "kiln gen" writes a launcher:
//
//	//go:generate go tool kiln gen
//
//	//kiln:kernel
//	func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }
//
// This package is the host's side. [Open] a [Device], put data in a [Buffer], call the launcher,
// and read the result:
//
//	x, err := kiln.Upload(dev, xs)
//	y, err := kiln.Upload(dev, ys)
//	err = LaunchSaxpy(dev, len(ys), 2, x, y)
//	ys, err = y.Download()
//
// Work on one [Queue] runs in order. Launches return at once, and reads wait. What would panic
// in Go becomes a [Fault], which the next wait returns. Everything is safe from many goroutines.
//
// Opening a device reads these environment variables:
//
//	KILN_DEVICE=cuda:1  the device that [Open] takes
//	KILN_PROFILE=dir    write profiles there, as [Device.StartProfile] does
//	KILN_CACHE=dir      keep compiled code there between runs, or "off"
//	KILN_CHECK=1        look for races, and for buffers that are never closed
//
// Package [github.com/gokiln/kiln/kilntest] tests kernels on every device present.
package kiln

package kiln

// Prepare compiles the kernels that work launches for the device, and runs none of them.
// A service calls it when it starts, so that its first request does not wait for the compiler.
//
// Work is given a queue like that of [Record]. A launcher needs only the arguments that pick a variant:
// its extent may be zero, and its buffers nil. Package algo picks its kernels by the buffers' sizes.
func Prepare(d *Device, work func(Queue) error) error {
	g, err := Record(d, work)
	if err != nil {
		return err
	}
	return g.Close()
}

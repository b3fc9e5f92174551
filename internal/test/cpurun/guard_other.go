//go:build !unix

package cpurun

// besideGuard has no guard page here.
func besideGuard(size int, _ bool) (room []byte, free func(), err error) {
	return make([]byte, size+8)[:size], func() {}, nil
}

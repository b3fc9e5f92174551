//go:build !(linux && amd64)

package native

// Call32 makes the call.
func (f *Frame) Call32() int32 { return int32(Call(f.Function, f.Args[:]...)) }

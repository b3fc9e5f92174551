//go:build !(linux && amd64)

package native

// Call32 is Call for a function of up to 12 arguments that returns 32 bits or nothing.
func Call32(function uintptr, args ...uintptr) int32 { return int32(Call(function, args...)) }

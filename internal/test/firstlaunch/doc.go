// Package firstlaunch has no code. Its benchmark times Kiln's own share of a kernel's first launch:
// the stale check, and then the compiler or the cache. What a GPU's driver does with the code is left out.
//
//	go test ./internal/test/firstlaunch -bench . -benchtime 10x
package firstlaunch

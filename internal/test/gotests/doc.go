// Package gotests judges Kiln by the programs that test Go's own compiler, which it reads from
// $(go env GOROOT)/test. Each that can run alone becomes a kernel of one index. It must be refused,
// or else end without a fault and print what Go's copy of its output says, on every executor.
//
// A plain "go test" tries a sample. This tries all, and counts the refusals by cause:
//
//	go test ./internal/test/gotests -v -timeout 1h -programs . -largest 1000000
//
// Five programs run too long for the interpreter, and lavapipe takes long to compile another. With -patient they get the time.
package gotests

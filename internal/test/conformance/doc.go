// Package conformance holds no code. Its tests hold every device present to the behaviour that
// package kiln documents, through generated launchers.
//
//	go test ./internal/test/conformance -run Stress -stress 1m
//
// runs the test of many goroutines at length.
package conformance

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

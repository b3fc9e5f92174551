// Package graphs holds no code. Its tests hold every device present to what package kiln documents of
// fusion, loops and extents from buffers. Random graphs must do just what their steps do one by one:
//
//	go test ./internal/test/graphs -run Random -graphs 10000 [-first 0]
package graphs

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

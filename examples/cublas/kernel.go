package main

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

import "github.com/gokiln/kiln/gpu"

// entry is small and whole, so that every sum of products is exact in float32.
func entry(row, column, seed int) float32 { return float32((row*seed+column*column+row*column)%7 - 3) }

//kiln:kernel
func fill(p gpu.XY, n, seed int, matrix []float32) { matrix[p.Y*n+p.X] = entry(p.Y, p.X, seed) }

//kiln:kernel
func relu(i int, x []float32) { x[i] = max(x[i], 0) }

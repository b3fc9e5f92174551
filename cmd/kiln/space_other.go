//go:build !linux

package main

import "math"

func addressSpaceLeft() int64 { return math.MaxInt64 }

func spareAddressSpace() {}

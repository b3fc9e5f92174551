//go:build !linux

package cpu

func wantHugePages([]byte) {}

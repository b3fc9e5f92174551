//go:build !darwin

package machine

func mayRunUnsigned() error { return nil }

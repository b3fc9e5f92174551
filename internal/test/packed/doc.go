// Package packed tests parameters whose elements hold strings, slices and pointers, on every device.
package packed

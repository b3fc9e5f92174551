package algo

import "github.com/gokiln/kiln"

// processors returns how many parts of the device each run groups of their own. A launch needs at least
// that many groups to fill it. The answer is the same in every run, so it may decide the order of a sum.
func processors(device kiln.DeviceInfo) int {
	const software, guess = 2, 32 // the guess lies between a laptop's graphics and a large card
	switch {
	case device.Processors > 0:
		return device.Processors
	case device.Software:
		return software
	}
	return guess
}

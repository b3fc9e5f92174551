package kerneltest

import "testing"

func TestMachineCode(t *testing.T) {
	for _, lanes := range []int{32, 4} {
		for _, e := range MachineCode(lanes) {
			tryAll(t, e, lanes != 32)
		}
	}
}

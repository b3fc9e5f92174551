//go:build linux && (amd64 || arm64)

package check_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/gokiln/kiln"
)

func TestAProgramThatEndsWithItsDeviceOpen(t *testing.T) {
	if ending := os.Getenv("KILN_TEST_ENDING"); ending != "" {
		dev, _ := kiln.OpenDevice("cpu")
		first, _ := kiln.Alloc[int32](dev, 100)
		second, _ := kiln.Alloc[int32](dev, 5)
		first.Close()
		switch ending {
		case "closes the buffers":
			second.Close()
		case "closes the device":
			dev.Close()
		}
		os.Exit(3)
	}
	unclosed := "kiln: " + here(-10) + ": a buffer of 20 bytes was never closed\n"
	for ending, want := range map[string]string{
		"closes the buffers": "",
		"closes the device":  unclosed,
		"closes neither":     "kiln: the program ended without closing device cpu\n" + unclosed,
	} {
		program := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		program.Env = append(program.Environ(), "KILN_CHECK=1", "KILN_TEST_ENDING="+ending)
		if got, err := program.CombinedOutput(); string(got) != want || program.ProcessState.ExitCode() != 3 {
			t.Errorf("one that %s: %v, after printing:\n%swant:\n%s", ending, err, got, want)
		}
	}
}

package cputhread

import (
	"runtime"
	"testing"
)

func TestWhichTrimmedFilesAreTheUsers(t *testing.T) {
	for file, want := range map[string]bool{"example.com/app/k.go": true, "/src/grammar.y": true, "math/bits/bits.go": false} {
		if got := isUsers(runtime.Frame{File: file}, ""); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}

package launch

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi/stored"
)

func TestFormat(t *testing.T) {
	if Format2 != stored.Format {
		t.Errorf("the constant that generated code names must become Format%d", stored.Format)
	}
	d, err := kiln.OpenDevice("cpu")
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	call := Elements(d, &Kernel{Format: stored.Format + 1, Name: "K"}, 0, 1)
	if call.OnCPU() {
		t.Error("a launcher of another format may run")
	}
	if err := call.Run(); err == nil || !strings.Contains(err.Error(), `run "kiln gen"`) {
		t.Errorf("got %v, want advice to regenerate", err)
	}
}

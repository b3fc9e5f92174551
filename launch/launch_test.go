package launch

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/embedded"
)

func TestFormat(t *testing.T) {
	if Format1 != embedded.Format {
		t.Errorf("the constant that generated code names must become Format%d", embedded.Format)
	}
	d, err := kiln.OpenDevice("cpu")
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	call := Elements(d, &Kernel{Format: embedded.Format + 1, Name: "K", Variants: []string{""}}, 0, 1)
	if call.OnCPU() {
		t.Error("a launcher of another format may run")
	}
	if err := call.Run(); err == nil || !strings.Contains(err.Error(), `run "kiln gen"`) {
		t.Errorf("got %v, want advice to regenerate", err)
	}
}

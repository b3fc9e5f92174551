package kerneltest

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The cases must be worth comparing with: Go faults and prints just where they say.
func TestCasesInPlainGo(t *testing.T) {
	const variable = "KILN_PRINTING_CASE"
	names := map[string]bool{}
	for _, c := range cases() {
		if names[c.Name] {
			t.Errorf("two cases are named %s", c.Name)
		}
		names[c.Name] = true
		switch chosen := os.Getenv(variable); {
		case chosen == c.Name:
			c.Run(0)
			return
		case chosen != "":
		case c.Output != "":
			var printed strings.Builder
			cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env, cmd.Stderr = append(os.Environ(), variable+"="+c.Name, "GOCOVERDIR="+t.TempDir()), &printed
			err := cmd.Run()
			if err != nil || !slices.Equal(slices.Sorted(strings.Lines(printed.String())), slices.Sorted(strings.Lines(c.Output))) {
				t.Errorf("%s prints %q, not %q: %v", c.Name, &printed, c.Output, err)
			}
		default:
			faults := c.Run(0).Faults
			if (len(faults) == 0) != (c.Fault == "") || len(faults) > 0 && !strings.Contains(faults[0].Message, c.Fault) {
				t.Errorf("%s has the faults %v, but expects %q", c.Name, faults, c.Fault)
			}
		}
	}
}

package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"
)

// Commands and flags are promised for good, so testdata/flags.txt may only grow.
func TestFlagsAreThePromisedOnes(t *testing.T) {
	var got strings.Builder
	for _, c := range commands {
		if c.summary == "" || c.help == "" {
			t.Errorf("kiln %s has no help", c.name)
		}
		flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
		c.setup(flags)
		got.WriteString(c.name)
		flags.VisitAll(func(f *flag.Flag) { fmt.Fprint(&got, " -", f.Name) })
		got.WriteString("\n")
	}
	if want := readFile(t, "testdata/flags.txt"); got.String() != want {
		t.Errorf("the flags are\n%swant\n%s", &got, want)
	}
}

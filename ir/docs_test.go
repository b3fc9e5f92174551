package ir

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestManualIsCompleteAndItsKernelsVerify(t *testing.T) {
	manual, err := os.ReadFile("../docs/ir.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range opsByName {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is not described", name)
		}
	}
	samples := regexp.MustCompile("(?s)```kir(.*?)```").FindAllSubmatch(manual, -1)
	if len(samples) == 0 {
		t.Error("there are no samples")
	}
	for _, sample := range samples {
		if _, err := Parse("ir.md", sample[1]); err != nil {
			t.Error(err)
		}
	}
}

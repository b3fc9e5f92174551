package kerneltest

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/judge"
)

var quirkCases = flag.String("quirk-cases", "", "run the cases that match this `pattern` in the tests of lesser Vulkan devices, in place of their few")

// tryOnVulkanAs runs some cases on each Vulkan device, compiled as if it had other features.
func tryOnVulkanAs(t *testing.T, pattern string, change func([]string) []string) {
	devices, closeAll, err := devicesAs(change)
	if err != nil {
		t.Fatal(err)
	}
	if *quirkCases != "" {
		pattern = *quirkCases
	}
	wanted := regexp.MustCompile(pattern)
	devices = slices.DeleteFunc(devices, func(e Executor) bool { return !strings.HasPrefix(e.Name, "vulkan") })
	if len(devices) == 0 {
		judge.Missing(t, "a Vulkan driver")
	}
	for _, e := range devices {
		for _, c := range cases() {
			if wanted.MatchString(c.Name) {
				t.Run(e.Name+"/"+c.Name, func(t *testing.T) { try(t, e, &c) })
			}
		}
	}
	if err := closeAll(); err != nil {
		t.Error(err)
	}
}

func TestVulkanWithoutFloat64(t *testing.T) {
	tryOnVulkanAs(t, `^(FloatArithmetic|Division|Fusing|Rounding|Denormals|Atomic.*|Subgroup.*)-float64$|ComplexParts`, func(features []string) []string {
		return slices.DeleteFunc(features, func(f string) bool { return strings.Contains(f, abi.FeatureFloat64) })
	})
}

func TestWaysRoundQuirksChangeNoResult(t *testing.T) {
	tryOnVulkanAs(t, `^FloatIdentities|^CountersThatWrap|^Tickets|^SubgroupSums?-int32`, func(features []string) []string {
		return append(features, abi.QuirkLoopLimit, abi.QuirkFoldsZeros)
	})
}

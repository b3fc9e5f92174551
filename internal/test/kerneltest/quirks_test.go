package kerneltest

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/host"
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
	tryOnVulkanAs(t, `^FloatIdentities|^CountersThatWrap|^Tickets|^PartialSubgroup`, func(features []string) []string {
		return append(features, abi.QuirkLoopLimit, abi.QuirkFoldsZeros, abi.QuirkSharesDenormals, abi.QuirkWholeSubgroups)
	})
}

func TestPrivateArraysInAPool(t *testing.T) {
	tryOnVulkanAs(t, `^LongLocal`, func(features []string) []string { return append(features, abi.QuirkSmallPrivate) })
}

// With 16 lanes, these crash lavapipe unless Kiln works round it. It reads its vector width once, so they need a process.
func TestWideLavapipeTakes64Bits(t *testing.T) {
	devices, _ := host.List()
	if !slices.ContainsFunc(devices, func(d host.Info) bool { return strings.Contains(d.Model, "llvmpipe") }) {
		judge.Missing(t, "lavapipe")
	}
	dir, wanted := t.TempDir(), []string{"ConstantDivisors-int64", "Shifts-uint64", "Rounding-float64"}
	for _, c := range cases() {
		if slices.Contains(wanted, c.Name) {
			save(t, dir, c.Name, kernelFor(t, &c))
		}
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^TestDevices$/vulkan.*-16$/^("+strings.Join(wanted, "|")+")$", "-replay="+dir)
	cmd.Env = append(os.Environ(), "LP_NATIVE_VECTOR_WIDTH=512")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), wanted[0]) {
		t.Errorf("%v\n%s", err, out)
	}
}

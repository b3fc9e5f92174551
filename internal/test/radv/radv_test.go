package radv

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/ir"
)

var kernelsFile = flag.String("kernels", "", "for the process of one chip, the `file` of IR to compile")

// chips has, by Mesa's name for each, the features that some kernel must come to use.
var chips = map[string][]string{
	"navi21": {abi.FeatureFloat16, abi.FeatureDot4, abi.FeatureSubgroups},                                     // RDNA 2
	"navi31": {abi.FeatureFloat16, abi.MatrixFeature("f16", 16, 16, 32), abi.MatrixFeature("i8", 16, 16, 32)}, // RDNA 3
}

const chipVariable = "AMDGPU_GPU_ID"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAMDsCompilerTakesEveryKernel(t *testing.T) {
	if *kernelsFile != "" {
		compileAll(t)
		return
	}
	libraries := os.Getenv("KILN_RADV")
	if libraries == "" {
		judge.Missing(t, "RADV")
	}
	dir := t.TempDir()
	kernels, driverFile := filepath.Join(dir, "kernels.json"), filepath.Join(dir, "radv.json")
	must(0, os.WriteFile(kernels, must(json.Marshal(kernelTexts(t))), 0o666))
	const description = `{"file_format_version": "1.0.0", "ICD": {"api_version": "1.3.0", "library_path": %q}}`
	must(0, os.WriteFile(driverFile, fmt.Appendf(nil, description, filepath.Join(libraries, "libvulkan_radeon.so")), 0o666))
	for chip := range chips {
		t.Run(chip, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^TestAMDsCompiler", "-kernels="+kernels)
			cmd.Env = append(os.Environ(), chipVariable+"="+chip, "VK_DRIVER_FILES="+driverFile, "KILN_CACHE=off", "MESA_SHADER_CACHE_DISABLE=true",
				"LD_PRELOAD="+filepath.Join(libraries, "libamdgpu_noop_drm_shim.so"), "LD_LIBRARY_PATH="+libraries+":"+os.Getenv("LD_LIBRARY_PATH"))
			out, err := cmd.CombinedOutput()
			if t.Logf("%s", out); err != nil {
				t.Error(err)
			}
		})
	}
}

func kernelTexts(t *testing.T) (texts []string) {
	for _, p := range must(frontend.Load(frontend.Config{Dir: judge.ModuleRoot()}, "./internal/test/kerneltest/testdata/kernels", "./algo")) {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		for _, k := range p.Kernels {
			for _, instance := range k.Instances {
				texts = append(texts, instance.IR.String())
			}
		}
	}
	return texts
}

func compileAll(t *testing.T) {
	chip := os.Getenv(chipVariable)
	d := must(vulkan.Driver.Open(0))
	if !strings.Contains(d.Info().Model, "RADV "+strings.ToUpper(chip)) {
		t.Fatalf("the device is %s", d.Info().Model)
	}
	var texts, used, tooLarge []string
	must(0, json.Unmarshal(must(os.ReadFile(*kernelsFile)), &texts))
	for _, text := range texts {
		k := must(ir.Parse("kernel", []byte(text)))[0]
		var code *abi.Program
		p, err := d.Load(&driver.Kernel{Name: k.Name, Compile: func(device abi.Target) (_ *abi.Program, err error) {
			code, err = target.Compile(k, device)
			return code, err
		}})
		switch {
		case errors.Is(err, driver.ErrLacking) && code.Shared > d.Info().MaxSharedBytes: // algo has such kernels for NVIDIA's largest GPUs
			tooLarge = append(tooLarge, k.Name)
		case err != nil:
			t.Error(err)
		default:
			used = append(used, code.Requires...)
			p.Free()
		}
	}
	for _, feature := range chips[chip] {
		if !slices.Contains(used, feature) {
			t.Errorf("no kernel uses %s, of %v", feature, d.Info().Features)
		}
	}
	t.Logf("%d kernels; these need more shared memory than the chip has: %v", len(texts), tooLarge)
	must(0, d.Close())
}

package tiletest

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/ir"
)

var loaded = sync.OnceValues(func() ([]*frontend.Package, error) {
	return frontend.Load(frontend.Config{}, ".", "./testdata/refused")
})

func load(t *testing.T, name string) *frontend.Package {
	judge.Tool(t, "go")
	packages, err := loaded()
	must(t, err)
	return packages[slices.IndexFunc(packages, func(p *frontend.Package) bool { return p.Name == name })]
}

func TestJudgesAcceptEveryVariant(t *testing.T) {
	architecture := regexp.MustCompile(`\.target (\w+)`)
	required := map[string][]string{}
	for _, kernel := range load(t, "tiletest").Kernels {
		k := kernel.Instances[0].IR
		parsed, err := ir.Parse(k.Name, []byte(k.String()))
		if must(t, err); parsed[0].String() != k.String() {
			t.Errorf("%s changes on its way through text", k.Name)
		}
		for _, name := range []string{abi.TargetPTX, abi.TargetSPIRV} {
			programs, err := models.Programs(k, name)
			must(t, err)
			for _, p := range programs {
				required[k.Name] = append(required[k.Name], p.Requires...)
				path := filepath.Join(t.TempDir(), "code")
				must(t, os.WriteFile(path, p.Code, 0o666))
				call := []string{"spirv-val", "--target-env", "vulkan1.2", path}
				if slices.Contains(p.Requires, abi.FeatureMatrixExtended) {
					call[2] = "vulkan1.3"
				}
				if name == abi.TargetPTX {
					call = []string{"ptxas", "-O0", "-arch=" + string(architecture.FindSubmatch(p.Code)[1]), "-o", path + ".cubin", path}
				}
				if out, err := exec.Command(judge.Tool(t, call[0]), call[1:]...).CombinedOutput(); err != nil {
					t.Errorf("%s, for %v: %v\n%s", k.Name, p.Requires, err, out)
				}
			}
		}
	}
	for kernel, element := range map[string]string{"productHalf": "f16", "productBrainFlipped": "bf16", "chain": "f16"} {
		for _, unit := range []string{abi.FeatureWGMMA, abi.FeatureMMA, abi.MatrixFeature(element, 16, 16, 32), abi.MatrixFeature(element, 8, 8, 8)} {
			if !slices.Contains(required[kernel], unit) {
				t.Errorf("%s has no variant for %s", kernel, unit)
			}
		}
	}
}

// Code that asks for one feature too many is passed over, and no result shows it.
func TestDevicesUseTheirMatrixUnits(t *testing.T) {
	for _, kernel := range load(t, "tiletest").Kernels {
		k := kernel.Instances[0].IR
		element, ok := map[string]string{"productHalf": "f16", "productWholeBytes": "i8", "sweep": "f16"}[k.Name]
		if !ok {
			continue
		}
		for _, device := range kiln.Devices() {
			unit := func(feature string) bool { return strings.HasPrefix(feature, "matrix-"+element+"-") }
			if !slices.ContainsFunc(device.Features, unit) {
				continue
			}
			p, err := target.Compile(k, abi.Target{Name: abi.TargetSPIRV, Features: device.Features, SharedBytes: device.MaxSharedBytes})
			must(t, err)
			if !slices.ContainsFunc(p.Requires, unit) {
				t.Errorf("%s runs %s without its matrix unit", device.Name, k.Name)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	p := load(t, "refused")
	found := slices.Clone(p.Errors)
	for _, k := range p.Kernels {
		for _, instance := range k.Instances {
			if _, err := lower.Kernel(instance.IR, lower.Target{}); err != nil {
				found = append(found, p.Diagnose(err)...)
			}
		}
	}
	source, err := os.ReadFile("testdata/refused/refused.go")
	must(t, err)
	for i, line := range strings.Split(string(source), "\n") {
		_, want, marked := strings.Cut(line, "// want: ")
		at := slices.IndexFunc(found, func(d *frontend.Diagnostic) bool { return d.Pos.Line == i+1 })
		if marked != (at >= 0) || marked && !strings.Contains(found[at].Message, want) {
			t.Errorf("line %d: want %q, among %v", i+1, want, found)
		}
	}
}

// The kernel squares a matrix of 3 by 3, and gives the sum of each row plus its number.
const rowSums = `kiln ir 1
kernel rows group 4 {
	buffer @a: f32 readonly
	buffer @out: i32
	%x: u32 = tile f32(0), i64(4), i64(4)
	%square: u32 = tile f32(0), i64(4), i64(4)
	%sums: u32 = tile f32(0), i64(4), i64(1)
	%whole: u32 = tile i32(0), i64(4), i64(1)
	tile.load @a, %x, i64(0), i64(3), i64(3), i64(3), i64(1)
	tile.clear %square
	tile.muladd %square, %x, %x
	tile.sum %sums, %square
	tile.map %whole {
		%sum: f32 = tile.element %sums
		%row: i64 = tile.index 0
		%s: i32 = convert %sum
		%r: i32 = convert %row
		%v: i32 = add %s, %r
		yield %v
	}
	tile.store @out, %whole, i64(0), i64(3), i64(1), i64(1), i64(1)
}
`

func TestInterpreter(t *testing.T) {
	kernels, err := ir.Parse("rows", []byte(rowSums))
	must(t, err)
	a, err := binary.Append(nil, binary.LittleEndian, []float32{1, 2, 3, 4, 5, 6, 7, 8, 9})
	must(t, err)
	out, got := make([]byte, 12), [3]int32{}
	must(t, interp.Run(kernels[0], interp.Launch{Extent: [3]int{1, 1, 1}, Args: []interp.Arg{{Bytes: a}, {Bytes: out}}}))
	_, err = binary.Decode(out, binary.LittleEndian, &got)
	if want := [3]int32{108, 243 + 1, 378 + 2}; err != nil || got != want {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestVerifier(t *testing.T) {
	for _, c := range [][3]string{
		{"i64(4), i64(1)", "i64(3), i64(1)", "powers of two"},
		{"tile f32(0)", "tile i64(0)", "a tile holds"},
		{"%square, %x, %x", "%square, %x, %sums", "do not fit"},
		{"%square, %x, %x", "%square, %x, u32(1)", "must be a tile"},
		{"tile.sum %sums", "tile.sum %whole", "cannot be reduced"},
		{"tile.store @out", "tile.store @a", "read-only"},
		{"tile.clear %square", "%n: u32 = add %x, %x", "cannot be a tile"},
		{"tile.clear %square", "%n: i64 = tile.index 0", "outside a map"},
		{"tile.element %sums", "tile.element %x", "cannot be repeated"},
		{"yield %v", "barrier\nyield %v", "cannot hold barrier"},
		{"yield %v", "yield %sum", "must be i32"},
		{"yield %v", "break", "outside a loop"},
	} {
		if _, err := ir.Parse("rows", []byte(strings.Replace(rowSums, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}

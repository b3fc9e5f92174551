package frontend_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/frontend"
)

var expectation = regexp.MustCompile(`// (ERROR|WARNING) (".*")$`)

func TestRefusals(t *testing.T) {
	files, _ := filepath.Glob("testdata/refusals/*.go")
	expect(t, load(t, frontend.Config{}, "./testdata/refusals"), append(files, "testdata/refusals/dep/dep.go")...)
}

// expect requires one message for each ERROR or WARNING comment, on its line, and no other.
func expect(t *testing.T, p *frontend.Package, files ...string) {
	wanted := map[string]*regexp.Regexp{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if m := expectation.FindStringSubmatch(strings.TrimSpace(line)); m != nil {
				pattern, err := strconv.Unquote(m[2])
				if err != nil {
					t.Fatal(err)
				}
				wanted[fmt.Sprint(m[1], " at ", filepath.Base(file), ":", i+1)] = regexp.MustCompile(pattern)
			}
		}
	}
	for kind, list := range map[string][]*frontend.Diagnostic{"ERROR": p.Errors, "WARNING": p.Warnings} {
		for _, d := range list {
			place := fmt.Sprint(kind, " at ", filepath.Base(d.Pos.Filename), ":", d.Pos.Line)
			if want := wanted[place]; want == nil || !want.MatchString(d.Error()) || d.Pos.Column == 0 {
				t.Errorf("%s: got %v, want %v", place, d, want)
			}
			delete(wanted, place)
		}
	}
	for place, want := range wanted {
		t.Errorf("%s: got nothing, want %v", place, want)
	}
}

// loadText compiles a package that exists only in an overlay.
func loadText(t *testing.T, files map[string]string) *frontend.Package {
	t.Helper()
	overlay := map[string][]byte{}
	for name, text := range files {
		path, _ := filepath.Abs(filepath.Join("testdata", "overlay", name))
		overlay[path] = []byte("package overlay\n" + text)
	}
	return load(t, frontend.Config{Overlay: overlay}, "./testdata/overlay")
}

func TestNamesDeclaredTwiceAreLeftToGo(t *testing.T) {
	p := loadText(t, map[string]string{"k.go": `
type T int
type T struct{}
const c, c = 1, 2
var table = [2]T{3, 4}
var v, v = f()
var w = 1
var w = 2
var init = 3
func f() (int, int) { return 5, 6 }
func f() {}
//kiln:kernel
func K(i int, x []T) { x[i] = table[i] }`})
	if len(p.Errors) > 0 || len(p.Kernels) != 1 {
		t.Errorf("got %d kernels and %v, want the kernel, which reaches nothing that is wrong", len(p.Kernels), p.Errors)
	}
}

func TestInstancesAndSources(t *testing.T) {
	p := loadText(t, map[string]string{
		"k.go":      "//kiln:kernel T=float32,pair dim=3,width\nfunc K[T any](i, dim int, x []T) { x[i] = x[dim*scale] }",
		"scale.go":  "const scale = base + 1\nconst width = 4",
		"base.go":   "const base = 1",
		"pair.go":   "type pair struct{ a, b int8 }",
		"unused.go": "func unused() {}",
	})
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	var names, sources []string
	for _, instance := range p.Kernels[0].Instances {
		names = append(names, instance.Name)
	}
	for _, pos := range p.Kernels[0].Reach.Places {
		sources = append(sources, filepath.Base(p.Fset.File(pos).Name()))
	}
	slices.Sort(sources)
	sources = slices.Compact(sources)
	if want := []string{"K_float32_dim3", "K_float32_dim4", "K_float32", "K_pair_dim3", "K_pair_dim4", "K_pair"}; !slices.Equal(names, want) {
		t.Errorf("instances %v, want %v", names, want)
	}
	if want := []string{"base.go", "k.go", "pair.go", "scale.go"}; !slices.Equal(sources, want) {
		t.Errorf("sources %v, want %v", sources, want)
	}
}

package gen

import (
	"bytes"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
)

// maxTags bounds the search for tags that satisfy a constraint.
const maxTags = 10

// addOtherBuilds plans the outputs of a folder for the constraints that the main load left out,
// so that one run serves builds with any tags.
func (p *planner) addOtherBuilds(cfg frontend.Config, dir string, loaded []*frontend.Package) error {
	kernels, outputs := p.constrainedFiles(dir)
	for path, expression := range outputs {
		if !kernels[expression] {
			p.wanted[path] = nil
		}
	}
	for _, pkg := range loaded {
		for _, k := range pkg.Kernels {
			delete(kernels, k.Constraint)
		}
	}
	for _, expression := range slices.Sorted(maps.Keys(kernels)) {
		other := cfg
		var ok bool
		if other.Tags, ok = satisfy(expression, cfg.Tags); !ok {
			continue
		}
		packages, err := frontend.Load(other, dir)
		if err != nil {
			return err
		}
		outputs, err := p.outputs(other, packages)
		if err != nil {
			return err
		}
		for path, output := range outputs {
			if strings.HasPrefix(filepath.Base(path), scope{constraint: expression}.prefix()) {
				p.wanted[path] = output
			}
		}
	}
	return nil
}

// mayDemand reports whether a file that has not been loaded is likely to call an ondemand kernel.
func (p *planner) mayDemand(text []byte) bool {
	if bytes.Contains(text, []byte(strconv.Quote(kilnPath))) || bytes.Contains(text, []byte(strconv.Quote(kilnPath+"/algo"))) {
		return true
	}
	return slices.ContainsFunc(calledName.FindAllSubmatch(text, -1), func(match [][]byte) bool { return p.leads[string(match[1])] })
}

var calledName = regexp.MustCompile(`([\pL\pN_]+)[(\[]`)

// constrainedFiles returns the constraints that a folder's kernels, and its calls of Kiln, are under, and
// its earlier outputs that have one.
func (p *planner) constrainedFiles(dir string) (kernels map[string]bool, outputs map[string]string) {
	kernels, outputs = map[string]bool{}, map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(name, ".go") || name[0] == '.' || name[0] == '_' {
			continue
		}
		text, _ := os.ReadFile(path)
		switch expression := constraintOf(text); {
		case expression == "":
		case bytes.HasPrefix(text, []byte(stored.GeneratedMark)):
			outputs[path] = expression
		case frontend.MentionsKernel(text) || p.mayDemand(text):
			kernels[expression] = true
		}
	}
	return kernels, outputs
}

func constraintOf(text []byte) string {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly|parser.ParseComments)
	if err != nil {
		return ""
	}
	return source.Constraint(file)
}

// satisfy returns tags under which a constraint holds: the given ones that it does not mention,
// and as few as can be of those that it does.
func satisfy(expression string, given []string) (tags []string, ok bool) {
	expr, err := constraint.Parse("//go:build " + expression)
	if err != nil {
		return nil, false
	}
	var free []string
	expr.Eval(func(tag string) bool {
		if tag != "ignore" && !strings.HasPrefix(tag, "go1.") && !slices.Contains(free, tag) {
			free = append(free, tag)
		}
		return false
	})
	if len(free) > maxTags || !source.Portable("any.go", expression) {
		return nil, false
	}
	fewest := len(free) + 1
	for set := range uint(1) << len(free) {
		on := slices.DeleteFunc(slices.Clone(free), func(tag string) bool { return set>>slices.Index(free, tag)&1 == 0 })
		if len(on) < fewest && expr.Eval(func(tag string) bool {
			return slices.Contains(on, tag) || slices.Contains(build.Default.ReleaseTags, tag)
		}) {
			tags, fewest = on, len(on)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(given), func(tag string) bool { return slices.Contains(free, tag) })
	return append(tags, kept...), fewest <= len(free)
}

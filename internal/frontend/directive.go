package frontend

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/frontend/translate"
)

const (
	marker          = "//kiln:kernel"
	maxGroupThreads = 1024
	maxInstances    = 256
)

func isDirective(c *ast.Comment) bool {
	rest, ok := strings.CutPrefix(c.Text, marker)
	return ok && (rest == "" || strings.ContainsRune(" \t\r", rune(rest[0])))
}

// A directive is what all the //kiln:kernel lines of one function say.
type directive struct {
	pos                 token.Pos
	group               [3]int
	unchecked, fastMath bool
	onDemand            bool
	sizes               map[string]int64 // of the heap and the stack
	choices             []choice
	problems            []problem
}

// A choice is one combination of the values that a line lists.
type choice struct {
	pos      token.Pos
	typeArgs string // as they stand in brackets
	fixed    []setting
}

type setting struct{ name, value string }

type problem struct {
	pos             token.Pos
	message, advice string
}

// readDirective returns nil if the function is not a kernel.
func readDirective(fn *ast.FuncDecl) (d *directive) {
	if fn.Doc == nil {
		return nil
	}
	for _, c := range fn.Doc.List {
		if isDirective(c) {
			if d == nil {
				d = &directive{pos: c.Pos(), sizes: map[string]int64{"heap": translate.DefaultHeap, "stack": translate.DefaultStack}}
			}
			d.readLine(fn, c)
		}
	}
	if d != nil && d.onDemand {
		if slices.ContainsFunc(d.choices, func(c choice) bool { return c.typeArgs != "" || c.fixed != nil }) {
			d.complain(d.pos, "remove the lists, or the word", "an %s kernel gets its instances from its callers, and cannot list any", onDemandWord)
		}
		d.choices = nil
	} else if d != nil && len(d.choices) == 0 && len(d.problems) == 0 {
		d.missingType(d.pos, names(fn.Type.TypeParams)[0])
	}
	return d
}

func (d *directive) complain(pos token.Pos, advice, format string, args ...any) {
	d.problems = append(d.problems, problem{pos, fmt.Sprintf(format, args...), advice})
}

func (d *directive) missingType(pos token.Pos, name string) {
	d.complain(pos, "list them in the directive, as in "+name+"=float32,float64", "the kernel is generic, but no types are given for %s", name)
}

func names(fields *ast.FieldList) (list []string) {
	if fields != nil {
		for _, field := range fields.List {
			for _, name := range field.Names {
				list = append(list, name.Name)
			}
		}
	}
	return list
}

func (d *directive) readLine(fn *ast.FuncDecl, c *ast.Comment) {
	typeParams, params := names(fn.Type.TypeParams), names(fn.Type.Params)
	lists := map[string][]string{}
	text, _, _ := strings.Cut(c.Text[len(marker):], "//")
	problems := len(d.problems)
	for _, word := range split(text, " \t\r") {
		pos := c.Pos() + token.Pos(len(marker)+strings.Index(text, word))
		key, list, assigns := strings.Cut(word, "=")
		switch {
		case word == "unchecked":
			d.unchecked = true
		case word == "fastmath":
			d.fastMath = true
		case word == onDemandWord:
			d.onDemand = true
		case key == "group" && assigns:
			d.readGroup(pos, list)
		case d.sizes[key] != 0 && assigns && !slices.Contains(typeParams, key) && !slices.Contains(params, key):
			d.readSize(pos, key, list)
		case !assigns || !slices.Contains(typeParams, key) && !slices.Contains(params, key):
			d.complain(pos, "the words are group=SIZE, heap=SIZE, stack=SIZE, unchecked, fastmath, ondemand, and NAME=A,B for a parameter or type parameter, with no spaces",
				"unknown word %q in the directive", word)
		case lists[key] != nil:
			d.complain(pos, "list all its values at once, or repeat the directive", "%s is given twice", key)
		default:
			lists[key] = split(list, ",")
			if lists[key] == nil || slices.ContainsFunc(lists[key], func(s string) bool { _, err := parser.ParseExpr(s); return err != nil }) {
				d.complain(pos, "separate them with commas", "%q is not a list of types or values", list)
			}
		}
	}
	if len(d.problems) == problems && (len(lists) > 0 || len(typeParams) == 0) {
		d.combine(c.Pos(), typeParams, params, lists)
	}
}

// readSize reads the bytes of a heap or stack, as in 512 or 16K.
func (d *directive) readSize(pos token.Pos, key, size string) {
	digits, scaled := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(size), "B"), "I"), "K")
	bytes, err := strconv.ParseInt(digits, 10, 32)
	if scaled {
		bytes <<= 10
	}
	if err != nil || bytes < 1 || bytes > translate.MaxArena {
		d.complain(pos, fmt.Sprintf("write a size such as %s=16K, up to %dK", key, translate.MaxArena>>10), "%q is not a size that a thread's %s can have", size, key)
		return
	}
	d.sizes[key] = (bytes + 7) &^ 7
}

// split cuts at the separators that stand outside brackets.
func split(text, separators string) (parts []string) {
	depth, start := 0, 0
	for i, r := range text + separators[:1] {
		switch {
		case strings.ContainsRune("[({", r):
			depth++
		case strings.ContainsRune("])}", r):
			depth--
		case i == len(text) || depth == 0 && strings.ContainsRune(separators, r):
			if i > start {
				parts = append(parts, text[start:i])
			}
			start = i + 1
		}
	}
	return parts
}

func (d *directive) readGroup(pos token.Pos, text string) {
	size, threads := [3]int{1, 1, 1}, 1
	for axis, part := range strings.Split(text, "x") {
		n, err := strconv.Atoi(part)
		if err != nil || n < 1 || axis >= len(size) {
			d.complain(pos, "write group=256, group=16x16 or group=4x4x4", "%q is not a group size", text)
			return
		}
		size[axis], threads = n, threads*min(n, maxGroupThreads+1)
	}
	switch {
	case threads > maxGroupThreads:
		d.complain(pos, "launch more groups of a smaller size", "group=%s has more than the %d threads that a group may have", text, maxGroupThreads)
	case d.group != [3]int{} && d.group != size:
		d.complain(pos, "a kernel has one size for all its instances", "the group size is given twice")
	}
	d.group = size
}

// combine adds every combination of a line's values.
func (d *directive) combine(pos token.Pos, typeParams, params []string, lists map[string][]string) {
	choices := []choice{{pos: pos}}
	for _, name := range slices.Concat(typeParams, params) {
		isType := slices.Contains(typeParams, name)
		if lists[name] == nil {
			if isType {
				d.missingType(pos, name)
				return
			}
			continue
		}
		if len(d.choices)+len(choices)*len(lists[name]) > maxInstances {
			d.complain(pos, "list fewer values", "the directive asks for more than %d instances", maxInstances)
			return
		}
		var longer []choice
		for _, c := range choices {
			for _, value := range lists[name] {
				next := c
				if isType {
					next.typeArgs += value + ","
				} else {
					next.fixed = append(slices.Clip(c.fixed), setting{name, value})
				}
				longer = append(longer, next)
			}
		}
		choices = longer
	}
	d.choices = append(d.choices, choices...)
}

func instantiator(kernel string, choice int) string {
	return fmt.Sprintf("_kiln_%s_%d", kernel, choice)
}

// instantiations writes a function for each instance of the file's generic kernels. Go's own
// type checker then judges the type arguments, and go/ssa builds the instance.
func instantiations(file *ast.File) string {
	var out strings.Builder
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && fn.Type.TypeParams != nil {
			if d := readDirective(fn); d != nil {
				for i, c := range d.choices {
					fmt.Fprintf(&out, "func %s() interface{} { return %s[%s] }\n", instantiator(fn.Name.Name, i), fn.Name.Name, c.typeArgs)
				}
			}
		}
	}
	return out.String()
}

package frontend_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// helperTree returns a kernel whose helpers each call the next twice, and lend it a variable.
func helperTree(depth int, extra string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "//kiln:kernel\nfunc K(i int, x []uint64) { f%d(x[i], &x[i], 3) }\n", depth)
	text.WriteString("func f0(n uint64, sum *uint64, step uint64) { *sum += n * step }\n")
	for level := 1; level <= depth; level++ {
		fmt.Fprintf(&text, "func f%d(n uint64, sum *uint64, step uint64) {\n%s\npart := n\nf%d(n+%[1]d, &part, step)\n", level, extra, level-1)
		fmt.Fprintf(&text, "if (n+%d)%%3 == 0 { f%d(part, sum, step) }\n*sum ^= part\n}\n", level, level-1)
	}
	return text.String()
}

// helper is what those compute.
func helper(level, n uint64, sum *uint64) {
	if level == 0 {
		*sum += n * 3
		return
	}
	part := n
	helper(level-1, n+level, &part)
	if (n+level)%3 == 0 {
		helper(level-1, part, sum)
	}
	*sum ^= part
}

func compileTree(t *testing.T, depth int) *ir.Kernel {
	p := loadText(t, map[string]string{"k.go": helperTree(depth, "")})
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	return p.Kernels[0].Instances[0].IR
}

func TestTreesOfHelpersGrowWithTheirSource(t *testing.T) {
	shallow, deep := compileTree(t, 30), compileTree(t, 120)
	if deep.NumValues() > 8*shallow.NumValues() {
		t.Errorf("30 levels take %d operations, and 120 take %d", shallow.NumValues(), deep.NumValues())
	}
	for n := range uint64(8) {
		data, want := binary.LittleEndian.AppendUint64(nil, n), n
		helper(30, n, &want)
		err := interp.Run(shallow, interp.Launch{Extent: [3]int{1, 1, 1}, Args: []interp.Arg{{Bytes: data}}})
		if got := binary.LittleEndian.Uint64(data); got != want || err != nil {
			t.Errorf("from %d: got %d and %v, want %d", n, got, err, want)
		}
	}
}

func TestSmallTreesAreInlined(t *testing.T) {
	if strings.Contains(compileTree(t, 8).String(), "stack") {
		t.Error("the kernel has a stack")
	}
}

func TestInliningHasALimit(t *testing.T) {
	p := loadText(t, map[string]string{"k.go": helperTree(40, "defer func() {}()")}) // what defers is always inlined
	if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "with every call inlined") {
		t.Errorf("got %v, want one refusal of the size", p.Errors)
	}
}

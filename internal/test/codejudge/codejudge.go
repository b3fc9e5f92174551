// Package codejudge has LLVM judge the encodings of machine code.
package codejudge

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

// distance matches how far a jump goes, which depends on the lengths that an assembler chooses.
var distance = regexp.MustCompile(`^(j[a-z]+|callq|b|b\.[a-z]+|adr\s+x\d+,|cbnz\s+w\d+,)\s+#?-?\d+$|-?\d*\(%rip\)`)

// unresolved makes plain numbers of LLVM's encodings, in which A stands for the bits of a jump's distance.
var unresolved = strings.NewReplacer(",", " ", "]", "", "'A'", "", "A", "0")

// An instruction may have several encodings, which LLVM spells differently.
var (
	spellings    = strings.NewReplacer("{evex}", "", "{vex3}", "")
	shiftByOne   = regexp.MustCompile(`(\b(?:shl|shr|sar)[lq]\s+)\$1, `)
	wordConstant = regexp.MustCompile(`imull\s+\$-?\d+`)
)

func signed(product string) string {
	name, number, _ := strings.Cut(product, "$")
	n, _ := strconv.ParseInt(number, 10, 64)
	return fmt.Sprint(name, "$", int32(n))
}

// Check has LLVM disassemble machine code, and also what it assembles from the code's listing. The two must agree.
func Check(t *testing.T, arch string, code []byte, listing string) {
	t.Helper()
	tool := judge.Tool(t, "llvm-mc-22")
	mc := func(input string, args ...string) string {
		cmd := exec.Command(tool, append(args, "-triple", arch)...)
		var complaints strings.Builder
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
		out, err := cmd.Output()
		if err != nil || complaints.Len() > 0 {
			t.Fatalf("llvm-mc %v: %v\n%.2000s", args, err, &complaints)
		}
		return string(out)
	}
	disassemble := func(hex string) (lines []string) {
		for line := range strings.Lines(mc(hex, "-disassemble")) {
			line, _, _ = strings.Cut(line, " # ")
			line, _, _ = strings.Cut(line, " // ")
			line = spellings.Replace(line)
			line = shiftByOne.ReplaceAllString(line, "$1")
			line = wordConstant.ReplaceAllStringFunc(line, signed)
			lines = append(lines, distance.ReplaceAllString(strings.TrimSpace(line), "$1"))
		}
		return slices.DeleteFunc(lines, func(line string) bool { return line == "" || strings.HasPrefix(line, "nop") })
	}
	var ours, theirs strings.Builder
	for _, b := range code {
		fmt.Fprintf(&ours, "%#x ", b)
	}
	if arch == "x86_64" && !strings.Contains(listing, "zmm") { // LLVM would swap operands to reach a shorter prefix
		listing = strings.ReplaceAll(listing, "\n\tv", "\n\t{vex3} v")
	}
	listing = strings.ReplaceAll(listing, "\n\tvxorps x", "\n\t{evex} vxorps x")
	for line := range strings.Lines(mc(listing, "-show-encoding")) {
		if _, bytes, ok := strings.Cut(line, "encoding: ["); ok {
			theirs.WriteString(unresolved.Replace(bytes))
		}
	}
	got, want := disassemble(ours.String()), disassemble(theirs.String())
	wrong := 0
	for i := 0; i < min(len(got), len(want)) && wrong < 10; i++ {
		if got[i] != want[i] {
			t.Errorf("the code has %q, but its listing %q", got[i], want[i])
			wrong++
		}
	}
	if len(got) != len(want) || len(got) == 0 {
		t.Errorf("the code has %d instructions, and its listing %d", len(got), len(want))
	}
}

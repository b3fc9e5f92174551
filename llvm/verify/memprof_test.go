package verify_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/verify"
)

// withBlocks returns a module with a call for each list of MemInfoBlocks.
func withBlocks(lists ...string) string {
	src := "declare void @alloc()\ndefine void @f() {\n"
	for _, list := range lists {
		src += fmt.Sprintf("  call void @alloc(), !memprof !{%s}, !callsite !0\n", list)
	}
	return src + "  ret void\n}\n!0 = !{i64 1}\n"
}

func messages(t *testing.T, src string, opts verify.Options) (list []string) {
	for _, p := range verify.Module(llvmtest.Parse(t, src), opts) {
		list = append(list, p.Message)
	}
	return list
}

func TestMemProfMessagesAreLLVMs(t *testing.T) {
	src := withBlocks(``, `!{!0}`, `!{null, !"cold"}`, `!{i64 1, !"cold"}`, `!{!{}, !"cold"}`, `!{!{i8 1, null, !"x"}, i64 1}`,
		`!{!{i64 undef}, !"cold"}, !{!{}, !"a", !"b"}, !{}`, `!{!0, !"cold", i64 8}`, `!{!0, !"cold", !{i64 1, i64 2}, !"x"}`,
		`!{!0, !"cold", !{i64 1}}`, `!{!0, !"cold", !{i64 1, !"x"}}`, `!{!0, !"free text"}`) +
		"define void @g() {\n call void @alloc(), !callsite !{!0}, !memprof !{}\n ret void, !callsite !0, !memprof !0\n}"
	for _, release := range []int{15, 22} {
		_, report, _ := llvmtest.Run(t, "llvm-as", release, []byte(src), "-disable-output")
		want := regexp.MustCompile(`(?m)^(Each |Not all |call stack |!memprof |!callsite ).*`).FindAllString(report, -1)
		if got := messages(t, src, verify.Options{MemProf: release}); len(want) < 15 || !slices.Equal(got, want) {
			t.Errorf("release %d:\n got %s\nwant %s", release, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
		}
	}
}

// LLVM crashes on the cases with a null or a bare string.
func TestMemProfByGeneration(t *testing.T) {
	const strs, second, nodes, short = "1 to N are MDString", "second operand", "2 to N are MDNode", "at least 2 operands"
	for block, want := range map[string][3]string{ // by default, for 15, for 22
		`!{!0, !"a", !"b"}`:            {"", "", nodes},
		`!{!0, !"a", !{i64 1, i64 2}}`: {"", strs, ""},
		`!{!0, !"a", i64 1}`:           {strs, strs, nodes},
		`!{!0, i64 1}`:                 {strs, strs, second},
		`!{!0, null}`:                  {strs, strs, second},
		`!{!0, !"a", null}`:            {strs, strs, nodes},
		`!{!0, !"a", !{null, i64 2}}`:  {"ConstantInt operands", strs, "ConstantInt operands"},
		`null`:                         {short, short, short},
		`!"cold"`:                      {short, short, short},
	} {
		for i, release := range []int{0, 15, 22} {
			got := messages(t, withBlocks(block), verify.Options{MemProf: release})
			if len(got) != min(len(want[i]), 1) || !strings.Contains(strings.Join(got, ""), want[i]) {
				t.Errorf("%s under %d: got %q, want %q", block, release, got, want[i])
			}
		}
	}
}

func TestMemProfLint(t *testing.T) {
	for src, want := range map[string]string{
		withBlocks(`!{!0, !"tepid"}`):                                         `unknown tag "tepid"`,
		withBlocks(`!{!{i64 2, i64 1}, !"cold"}`):                             "prefix",
		strings.Replace(withBlocks(`!{!0, !"hot"}`), ", !callsite !0", "", 1): "without !callsite",
	} {
		linted := verify.Module(llvmtest.Parse(t, src), verify.Options{Lint: true})
		if len(messages(t, src, verify.Options{})) > 0 || len(linted) != 1 || !linted[0].Warning || !strings.Contains(linted[0].Message, want) {
			t.Errorf("got %v, want the warning %q, and that only on request", linted, want)
		}
	}
}

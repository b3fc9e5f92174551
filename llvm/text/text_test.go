package text_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
)

func reprint(t *testing.T, src string) string {
	t.Helper()
	m, err := text.Parse("test.ll", src)
	if err != nil {
		t.Fatal(err)
	}
	return text.String(m)
}

func testRoundTrip(t *testing.T, files []llvmtest.File) {
	for _, f := range files {
		for _, release := range f.Releases {
			t.Run(fmt.Sprint(f.Name, "/", release), func(t *testing.T) {
				llvmtest.RequireSame(t, release, llvmtest.Assemble(t, release, reprint(t, f.Text)), llvmtest.Assemble(t, release, f.Text))
			})
		}
	}
}

func TestLLVMReadsOurPrintOfSamples(t *testing.T) { testRoundTrip(t, llvmtest.Samples()) }

func TestLLVMReadsOurPrintOfCorpus(t *testing.T) {
	testRoundTrip(t, llvmtest.Thinned(llvmtest.Corpus(t)))
}

func TestPrintIsStable(t *testing.T) {
	for _, f := range llvmtest.Seeds(t) {
		if len(f.Releases) > 0 {
			if once := reprint(t, f.Text); reprint(t, once) != once {
				t.Errorf("%s prints differently the second time", f.Name)
			}
		}
	}
}

func TestEncodingsGiveTheSameModule(t *testing.T) {
	src := llvmtest.Samples()[0].Text + "@s = constant [3 x i8] c\"a\nb\" ; é\n"
	crlf := strings.ReplaceAll(src, "\n", "\r\n")
	little := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(crlf)) {
		little = append(little, byte(unit), byte(unit>>8))
	}
	for name, variant := range map[string]string{"CRLF": crlf, "BOM": "\ufeff" + src, "UTF-16": string(little)} {
		if reprint(t, variant) != reprint(t, src) {
			t.Errorf("%s gives another module", name)
		}
	}
}

// In each case "^" marks where the error must be reported.
func TestErrors(t *testing.T) {
	body := func(s string) string { return "define void @f(i32 %a) {\n  " + s + "\n  ret void\n}" }
	for src, want := range map[string]string{
		"^garbage":                                       "expected top-level entity",
		"@g =^\u00a0global i8 0":                         `character "\u00a0"`,
		"@g = global ^i0 0":                              "bitwidth",
		"@g = global i32 ^1.0":                           "floating point constant invalid",
		"@g = global float ^0.1":                         "floating point constant invalid",
		"@g = global [2 x i8] ^[i8 1]":                   "1 elements",
		"@g = global ptr ^@missing":                      "undefined value '@missing'",
		"@g = global ptr^* null":                         "ptr* is invalid",
		"@g = global i8 0\n^@g = global i8 0":            "redefinition of '@g'",
		"@g = external global ^%T":                       "undefined type '%T'",
		"@g = global i8 0, comdat(^$c)":                  "undefined comdat '$c'",
		"@g = global [1 x i8] c^\"x":                     "end of file",
		"declare void @f(i8 ^nounwind)":                  "does not apply to parameters",
		"target datalayout = ^\"e-i64:63\"":              "power of two",
		"!n = !{^!7}":                                    "undefined metadata '!7'",
		"!0 = !DILocation(line: 1^)":                     "missing required field 'scope'",
		"!0 = !DIFile(^name: \"\")":                      "invalid field",
		"!0 = !DIBasicType(align: ^4294967296)":          "too large",
		body("%x = add i32 %a, ^%y"):                     "undefined value '%y'",
		body("%x = add i64 ^%a, 1"):                      "'%a' defined with type 'i32' but expected 'i64'",
		body("%x = ^fadd i32 %a, %a"):                    "invalid operand type",
		body("^%0 = add i32 %a, %a"):                     "numbered 1 or greater",
		body("^%a = add i32 1, 1"):                       "redefinition of '%a'",
		body("br label ^%nowhere"):                       "undefined value '%nowhere'",
		body("%x = ^zext i32 %a to i8"):                  "invalid cast",
		body("call void ^@llvm.no.such.intrinsic()"):     "undefined value",
		body("%x = alloca i8, align ^3"):                 "not a power of two",
		body("%x = add i32 %a, %a, !m !{i32 ^%a}"):       "function-local",
		body("ret void\n  ^uselistorder i32 %a, {1, 0}"): "0 uses",
	} {
		before, after, _ := strings.Cut(strings.Replace(src, "}\n  ret void\n}", "}\n}", strings.Count(src, "uselistorder")), "^")
		line, col := strings.Count(before, "\n")+1, len(before)-strings.LastIndex(before, "\n")
		_, err := text.Parse("test.ll", before+after)
		e, ok := errors.AsType[*text.Error](err)
		if !ok || e.Line != line || e.Col != col || !strings.Contains(e.Message, want) {
			t.Errorf("%q: got %v, want %q at %d:%d", src, err, want, line, col)
		}
	}
}

func TestErrorShowsTheLineSafely(t *testing.T) {
	_, err := text.Parse("a.ll", "\r\n\t@g = glob ; \x1b[2J\r\n")
	if want := "a.ll:2:7: expected 'global' or 'constant'\n\t@g = glob ; ?[2J\n\t     ^"; err == nil || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestPointeeTypesThatDisagree(t *testing.T) {
	const src = "define i32 @f(i8* %p) {\n  %v = load i32, i8* %p\n  ret i32 %v\n}"
	if m, err := text.Parse("a.ll", src); err != nil || !m.OpaquePointers || m.Source.PointeeError == "" {
		t.Errorf("Parse should read this as LLVM 22 does, and say so; got %v", err)
	}
	if _, err := text.ParseStrict("a.ll", src); err == nil || !strings.HasPrefix(err.Error(), "a.ll:2:8: load of 'i32'") {
		t.Errorf("ParseStrict gave %v", err)
	}
}

func TestNestingLimit(t *testing.T) {
	for name, build := range map[string]func(n int) string{
		"arrays": func(n int) string {
			return "%t = type {" + strings.Repeat("[1 x ", n) + "i8" + strings.Repeat("]", n) + "}"
		},
		"pointers": func(n int) string { return "%t = type {i8" + strings.Repeat("*", n) + "}" },
		"metadata": func(n int) string { return "!0 = " + strings.Repeat("!{", n) + strings.Repeat("}", n) },
		"constants": func(n int) string {
			return "@g = global " + strings.Repeat("i8 add (i8 1, ", n) + "i8 1" + strings.Repeat(")", n)
		},
	} {
		if _, err := text.Parse(name, build(llvm.MaxNesting-1)); err != nil {
			t.Errorf("below the limit: %v", err)
		}
		if _, err := text.Parse(name, build(1e5)); err == nil || !strings.Contains(err.Error(), "limit of 1000") || len(err.Error()) > 500 {
			t.Errorf("%s beyond the limit: %.600v", name, err)
		}
	}
}

func TestTheLastDefinitionOfAGroupCounts(t *testing.T) {
	attrs := llvmtest.Parse(t, "declare void @f() #0\nattributes #0 = { hot }\nattributes #0 = { cold }").Functions[0].Attrs.Func
	if len(attrs) != 1 || !attrs.Has("cold") {
		t.Errorf("got %v", attrs)
	}
}

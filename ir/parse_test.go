package ir_test

import (
	_ "embed"
	"errors"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

//go:embed testdata/all.kir
var everyForm string

func reprint(t *testing.T, text string) string {
	t.Helper()
	kernels, err := ir.Parse("k.kir", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return kernels[len(kernels)-1].Clone().String()
}

func TestTextReadsBack(t *testing.T) {
	want := strings.ReplaceAll(everyForm, "\r", "")
	for name, text := range map[string]string{
		"plain":            want,
		"CRLF and BOM":     "\ufeff" + strings.ReplaceAll(want, "\n", "\r\n"),
		"no final newline": strings.TrimSpace(want),
		"comments":         "// é\n\n" + strings.ReplaceAll(want, "\n", "  // }\n\n"),
		"joined":           "kiln ir 1\nkernel first rank 1 {\n}\n" + want,
		"shortened":        strings.NewReplacer("8 4 1", "8 4", "2 1 1", "0x2", ":20:0", ":020", "\treturn\n}", "}").Replace(want),
	} {
		if got := reprint(t, text); got != want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
	for _, typ := range optest.Types {
		k, err := optest.Kernel(optest.Cases(typ), 2)
		if err != nil || reprint(t, k.String()) != k.String() {
			t.Errorf("the operators on %v do not read back: %v", typ, err)
		}
	}
}

func TestConstantsKeepTheirBits(t *testing.T) {
	for _, typ := range optest.Types {
		b, rows := ir.NewElementKernel("k", 1), optest.Rows(typ, 300)
		for _, row := range rows {
			b.Var(b.Kernel.Const(typ, row[0]))
		}
		kernels, err := ir.Parse("k.kir", []byte(b.Kernel.String()))
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range rows {
			if got := kernels[0].Body.Values[i].Args[1].Imm; got != row[0] {
				t.Errorf("%v %#x reads back as %#x", typ, row[0], got)
			}
		}
	}
}

func TestParseErrors(t *testing.T) {
	body := func(lines string) string {
		return "kiln ir 1\nkernel k rank 1 {\nbuffer @b: i32\nscalar %x: i32\n" + lines + "\n}\n"
	}
	for want, text := range map[string]string{
		`1:1: expected "kiln ir 1", found the end of the text`:     "",
		"1:9: the text has version 2":                              "kiln ir 2\n",
		`2:1: expected "kernel"`:                                   "kiln ir 1\n",
		"2:1: kernel k: it needs a rank":                           "kiln ir 1\nkernel k {\n}",
		"3:1: expected an instruction, found the end of the text":  "kiln ir 1\nkernel k rank 1 {\n",
		"7:1: kernel k is defined twice":                           body("") + "kernel k rank 1 {\n}",
		`5:11: expected an instruction, found "plus"`:              body("%y: i32 = plus %x, %x"),
		"5:15: %y is not defined before this":                      body("%y: i32 = neg %y"),
		"5:1: %x is defined twice":                                 body("%x: i32 = neg %x"),
		"5:7: @c is not declared":                                  body("store @c[%x], %x"),
		`5:5: expected a type, found "i32x9"`:                      body("%y: i32x9 = neg %x"),
		`5:18: expected a signed integer of up to 8 bits`:          body("store @b[%x], i8(128)"),
		`5:19: "65520" is not a number that fits f16`:              body("store @b[%x], f16(65520)"),
		"5:7: the string does not end":                             body(`print "a`),
		`5:1: expected an instruction, found "\x1b"`:               body("\x1b[2J"),
		"5:1: neg gives one value":                                 body("neg %x"),
		"5:2: kernel k: `%sum: i64 = add %x, %x`: the result is":   body(" %sum: i64 = add %x, %x at \"k.go\":9"),
		"5:1: kernel k: @s: shared memory needs a group kernel":    body("shared @s: u8[4]"),
		"6:1: kernel k: `continue`: it has 0 operands, but":        body("loop %i = %x {\n}"),
		"8:1: kernel k: `print \"{}\", %y`: operand 1 is out of":   body("if true {\n%y: i32 = neg %x\n}\nprint \"{}\", %y"),
		"1005:6: blocks are nested past the limit of 1000":         body(strings.Repeat("loop {\n", 100_000)),
		"5:1: a conditional that gives values needs an else":       body("%y: i32 = if true {\nyield %x\n}"),
		"5:20: data must be pairs of hexadecimal digits":           body(`constant @t: u8[1] data "f"`),
		"5:1: kernel k: @p: private memory is past the limit of 6": body("private @p: u8[9223372036854775807]"),
	} {
		if _, err := ir.Parse("k.kir", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "k.kir:"+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyForm)
	f.Add("kiln ir 1\nkernel k rank 1 {\nbuffer @b: f32\n%i: i64 = index 0\nstore @b[%i], f32(1)\n}")
	f.Fuzz(func(t *testing.T, text string) {
		kernels, err := ir.Parse("k.kir", []byte(text))
		if e, ok := errors.AsType[*ir.Error](err); err != nil && (!ok || e.Pos.Line < 1 || strings.ContainsAny(e.Message, "\n\x1b")) {
			t.Fatalf("a bad error: %q", err)
		}
		for _, k := range kernels {
			if got := reprint(t, k.String()); got != k.String() {
				t.Fatalf("%s\nreads back as\n%s", k, got)
			}
		}
	})
}

package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// The caps are the system's, on data and on processor time, so a busy machine does not trip them.
const capped = `ulimit -d 1500000; ulimit -t 30; exec "$@"`

var fileCommands = []string{
	"as -o out", "dis", "dis -raw-id", "verify -lint", "memprof -pprof out", "inspect", "inspect -json",
	"extract -section text -o out", "extract -function f -o out",
	"build -target spirv -o outs", "build -target ptx -o outs", "build -target metal -kernel f -o outs", "build -explain",
}

var crashed = regexp.MustCompile(`goroutine \d+|internal error|fatal error|runtime: `)

// runCapped returns the exit status, and fails the test unless that is a result or a clear refusal.
func runCapped(t *testing.T, dir, command string) int {
	t.Helper()
	return runWithin(t, capped, dir, command)
}

func runWithin(t *testing.T, caps, dir, command string) int {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the caps are Linux's")
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", caps, "sh", "kiln"}, strings.Fields(command)...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, io.Discard, &stderr
	cmd.Env = append(cmd.Environ(), goEnvironment()...)
	err := cmd.Run()
	status := cmd.ProcessState.ExitCode()
	if status < 0 || status > exitBadInput || status > 0 && stderr.Len() == 0 || crashed.Match(stderr.Bytes()) || stderr.Len() > 1<<20 {
		t.Errorf("kiln %s: %v, after saying %d bytes: %.400s", command, err, stderr.Len(), &stderr)
	}
	if bytes.ContainsRune(stderr.Bytes(), '\x1b') {
		t.Errorf("kiln %s lets its input write to the terminal: %.400q", command, &stderr)
	}
	return status
}

func nest(depth int, opening, middle, closing string) string {
	return strings.Repeat(opening, depth) + middle + strings.Repeat(closing, depth)
}

// chain repeats a format whose operands are each link's number and the next one's.
func chain(length int, format string) string {
	var text strings.Builder
	for i := range length {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// soundFiles returns one valid file of each kind that the command makes.
func soundFiles(t *testing.T) map[string]string {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "f.kir"), "kiln ir 1\nkernel f rank 1 {\nbuffer @x: u32\n%i: i64 = index 0\nstore @x[%i], u32(1)\n}\n")
	writeFile(t, filepath.Join(dir, "f.ll"), "define void @f() {\n  ret void\n}\n")
	for _, command := range []string{"build -target spirv -o . f.kir", "build -target ptx -o . f.kir", "build -target metal -o . f.kir", "as -o f.bc f.ll"} {
		if runCapped(t, dir, command) != exitDone {
			t.Fatalf("kiln %s failed", command)
		}
	}
	files := map[string]string{}
	for _, kind := range []string{"kir", "ll", "spv", "ptx", "json", "metallib", "bc"} {
		files[kind] = readFile(t, filepath.Join(dir, "f."+kind))
	}
	return files
}

func TestOddFiles(t *testing.T) {
	const deep = 200_000
	files := soundFiles(t)
	maps.Copy(files, map[string]string{"elf": "\x7fELF\x02\x01\x01", "macho": "\xcf\xfa\xed\xfe", "universal": "\xca\xfe\xba\xbe", "pe": "MZ",
		"archive": "!<arch>\n", "fatbin": "\x50\xed\x55\xba\x01\x00\x10\x00", "bundle": "__CLANG_OFFLOAD_BUNDLE__\xff\xff\xff", "offload": "\x10\xff\x10\xad\x01"})
	kinds := slices.Sorted(maps.Keys(files))
	noise := make([]byte, 4096)
	rand.NewChaCha8([32]byte{}).Read(noise)
	for _, kind := range kinds {
		text := files[kind]
		files["half."+kind] = text[:len(text)/2]
		files["noisy."+kind] = text[:min(len(text), 20)] + string(noise)
		files["ones."+kind] = text[:min(len(text), 8)] + strings.Repeat("\xff", 4096)
	}
	maps.Copy(files, map[string]string{
		"empty":        "",
		"picture":      "\x89PNG\r\n\x1a\n" + string(noise),
		"escapes.ll":   "define void @\"\\1B[2J\"() { \x1b[2J }",
		"escapes.kir":  "kiln ir 1\nkernel \x1b[2J rank 1 {}",
		"line":         strings.Repeat("a", 16<<20),
		"types.ll":     "@g = external global " + nest(deep, "[1 x ", "i8", "]"),
		"pointers.ll":  "@g = external global i8" + strings.Repeat("*", deep),
		"constants.ll": "@g = global i8 " + nest(deep, "add (i8 1, i8 ", "1", ")"),
		"metadata.ll":  "!0 = " + nest(deep, "!{", "", "}"),
		"nodes.ll":     "!n = !{!0}\n" + chain(deep/10, "!%d = !{!%d}\n") + fmt.Sprintf("!%d = !{}", deep/10),
		"structs.ll":   "@g = external global %t0\n" + chain(deep/10, "%%t%d = type {%%t%d}\n") + fmt.Sprintf("%%t%d = type {}", deep/10),
		"aliases.ll":   chain(deep/10, "@a%d = alias i8, i8* @a%d\n") + fmt.Sprintf("@a%d = global i8 0", deep/10),
		"blocks.ll":    "define void @f() {\n" + chain(deep/10, "b%d: br label %%b%d\n") + fmt.Sprintf("b%d: ret void }", deep/10),
		"array.ll":     "@g = global [4000000000 x i64] zeroinitializer",
		"ifs.kir":      "kiln ir 1\nkernel f rank 1 {\nscalar %c: bool\n" + nest(deep, "if %c {\n", "", "}\n") + "}",
		"array.kir":    "kiln ir 1\nkernel f rank 1 {\nprivate @x: u64[4000000000]\n}",
	})
	for _, name := range slices.Sorted(maps.Keys(files)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, name), files[name])
			for _, command := range fileCommands {
				runCapped(t, dir, command+" "+name)
			}
		})
	}
	// The files are sparse, so they take no room.
	for _, kind := range append(kinds, "empty") {
		t.Run("huge."+kind, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, "huge"), files[kind])
			if err := os.Truncate(filepath.Join(dir, "huge"), 16<<30); err != nil {
				t.Skip(err)
			}
			for _, command := range fileCommands {
				runCapped(t, dir, command+" huge")
			}
		})
	}
}

func TestLongStreams(t *testing.T) {
	if status := runCapped(t, t.TempDir(), "verify /dev/zero"); status != exitBadInput {
		t.Errorf("an endless input gave the exit status %d", status)
	}
	want := strings.Repeat("abc", smallStream/2)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	go func() {
		defer w.Close()
		w.WriteString(want)
	}()
	if got, err := readCapped(r); err != nil || string(got) != want {
		t.Errorf("read %d bytes of %d: %v", len(got), len(want), err)
	}
}

func TestOddPackages(t *testing.T) {
	const deep = 20_000
	kernel := func(body string) string {
		return "package p\n\n//kiln:kernel\nfunc F(i int, x []int) {\n" + body + "\n}\n"
	}
	for name, c := range map[string]struct {
		source string
		status int
	}{
		"empty":       {"", exitDone},
		"binary":      {"\x7fELF\x00\x00//kiln:kernel", exitBadInput},
		"cut":         {kernel("x[i] = (")[:50], exitBadInput},
		"escapes":     {strings.Replace(kernel(""), "kernel", "kernel \x1b[2J", 1), exitBadInput},
		"parentheses": {kernel("x[i] = " + nest(10*deep, "(", "1", ")")), exitBadInput},
		"sum":         {kernel("x[i] = i" + strings.Repeat("\t+ i", deep/10)), exitDone},
		"ifs":         {kernel(nest(deep/10, "if x[i] > 0 { x[i]--\n", "", "}\n")), exitDone}, // they become flat
		"closures":    {kernel(nest(deep/10, "func() {\n", "x[i]++\n", "}()\n")), exitBadInput},
		"calls":       {kernel("x[i] = f0(i)") + chain(deep, "func f%d(i int) int { return f%d(i) }\n") + fmt.Sprintf("func f%d(i int) int { return i }", deep), exitBadInput},
		"doubling":    {kernel("x[i] = f0(i)") + chain(60, "func f%[1]d(i int) int { return f%[2]d(i) * f%[2]d(i+1) }\n") + "func f60(i int) int { return i }", exitDone}, // its helpers are compiled once
		"array":       {kernel("var a [1 << 40]int; a[i] = 1; x[i] = a[x[i]]"), exitBadInput},
		"table":       {kernel("x[i] = table[i]") + "var table = [1 << 33]int{1}", exitBadInput},
		"endless":     {kernel("x[i] = n") + "var n = func() (n int) { for { n++ } }()", exitDone}, // launches read n
		"wide":        {kernel("var a, b T60; if a == b { x[i]++ }") + "type T0 struct{ N int8 }\n" + chain(60, "type T%[2]d [2]T%[1]d\n"), exitDone},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := writeUserModule(dir); err != nil {
				t.Fatal(err)
			}
			writeFile(t, filepath.Join(dir, "p.go"), c.source)
			if status := runCapped(t, dir, "gen"); status != c.status {
				t.Errorf("kiln gen: exit status %d, want %d", status, c.status)
			}
			// The others load packages in the same way, so they are spared the slowest refusals.
			if name != "endless" && name != "doubling" {
				for _, command := range []string{"vet", "build -target metal -o out .", "run ."} {
					runCapped(t, dir, command)
				}
			}
		})
	}
}

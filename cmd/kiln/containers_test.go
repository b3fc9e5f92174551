package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/objtest"
	"github.com/klauspost/compress/zstd"
)

func filesUnder(t *testing.T, dir string) (paths []string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestNoMemberNameBecomesAPath(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "work")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	text := []byte(objtest.PTX)
	bundle := objtest.Bundle(objtest.Member{Name: "hip-amdgcn--gfx/../../../c", Data: []byte("c")})
	archive := objtest.Archive(objtest.Member{Name: "../../a", Data: text}, objtest.Member{Name: filepath.Join(root, "b"), Data: text}, objtest.Member{Name: "..", Data: bundle})
	writeFile(t, filepath.Join(dir, "in.a"), string(archive))
	for _, command := range []string{"extract -all -o all in.a", "dis -o text in.a", "extract -member ../../a -o one in.a"} {
		if runCapped(t, dir, command) != exitDone {
			t.Errorf("kiln %s failed", command)
		}
	}
	// A thin archive names a file that is there, and still that is not read.
	writeFile(t, filepath.Join(dir, "thin.a"), "!<thin>\none/"+strings.Repeat(" ", 44)+"5         `\n")
	for _, command := range []string{"extract -all -o thin thin.a", "extract -member one -o two thin.a", "dis thin.a"} {
		if runCapped(t, dir, command) != exitBadInput {
			t.Errorf("kiln %s did not fail", command)
		}
	}
	want := []string{"work/all/0.sm_75.ptx", "work/all/1.sm_75.ptx", "work/all/2.0.bin", "work/in.a", "work/one", "work/text/0.ptx", "work/text/1.ptx", "work/thin.a"}
	if got := filesUnder(t, root); !slices.Equal(got, want) {
		t.Errorf("the files are %q", got)
	}
}

// The cap on memory is below what each member claims, and what the true bomb holds.
func TestHugeClaimsAreRefusedUnderACap(t *testing.T) {
	var bomb bytes.Buffer
	w, err := zstd.NewWriter(&bomb, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	w.Write(make([]byte, 8<<20))
	w.Close()
	const bombSize = 1000 << 20
	packed := bytes.Repeat(bomb.Bytes(), bombSize/(8<<20))
	for _, size := range []uint64{8 << 20, bombSize, 1 << 40} {
		for name, data := range map[string][]byte{
			"bundle": objtest.CompressedBundle(objtest.BundleZstandard, packed, size),
			"zstd":   objtest.FatBinary(objtest.Image{Kind: objtest.ImagePTX, Flags: objtest.ImageZstandard, Data: packed, UnpackedSize: size}),
			"lz4":    objtest.FatBinary(objtest.Image{Kind: objtest.ImagePTX, Flags: objtest.ImageLZ4, Data: packed, UnpackedSize: size}),
		} {
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, name), string(data))
			for _, command := range []string{"inspect", "extract -member 0 -o out", "dis"} {
				if runWithin(t, `ulimit -d 300000; ulimit -t 3; exec "$@"`, dir, command+" "+name) != exitBadInput {
					t.Errorf("kiln %s %s accepts a claim of %d bytes", command, name, size)
				}
			}
		}
	}
}

func TestLLVMReadsEachOfSeveralModules(t *testing.T) {
	dir := t.TempDir()
	run := func(command string) string {
		t.Helper()
		words := strings.Fields(command)
		cmd := exec.Command(judge.Tool(t, words[0]), words[1:]...)
		var stderr strings.Builder
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, &stderr)
		}
		return string(out)
	}
	kernel := "kernel NAME rank 1 {\nbuffer @x: u32\n%i: i64 = index 0\nstore @x[%i], u32(1)\n}\n"
	writeFile(t, filepath.Join(dir, "two.kir"), "kiln ir 1\n"+strings.Replace(kernel, "NAME", "f", 1)+strings.Replace(kernel, "NAME", "g", 1))
	run("kiln build -target metal -o . two.kir")
	for _, name := range []string{"f", "g"} {
		writeFile(t, filepath.Join(dir, name+".ll"), "define void @"+name+"() { ret void }\n!n = !{!0}\n!0 = !{}\n")
		run("llvm-as-22 " + name + ".ll")
	}
	run("llvm-cat-22 -b f.bc g.bc -o two.bc")
	run("llvm-ar-22 qc two.a f.bc f.ll g.bc")
	for _, file := range []string{"two.metallib", "two.bc", "two.a"} {
		writeFile(t, filepath.Join(dir, "listing"), run("kiln dis "+file))
		run("kiln verify listing " + file)
		run("split-file-22 listing split")
		run("kiln dis -o written " + file)
		for _, folder := range []string{"split", "written"} {
			for module, function := range map[string]string{"0.ll": "f", "1.ll": "g"} {
				run("llvm-as-22 -o again.bc " + folder + "/" + module)
				if text := run("llvm-dis-22 -o - again.bc"); !strings.Contains(text, "define void @"+function+"(") {
					t.Errorf("%s: %s/%s lacks %s:\n%s", file, folder, module, function, text)
				}
			}
		}
	}
}

package objfile

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/objtest"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// compileForNVIDIA makes MODEL.ptx and MODEL.cubin, and returns the flags that give both to fatbinary.
func (w workshop) compileForNVIDIA(model, flags string) string {
	w.write(model+".ptx", strings.Replace(objtest.PTX, "sm_75", model, 1))
	w.run("ptxas -arch %s %s %[1]s.ptx -o %[1]s.cubin", model, flags)
	return fmt.Sprintf(" --image3=kind=elf,sm=%s,file=%s.cubin --image3=kind=ptx,sm=%[1]s,file=%[2]s.ptx", model[3:], model)
}

var extractedFile = regexp.MustCompile(`(?m)file +\d+: (\S+\.(sm_\w+)\.(cubin|ptx))$`)

func TestFatBinariesAgreeWithNVIDIA(t *testing.T) {
	w := newWorkshop(t)
	var images string
	for _, model := range []string{"sm_75", "sm_90a", "sm_100f"} {
		images += w.compileForNVIDIA(model, "")
	}
	for mode, compression := range map[string]Compression{"none": "", "speed": LZ4, "size": Zstandard} {
		w.run("fatbinary --create %s.fatbin -64 --compress-all --compress-mode %[1]s %s", mode, images)
		w.run("cuobjdump -xelf all %s.fatbin", mode)
		w.run("cuobjdump -xptx all %s.fatbin", mode)
		want := extractedFile.FindAllStringSubmatch(w.run("cuobjdump -lelf -lptx %s.fatbin", mode), -1)
		got := leaves(t, w.read(mode+".fatbin"))
		if len(got) != len(want) || len(got) != 6 {
			t.Fatalf("%s: %d members, against cuobjdump's %d", mode, len(got), len(want))
		}
		for i, o := range got {
			file, model, isPTX := want[i][1], want[i][2], want[i][3] == "ptx"
			if o.CPU.Model != model || (o.Format == PTX) != isPTX || o.Member.Compression != compression || !bytes.Equal(must(o.Data()), w.read(file)) {
				t.Errorf("%s: %+v is not cuobjdump's %s", mode, o.Member, file)
			}
		}
		if !got[4].CPU.Is("sm_100f") {
			t.Errorf("%+v is not for the family", got[4].CPU)
		}
	}
}

var cubinFigures = regexp.MustCompile(`Function (tile|spill):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)`)

func TestCubinsAgreeWithNVIDIA(t *testing.T) {
	w := newWorkshop(t)
	for model, flags := range map[string]string{"sm_75": "", "sm_80": "-g", "sm_90a": "", "sm_120": "", "sm_90": "--compile-only"} {
		w.compileForNVIDIA(model, flags)
		cubin := must(parse(w.read(model + ".cubin"))).Objects[0]
		var got, want []string
		for _, k := range must(cubin.EntryPoints()) {
			got = append(got, fmt.Sprint(k.Name, " ", k.Resources.Registers, max(k.Resources.Stack, 0), k.Resources.SharedMemory))
		}
		for _, figures := range cubinFigures.FindAllStringSubmatch(w.run("cuobjdump -res-usage %s.cubin", model), -1) {
			want = append(want, strings.Join(figures[1:], " "))
		}
		slices.Sort(got)
		slices.Sort(want)
		sameLines(t, model+" kernels", got, want)
		if text := must(parse(w.read(model + ".ptx"))).Objects[0]; len(got) != 2 || cubin.CPU.Model != model || text.CPU.Model != model {
			t.Errorf("%s: %d kernels, for %v and %v", model, len(got), cubin.CPU, text.CPU)
		}
	}
}

func TestKernelsOfPTX(t *testing.T) {
	banner := strings.Repeat("// a line of a long licence\n", 100)
	declarations := ".extern .entry elsewhere();\n.entry tile();\n"
	for _, text := range []string{objtest.PTX, banner + objtest.PTX + declarations, "\ufeff" + strings.ReplaceAll(objtest.PTX, "\n", "\r\n")} {
		o := must(parse([]byte(text))).Objects[0]
		if got := must(o.EntryPoints()); o.CPU.Model != "sm_75" || !slices.Equal(got, []EntryPoint{{Name: "tile"}, {Name: "spill"}}) {
			t.Errorf("got %v for %v", got, o.CPU)
		}
	}
}

func pack(c Compression, data []byte) []byte {
	var packed bytes.Buffer
	switch c {
	case LZ4:
		block := make([]byte, lz4.CompressBlockBound(len(data)))
		return block[:must(lz4.CompressBlock(data, block, nil))]
	case Zlib:
		w := zlib.NewWriter(&packed)
		w.Write(data)
		w.Close()
	default:
		w := must(zstd.NewWriter(&packed))
		w.Write(data)
		w.Flush() // so that the frame does not state its size
		w.Close()
	}
	return packed.Bytes()
}

// claiming returns a container whose member says that it unpacks to size bytes.
func claiming(c Compression, packed []byte, size uint64) []byte {
	if c == Zlib {
		return objtest.CompressedBundle(objtest.BundleZlib, packed, size)
	}
	flags := map[Compression]uint64{LZ4: objtest.ImageLZ4, Zstandard: objtest.ImageZstandard}[c]
	return objtest.FatBinary(objtest.Image{Kind: objtest.ImagePTX, SM: 75, Flags: flags, Data: packed, UnpackedSize: size})
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestFalseSizesAreRefused(t *testing.T) {
	data := objtest.Bundle(objtest.Member{Name: "a", Data: make([]byte, 4<<20)})
	data[len(data)-1] = 1
	size := uint64(len(data))
	for _, c := range []Compression{LZ4, Zlib, Zstandard} {
		packed := pack(c, data)
		load := func(claim uint64) *Object {
			return must(parse(claiming(c, packed, claim))).Objects[0].Members[0].Load()
		}
		if o := load(size); o.Err != nil || !bytes.Equal(must(o.Data()), data) {
			t.Errorf("%s: the true size gives %v", c, o.Err)
		}
		for _, claim := range []uint64{0, 100, size - 1, size + 1, 100 << 20, 1 << 30, 1<<32 + size, 1 << 62, 1 << 63, 1<<64 - 1} {
			var err error
			used := allocatedBy(func() { err = load(claim).Err })
			if !isFormatError(err) || used > 2*size {
				t.Errorf("%s: a claim of %d bytes took %d, and gave %v", c, claim, used, err)
			}
		}
	}
}

func TestUnpackingIsBoundedInAll(t *testing.T) {
	const size = 8 << 20
	zeros := objtest.Image{Kind: objtest.ImageELF, Flags: objtest.ImageZstandard, Data: pack(Zstandard, make([]byte, size)), UnpackedSize: size}
	members := must(parse(objtest.FatBinary(slices.Repeat([]objtest.Image{zeros}, 100)...))).Objects[0].Members
	wantError(t, members[99].Err, "times the file's size")

	inner := objtest.CompressedBundle(objtest.BundleZstandard, zeros.Data, size)
	outer := must(parse(objtest.CompressedBundle(objtest.BundleZstandard, pack(Zstandard, inner), uint64(len(inner)))))
	wantError(t, outer.Objects[0].Members[0].Load().Members[0].Err, "offset 32: once unpacked, at 32: a compressed member within another")
}

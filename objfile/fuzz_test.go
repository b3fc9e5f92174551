package objfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/test/objtest"
)

// fuzzBehind fuzzes one reader, by keeping the inputs that begin as its format does.
func fuzzBehind(f *testing.F, seeds [][]byte, formats ...Format) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !slices.Contains(formats, Detect(bytes.NewReader(data), int64(len(data)))) {
			return
		}
		var unpacked uint64
		used := allocatedBy(func() { unpacked = useAll(t, data) })
		// The decoders have a fixed cost, and useAll loads each member twice.
		if size := uint64(len(data)); used > 16<<20+4000*size+50*unpacked {
			t.Fatalf("%d bytes of input, which unpack to %d, took %d of memory", size, unpacked, used)
		}
	})
}

func fatBinarySeeds() [][]byte {
	text := []byte(objtest.PTX)
	plain := objtest.FatBinary(objtest.Image{Kind: objtest.ImagePTX, SM: 75, Data: text})
	return [][]byte{slices.Concat(plain, plain), claiming(LZ4, pack(LZ4, text), uint64(len(text))), claiming(Zstandard, pack(Zstandard, text), uint64(len(text)))}
}

func bundleSeeds() [][]byte {
	plain := objtest.Bundle(objtest.Member{Name: "host-x86_64"}, objtest.Member{Name: amdTargets[1], Data: []byte(objtest.PTX)})
	return [][]byte{
		slices.Concat(plain, make([]byte, 5), plain),
		claiming(Zlib, pack(Zlib, plain), uint64(len(plain))),
		objtest.CompressedBundle(objtest.BundleZstandard, pack(Zstandard, plain), uint64(len(plain))),
		fmt.Appendf(nil, "\n;%sa\n; ModuleID = 'a'\n\n;%sa\n", textBundleStart, textBundleEnd),
	}
}

func archiveSeeds() [][]byte {
	gnu := objtest.Archive(objtest.Member{Name: "a.fatbin", Data: fatBinarySeeds()[1]}, objtest.Member{Name: "b.o", Data: objtest.MachO(7)})
	bsd := fmt.Appendf(nil, "%s%-48s%-10d`\nname....", archiveMagic, "#1/4", 8)
	thin := fmt.Appendf(nil, "%s%-48s%-10d`\nab/\n%-48s%-10d`\n", thinArchiveMagic, "//", 4, "/0", 99)
	return [][]byte{gnu, bsd, thin, objtest.Archive(objtest.Member{Name: "inner.a", Data: bsd})}
}

func offloadSeeds() [][]byte {
	const entryAt, stringsAt, textAt, text = 32, 72, 104, "triple\x00nvptx64\x00arch\x00sm_75\x00"
	one := must(binary.Append(nil, binary.LittleEndian, struct {
		offloadHeader
		offloadEntry
		Strings [4]uint64
	}{
		offloadHeader{0xad10ff10, 1, uint64(textAt + len(text) + len(objtest.PTX)), entryAt, stringsAt - entryAt},
		offloadEntry{StringsAt: stringsAt, Strings: 2, ImageAt: textAt + uint64(len(text)), ImageSize: uint64(len(objtest.PTX))},
		[4]uint64{textAt, textAt + 7, textAt + 15, textAt + 20},
	}))
	one = append(one, text+objtest.PTX...)
	return [][]byte{slices.Concat(one, one)}
}

func FuzzArchive(f *testing.F)       { fuzzBehind(f, archiveSeeds(), Archive) }
func FuzzFatBinary(f *testing.F)     { fuzzBehind(f, fatBinarySeeds(), FatBinary) }
func FuzzBundle(f *testing.F)        { fuzzBehind(f, bundleSeeds(), OffloadBundle) }
func FuzzOffloadBinary(f *testing.F) { fuzzBehind(f, offloadSeeds(), OffloadBinary) }

// FuzzDeviceCode is for the readers of kernels: in cubins, AMD's code objects and PTX.
func FuzzDeviceCode(f *testing.F) {
	seeds, w := [][]byte{[]byte(objtest.PTX)}, newWorkshop(f)
	if _, err := exec.LookPath("ptxas"); err == nil {
		w.compileForNVIDIA("sm_90a", "")
		seeds = append(seeds, w.read("sm_90a.cubin"))
	}
	if _, err := exec.LookPath("llc-22"); err == nil {
		w.compileForAMD()
		seeds = append(seeds, w.read("1.o"))
	}
	fuzzBehind(f, seeds, ELF, PTX)
}

func TestEveryTruncationOfAContainer(t *testing.T) {
	for _, data := range slices.Concat(archiveSeeds(), fatBinarySeeds(), bundleSeeds(), offloadSeeds()) {
		if len(leaves(t, data)) == 0 {
			t.Errorf("%q has no members", data)
		}
		for n := range len(data) {
			useAll(t, data[:n])
		}
	}
}

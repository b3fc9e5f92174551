package vulkan

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// checksumSize is that of FNV-128, which finds damage and spares every program package crypto.
const checksumSize = 16

// A cache that outgrows this starts again from nothing.
const maxCacheSize = 32 << 20

// A cacheFile keeps compiled pipelines between runs. Drivers may crash on bad data, so the file is
// a checksum followed by the data, and is ignored unless this very driver wrote it whole.
// It only saves time, so no failure is reported.
type cacheFile struct {
	path    string // "" if there is none
	header  []byte // how the driver's data starts, after the header's size
	version uint32
	loaded  [checksumSize]byte
}

func newCacheFile(p *vk.PhysicalDeviceProperties) cacheFile {
	f := cacheFile{version: p.DriverVersion}
	for _, word := range []uint32{1, p.VendorID, p.DeviceID} {
		f.header = binary.LittleEndian.AppendUint32(f.header, word)
	}
	f.header = append(f.header, p.PipelineCacheUUID[:]...)
	folder := os.Getenv("KILN_CACHE")
	if folder == "" {
		if user, err := os.UserCacheDir(); err == nil {
			folder = filepath.Join(user, "kiln")
		}
	}
	if folder != "" && folder != "off" {
		f.path = filepath.Join(folder, fmt.Sprintf("vulkan-%04x-%04x.cache", p.VendorID, p.DeviceID))
	}
	return f
}

func (f *cacheFile) checksum(data []byte) (sum [checksumSize]byte) {
	h := fnv.New128a()
	h.Write(binary.LittleEndian.AppendUint32(nil, f.version))
	h.Write(data)
	h.Sum(sum[:0])
	return sum
}

func (f *cacheFile) read() []byte {
	if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() || info.Size() > checksumSize+maxCacheSize {
		return nil
	}
	file, err := os.ReadFile(f.path)
	if err != nil || len(file) < checksumSize+4 {
		return nil
	}
	sum, data := [checksumSize]byte(file), file[checksumSize:]
	if sum != f.checksum(data) || !bytes.HasPrefix(data[4:], f.header) {
		return nil
	}
	f.loaded = sum
	return data
}

func (f *cacheFile) write(data []byte) {
	if len(data) > maxCacheSize {
		data = nil
	}
	sum := f.checksum(data)
	if f.path == "" || sum == f.loaded {
		return
	}
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return
	}
	if os.MkdirAll(filepath.Dir(f.path), 0o700) == nil {
		_ = atomicfile.WriteBytes(f.path, slices.Concat(sum[:], data))
	}
}

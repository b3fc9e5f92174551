package vulkan

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

func TestCacheIgnoresDamage(t *testing.T) {
	t.Setenv("KILN_CACHE", filepath.Join(t.TempDir(), "new"))
	properties := vk.PhysicalDeviceProperties{VendorID: 1, DeviceID: 2, DriverVersion: 3}
	f := newCacheFile(&properties)
	data := slices.Concat([]byte{32, 0, 0, 0}, f.header, []byte("pipelines"))
	if f.write(data); !bytes.Equal(f.read(), data) {
		t.Fatal("the cache was not read back")
	}
	newer, otherUUID := properties, properties
	newer.DriverVersion++
	otherUUID.PipelineCacheUUID[5]++
	for _, other := range []cacheFile{newCacheFile(&newer), newCacheFile(&otherUUID)} {
		if other.read() != nil {
			t.Error("another driver read the cache")
		}
	}
	whole := must(os.ReadFile(f.path))(t)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i], slices.Concat(whole, whole[:i+1])} {
			if must(0, os.WriteFile(f.path, damaged, 0o600))(t); f.read() != nil {
				t.Fatalf("%q was read", damaged)
			}
		}
	}
}

func TestDeviceKeepsAndMendsItsCache(t *testing.T) {
	devices(t, true)
	t.Setenv("KILN_CACHE", t.TempDir())
	use := func() (found bool, path string) {
		d := must(Driver.Open(0))(t)
		file := d.(*engine.Device).Backend().(*backend).file
		must(d.Load(stepKernel(t, false)))(t)
		must(0, d.Close())(t)
		return file.loaded != cacheFile{}.loaded, file.path
	}
	var found [4]bool
	for i := range found {
		var path string
		if found[i], path = use(); i == 1 {
			must(0, os.WriteFile(path, bytes.Repeat([]byte{0xff}, 100), 0o600))(t)
		}
	}
	if want := [4]bool{false, true, false, true}; found != want {
		t.Errorf("the four openings found a cache: %v, want %v", found, want)
	}
}

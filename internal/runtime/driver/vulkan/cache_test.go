package vulkan

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

func TestCacheServesOnlyTheDriverThatWroteIt(t *testing.T) {
	t.Setenv("KILN_CACHE", filepath.Join(t.TempDir(), "new"))
	properties := vk.PhysicalDeviceProperties{VendorID: 1, DeviceID: 2, DriverVersion: 3}
	f := newCacheFile(&properties)
	data := []byte("pipelines")
	f.write(data)
	if !bytes.Equal(f.read(), data) {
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
}

func TestDeviceKeepsAndMendsItsCache(t *testing.T) {
	devices(t, true)
	folder := t.TempDir()
	t.Setenv("KILN_CACHE", folder)
	use := func() (found bool) {
		d := must(Driver.Open(0))(t)
		file := d.(*engine.Device).Backend().(*backend).file
		must(d.Load(stepKernel(t, false)))(t)
		must(0, d.Close())(t)
		return file.loaded != nil
	}
	var found [4]bool
	for i := range found {
		found[i] = use()
		if i == 1 {
			entries := must(filepath.Glob(filepath.Join(folder, "*", "*")))(t)
			must(0, os.WriteFile(entries[0], bytes.Repeat([]byte{0xff}, 100), 0o600))(t)
		}
	}
	if want := [4]bool{false, true, false, true}; found != want {
		t.Errorf("the four openings found a cache: %v, want %v", found, want)
	}
}

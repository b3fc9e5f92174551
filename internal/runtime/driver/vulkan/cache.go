package vulkan

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/gokiln/kiln/internal/diskcache"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
)

// A cacheFile keeps the driver's compiled pipelines between runs.
type cacheFile struct {
	key    diskcache.Key // names the very driver, since another may crash on its data
	loaded []byte
}

func newCacheFile(p *vk.PhysicalDeviceProperties) cacheFile {
	return cacheFile{key: sha256.Sum256(fmt.Append(nil, "vulkan", p.VendorID, p.DeviceID, p.DriverVersion, p.PipelineCacheUUID))}
}

func (f *cacheFile) read() []byte {
	f.loaded = diskcache.Get(f.key)
	return f.loaded
}

func (f *cacheFile) write(data []byte) {
	if len(data) > diskcache.MaxEntry {
		data = nil // start again from nothing
	}
	if !bytes.Equal(data, f.loaded) {
		diskcache.Put(f.key, data)
	}
}

package target

import (
	"runtime/debug"
	"sync"

	"github.com/gokiln/kiln/internal/diskcache"
)

const module = "github.com/gokiln/kiln"

// compilerVersion names the very compiler that this program holds, so that no other's code is
// taken from the cache. It is "" if that cannot be told.
//
// A fetched module has a checksum, under which all programs share their code. A checkout can
// change at any time, so then the cache serves only this build of the program.
var compilerVersion = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range info.Deps {
			if m.Path == module && m.Replace == nil && m.Sum != "" {
				return m.Sum + " " + info.GoVersion
			}
		}
	}
	return diskcache.BuildID()
})

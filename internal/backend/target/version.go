package target

import (
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

const module = "github.com/gokiln/kiln"

// compilerVersion names the very compiler that this program holds, so that no other's code is
// taken from the cache. It is "" if that cannot be told.
//
// A fetched module has a checksum, under which all programs share their code. A checkout can
// change at any time, so then the cache serves only this build of the program.
var compilerVersion = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, m := range info.Deps {
		if m.Path == module && m.Replace == nil && m.Sum != "" {
			return m.Sum + " " + info.GoVersion
		}
	}
	// A library's executable is that of whoever loaded it.
	library := slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
	if library {
		return ""
	}
	return buildID()
})

var started = time.Now()

// buildID returns the hash of its inputs that Go's linker writes near the start of an executable.
func buildID() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	if runtime.GOOS == "linux" {
		path = "/proc/self/exe" // which stays this program's when the file is replaced
	} else if info, err := os.Stat(path); err != nil || info.ModTime().After(started) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 32<<10))
	return string(regexp.MustCompile(`Go(?:\x00\x00| build ID: ")[\w-]+(?:/[\w-]+){3}`).Find(start))
}

package diskcache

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

var started = time.Now()

// BuildID names this very build of the program, for keys that must serve no other. It is the hash
// of all inputs that Go's linker writes near the start of an executable, or "" if that cannot be read.
var BuildID = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil || isLibrary() {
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
	start := make([]byte, 32<<10)
	io.ReadFull(file, start) // what is not read matches nothing
	return string(regexp.MustCompile(`Go(?:\x00\x00| build ID: ")[\w-]+(?:/[\w-]+){3}`).Find(start))
})

// isLibrary reports whether the executable may be another program, which has loaded this one.
func isLibrary() bool {
	info, ok := debug.ReadBuildInfo()
	return !ok || slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
}

package diskcache

import (
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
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
	return findBuildID(string(start))
})

// findBuildID looks for four hashes with slashes between them, in an ELF note or as other formats have them.
func findBuildID(start string) string {
	const hashLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	for _, mark := range []string{"Go\x00\x00", `Go build ID: "`} {
		for _, after := range strings.Split(start, mark)[1:] {
			id := strings.TrimSuffix(after, strings.TrimLeft(after, hashLetters+"/"))
			if strings.Count(id, "/") == 3 {
				return id
			}
		}
	}
	return ""
}

// isLibrary reports whether the executable may be another program, which has loaded this one.
func isLibrary() bool {
	info, ok := debug.ReadBuildInfo()
	return !ok || slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
}

package embedded

import (
	"os"
	"path/filepath"
)

// ModuleRoot returns the nearest folder, from dir upwards, that holds a go.mod, or "" if none does.
func ModuleRoot(dir string) string {
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

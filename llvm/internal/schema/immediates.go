package schema

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

//go:embed immediates.txt
var immediateText string

var immediateShapes = sync.OnceValue(func() map[string]string {
	shapes := map[string]string{}
	for line := range strings.Lines(immediateText) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			for _, name := range words[1:] {
				shapes[name] = words[0]
			}
		}
	}
	return shapes
})

var typeSuffix = regexp.MustCompile(`\.(i|f|bf|p|v|nxv)\d[a-z\d]*$`)

// TargetImmediates returns a character for each parameter of a target's intrinsic, which is "!" if
// it must be an immediate. It returns "" for a function of which no such thing is known.
func TargetImmediates(function string) string {
	const mostSuffixes = 8
	name, ok := strings.CutPrefix(function, "llvm.")
	for i := 0; ok && i <= mostSuffixes; i++ {
		if shape := immediateShapes()[name]; shape != "" {
			return shape
		}
		suffix := typeSuffix.FindString(name)
		name, ok = strings.TrimSuffix(name, suffix), suffix != ""
	}
	return ""
}

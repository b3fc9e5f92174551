package air

import (
	"regexp"
	"strconv"
	"strings"
)

// SourceName returns the name in the source, such as "blas::scale", of a symbol that C++ has mangled, or "".
func SourceName(symbol string) string {
	rest, mangled := strings.CutPrefix(symbol, "_Z")
	rest, nested := strings.CutPrefix(rest, "N")
	var path []string
	for mangled && (nested || len(path) == 0) {
		name, after := CutName(strings.TrimPrefix(rest, "L")) // L marks a static
		if name == "" {
			break
		}
		path, rest = append(path, name), after
	}
	return strings.Join(path, "::")
}

// CutName splits off the start of a mangled symbol a name that follows its length, as in "5scale". The name may be "".
func CutName(text string) (name, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	length, err := strconv.Atoi(text[:len(text)-len(rest)])
	if err != nil || length > len(rest) {
		return "", text
	}
	return rest[:length], rest[length:]
}

var overloads = regexp.MustCompile(`(\.(v\d+)?([if]\d+|bf16|p\d+\w*))+$`)

// IntrinsicName returns the name of one of LLVM's intrinsics without its prefix and its types.
func IntrinsicName(symbol string) string {
	return overloads.ReplaceAllString(strings.TrimPrefix(symbol, "llvm."), "")
}

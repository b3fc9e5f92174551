package frontend

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// twoWords splits a comment into its opening, two words, what joins them, and the rest.
var twoWords = regexp.MustCompile(`^(?://+|/\*+)([\s+@]*)(?:go:)?(\w+)(\s*[:;.-]+\s*|\s+)(\w+)(.*)`)

// isNearMiss reports whether a comment that is no directive was surely meant as one. Prose about
// kernels, and a directive that has been commented out, are not.
func isNearMiss(comment string) bool {
	m := twoWords.FindStringSubmatch(comment)
	if m == nil {
		return false
	}
	tight, tool, joint, verb := m[1] == "", strings.ToLower(m[2]), m[3], strings.ToLower(m[4])
	if tight && tool == "kiln" && joint == ":" {
		return true
	}
	alike := tool == "kiln" && oneSlip(verb, "kernel") || verb == "kernel" && oneSlip(tool, "kiln")
	if !alike || !tight && !strings.Contains(joint, ":") {
		return false
	}
	rest, _, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(m[5]), "*/"), "//")
	words := strings.Fields(rest)
	return len(words) == 0 || len(words) == 1 && !strings.HasSuffix(words[0], ".") ||
		strings.Contains(words[0], "=") || slices.Contains([]string{"unchecked", "fastmath"}, words[0])
}

// oneSlip reports whether two words differ by at most one letter, or one swap of neighbours.
func oneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// MentionsKernel reports whether Go source may hold a directive or a near miss. It is much
// quicker than parsing, and errs only towards yes.
func MentionsKernel(text []byte) bool {
	for line := range bytes.Lines(text) {
		for _, opening := range []string{"//", "/*"} {
			if i := bytes.LastIndex(line, []byte(opening)); i >= 0 {
				first := bytes.Index(line, []byte(opening))
				if isNearMiss(string(line[first:])) || i > first && isNearMiss(string(line[i:])) {
					return true
				}
			}
		}
	}
	return bytes.Contains(text, []byte(marker))
}

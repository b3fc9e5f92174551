package stored

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The instances of a generic kernel have most of their lines in common, but too far apart for gzip to see.
// So each one after the first is stored as edits of the first. Edits are lines, which stand for themselves
// unless they are a copy: copyMark, how many lines of the model to skip, a space, and how many to take.

// copyMark starts no line of IR or of places.
const copyMark = "\x00"

// editsOf returns edits that make text from model.
func editsOf(text, model []byte) (edits []byte) {
	const shortest, mostTries = 3, 32 // a shorter copy packs worse than its lines
	lines, theirs := linesOf(text), linesOf(model)
	starts := map[[shortest]string][]int{}
	for at := range len(theirs) - shortest + 1 {
		opening := [shortest]string(theirs[at:])
		starts[opening] = append(starts[opening], at)
	}
	for next := 0; len(lines) > 0; {
		var from, length int
		if len(lines) >= shortest {
			// The best copy is likely to start near the end of the last.
			candidates := starts[[shortest]string(lines)]
			near, _ := slices.BinarySearch(candidates, next)
			candidates = candidates[max(near-mostTries/2, 0):]
			for _, at := range candidates[:min(len(candidates), mostTries)] {
				if n := commonLength(lines, theirs[at:]); n > length || n == length && at == next {
					from, length = at, n
				}
			}
		}
		if length == 0 {
			edits, lines = append(edits, lines[0]...), lines[1:]
			continue
		}
		edits = fmt.Appendf(edits, "%s%d %d\n", copyMark, from-next, length)
		lines, next = lines[length:], from+length
	}
	return edits
}

func linesOf(text []byte) []string { return slices.Collect(strings.Lines(string(text))) }

func commonLength(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// edited returns the text that edits make from model.
func edited(edits, model []byte) (text []byte, err error) {
	theirs, next := linesOf(model), 0
	for line := range bytes.Lines(edits) {
		numbers, isCopy := bytes.CutPrefix(line, []byte(copyMark))
		if !isCopy {
			text = append(text, line...)
			continue
		}
		first, second, _ := strings.Cut(strings.TrimSpace(string(numbers)), " ")
		skip, errSkip := strconv.ParseInt(first, 10, 30)
		length, errLength := strconv.ParseUint(second, 10, 30)
		from := next + int(skip)
		if next = from + int(length); errSkip != nil || errLength != nil || from < 0 || next > len(theirs) {
			return nil, damaged(errors.New("an instance copies lines that the first does not have"))
		}
		for _, copied := range theirs[from:next] {
			text = append(text, copied...)
		}
		if len(text) > maxMember {
			return nil, errHugeMember
		}
	}
	return text, nil
}

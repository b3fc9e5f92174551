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
// So each one after the first is stored as edits of a model, which is the earlier one that is most like it.
// Edits are lines, which stand for themselves unless they are a copy: copyMark, how many lines of the model
// to skip, a space, and how many to take. Unless the model is the first instance, modelMark and its number lead.

// These start no line of IR or of places.
const copyMark, modelMark = "\x00", "\x01"

const (
	shortestCopy = 3  // in lines; a shorter one packs worse than its lines
	deepestEdits = 4  // of models that have models, all of which a launch must unpack
	mostModels   = 16 // that are tried beside the first, so that the time follows the number of instances
)

// A model is a text that later ones can copy from.
type model struct {
	instance, depth int
	lines           []string
	starts          map[[shortestCopy]string][]int // where each run of lines is
}

func newModel(lines []string) *model {
	m := &model{lines: lines, starts: map[[shortestCopy]string][]int{}}
	for at := range len(lines) - shortestCopy + 1 {
		opening := [shortestCopy]string(lines[at:])
		m.starts[opening] = append(m.starts[opening], at)
	}
	return m
}

// An editor turns the texts of a kernel's instances into what is stored for them.
type editor struct {
	models    []*model // the first instance, and the latest
	instances int
}

// add returns the shortest edits that make the next instance's text. The first is stored whole.
func (e *editor) add(text []byte) []byte {
	own, best := newModel(linesOf(text)), text
	own.instance = e.instances
	e.instances++
	for i, m := range e.models {
		edits := m.editsFor(own.lines)
		if m.instance > 0 {
			edits = slices.Concat(fmt.Appendf(nil, "%s%d\n", modelMark, m.instance), edits)
		}
		if i == 0 || len(edits) < len(best) {
			best, own.depth = edits, m.depth+1
		}
	}
	if own.depth < deepestEdits {
		e.models = append(e.models, own)
	}
	if len(e.models) > 1+mostModels {
		e.models = slices.Delete(e.models, 1, 2)
	}
	return best
}

// cutModel returns the instance that a stored text is edits of, or -1 if it names none, and the edits.
func cutModel(text []byte) (instance int, edits []byte) {
	rest, named := bytes.CutPrefix(text, []byte(modelMark))
	if !named {
		return 0, text
	}
	number, edits, _ := bytes.Cut(rest, []byte("\n"))
	instance, err := strconv.Atoi(string(number))
	if err != nil {
		return -1, nil
	}
	return instance, edits
}

// editsFor returns edits that make lines from the model.
func (m *model) editsFor(lines []string) (edits []byte) {
	const mostTries = 32
	for next := 0; len(lines) > 0; {
		var from, length int
		if len(lines) >= shortestCopy {
			// The best copy is likely to start near the end of the last.
			candidates := m.starts[[shortestCopy]string(lines)]
			near, _ := slices.BinarySearch(candidates, next)
			candidates = candidates[max(near-mostTries/2, 0):]
			for _, at := range candidates[:min(len(candidates), mostTries)] {
				if n := commonLength(lines, m.lines[at:]); n > length || n == length && at == next {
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
			return nil, damaged(errors.New("an instance copies lines that its model does not have"))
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

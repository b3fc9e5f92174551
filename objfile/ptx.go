package objfile

import (
	"bytes"
	"strings"
)

// ptxHeadSize is how far into a file its .version and .target are looked for.
const ptxHeadSize = 64 << 10

// A ptxScanner is the unread part of some PTX.
type ptxScanner []byte

// skipPast drops all up to and including end.
func (s *ptxScanner) skipPast(end string) { _, *s, _ = bytes.Cut(*s, []byte(end)) }

// skipComment drops a comment, if one comes next.
func (s *ptxScanner) skipComment() bool {
	switch {
	case bytes.HasPrefix(*s, []byte("//")):
		s.skipPast("\n")
	case bytes.HasPrefix(*s, []byte("/*")):
		*s = (*s)[2:]
		s.skipPast("*/")
	default:
		return false
	}
	return true
}

// word returns the next run of characters that can be a directive, a name or a number. It is empty before any other.
func (s *ptxScanner) word() string {
	for more := true; more; more = s.skipComment() {
		*s = bytes.TrimLeft(*s, " \t\r\n\ufeff")
	}
	n := 0
	for n < len(*s) && n < maxName && isPTXLetter((*s)[n]) {
		n++
	}
	word := string((*s)[:n])
	*s = (*s)[n:]
	return word
}

func isPTXLetter(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c == '%' || c == '.'
}

// skipToEntry drops all before the next directive that begins ".e", outside comments and strings.
func (s *ptxScanner) skipToEntry() bool {
	for len(*s) > 1 {
		text, i := *s, 0
		for i < len(text)-1 && text[i] != '/' && text[i] != '"' && (text[i] != '.' || text[i+1] != 'e') {
			i++
		}
		*s = text[i:]
		switch {
		case text[i] == '.':
			return true
		case text[i] == '"':
			*s = text[i+1:]
			s.skipPast(`"`)
		case !s.skipComment():
			*s = text[i+1:]
		}
	}
	return false
}

// mayBePTX spares most files the longer look of isPTX.
func mayBePTX(head []byte) bool {
	s := ptxScanner(head)
	word := s.word()
	return word == ".version" || len(head) == headSize && len(s) <= 1 && strings.HasPrefix(".version", word)
}

func isPTX(head []byte) bool {
	s := ptxScanner(head)
	return s.word() == ".version"
}

func readPTX(o *Object) {
	s := ptxScanner(o.head(ptxHeadSize))
	s.word() // .version
	s.word() // and its number
	o.CPU = CPU{Name: cudaCPU}
	if s.word() == ".target" {
		o.CPU = TargetCPU("nvptx-" + s.word())
	}
	o.entryPoints = ptxEntryPoints
}

func ptxEntryPoints(r *reader) (entries []EntryPoint) {
	if r.size > MaxUnpackedSize {
		r.fail(0, "the PTX is larger than the limit of 1 GiB")
		return nil
	}
	s := ptxScanner(r.view("the PTX", 0, int(r.size)))
	seen := map[string]bool{} // a kernel may be declared before it is defined
	for s.skipToEntry() {
		switch s.word() {
		case ".extern":
			s.word() // what follows is defined elsewhere
		case ".entry":
			if name := s.word(); name != "" && !seen[name] {
				seen[name] = true
				entries = append(entries, EntryPoint{Name: name})
			}
		}
	}
	return entries
}

// sizeWithoutPadding leaves out the zeros that end PTX in a container.
func (o *Object) sizeWithoutPadding() int64 {
	r := o.reader()
	tail := r.peek(r.size-min(r.size, pageSize), pageSize)
	return o.Size - int64(len(tail)-len(bytes.TrimRight(tail, "\x00")))
}

package inspect

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteTree writes the report as indented lines. Errors of writing are left in w.
func (r *Report) WriteTree(w *bufio.Writer) { writeTree(w, r.root, "") }

func writeTree(w *bufio.Writer, n node, indent string) {
	fmt.Fprintf(w, "%s%v\n", indent, n.entry)
	for _, l := range n.lists {
		inner := ""
		for child := range l.nodes {
			if inner == "" {
				fmt.Fprintf(w, "%s  %s:\n", indent, l.name)
				inner = indent + "    "
			}
			writeTree(w, child, inner)
		}
	}
}

// WriteJSON writes the report as one JSON object. Errors of writing are left in w.
func (r *Report) WriteJSON(w *bufio.Writer) {
	writeJSON(w, r.root, "\n")
	w.WriteByte('\n')
}

// writeJSON adds a node's lists to its entry's fields one item at a time, since they may not fit in memory.
func writeJSON(w *bufio.Writer, n node, newline string) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(n.entry); err != nil {
		panic(err) // entries hold only strings and numbers
	}
	fields := escape(strings.TrimSuffix(encoded.String(), "\n"))
	if n.lists == nil {
		w.WriteString(fields)
		return
	}
	w.WriteString(strings.TrimSuffix(fields, "}"))
	for _, l := range n.lists {
		fmt.Fprintf(w, ",%s  %q:[", newline, strings.ReplaceAll(l.name, " ", "_"))
		separator, inner := "", newline+"    "
		for child := range l.nodes {
			w.WriteString(separator + inner)
			writeJSON(w, child, inner)
			separator = ","
		}
		w.WriteByte(']')
	}
	w.WriteByte('}')
}

func unprintable(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }

// hasUnprintable passes quickly over ASCII, which is nearly all that a listing prints.
func hasUnprintable(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return strings.ContainsFunc(s[i:], unprintable)
		}
	}
	return false
}

// escape replaces whatever a terminal might act on with JSON's escapes.
func escape(s string) string {
	if !hasUnprintable(s) {
		return s
	}
	var out []byte
	for _, r := range s {
		if !unprintable(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// plain returns a name from a file as it is, or in Go's quotes if it is empty or not all printable.
func plain(name string) string {
	if name == "" || name[0] == '"' || hasUnprintable(name) {
		return strconv.Quote(name)
	}
	return name
}

// phrases joins those that are not empty.
func phrases(all ...string) string {
	var line strings.Builder
	for _, phrase := range all {
		if phrase != "" && line.Len() > 0 {
			line.WriteString(", ")
		}
		line.WriteString(phrase)
	}
	return line.String()
}

func when(condition bool, phrase string) string {
	if condition {
		return phrase
	}
	return ""
}

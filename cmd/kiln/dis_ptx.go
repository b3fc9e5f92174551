package main

import (
	"bytes"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/gokiln/kiln/objfile"
)

func init() {
	registerFormat(&format{name: "PTX", match: isPTX, dis: disPTX})
}

func isPTX(data []byte) bool {
	return objfile.Detect(bytes.NewReader(data), int64(len(data))) == objfile.PTX
}

func disPTX(in *input, _ disOptions, add func(printable)) error {
	add(printable{in.name, "ptx", func(w io.Writer) error { return writeAsText(w, bytes.TrimRight(in.data, "\x00")) }})
	return nil
}

// writeAsText escapes the bytes that a terminal might act on. Valid PTX can have them only in comments and strings.
func writeAsText(w io.Writer, data []byte) error {
	isUnsafe := func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r'
	}
	for {
		i := bytes.IndexFunc(data, isUnsafe)
		if i < 0 {
			_, err := w.Write(data)
			return err
		}
		if _, err := fmt.Fprintf(w, `%s\x%02x`, data[:i], data[i]); err != nil {
			return err
		}
		data = data[i+1:]
	}
}

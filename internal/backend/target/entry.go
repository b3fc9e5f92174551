package target

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
)

// An entry of the cache is one line of JSON that describes the program, and then its code and its tables.
type entryHeader struct {
	Program   abi.Program
	CodeBytes int
}

// encode returns nil for a program that JSON cannot hold: one with a message that is not UTF-8.
func encode(p *abi.Program) []byte {
	header := entryHeader{*p, len(p.Code)}
	header.Program.Code, header.Program.Tables = nil, nil
	line, err := json.Marshal(header)
	if err != nil || bytes.Contains(line, []byte(`\ufffd`)) {
		return nil
	}
	return slices.Concat(line, []byte("\n"), p.Code, p.Tables)
}

// decode returns nil if there is no entry.
func decode(entry []byte) *abi.Program {
	line, rest, found := bytes.Cut(entry, []byte("\n"))
	var header entryHeader
	if !found || json.Unmarshal(line, &header) != nil || uint(header.CodeBytes) > uint(len(rest)) {
		return nil
	}
	p := &header.Program
	p.Code, p.Tables = slices.Clip(rest[:header.CodeBytes]), rest[header.CodeBytes:]
	return p
}

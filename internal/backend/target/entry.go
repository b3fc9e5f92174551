package target

import (
	"bytes"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/plain"
)

// An entry of the cache is one line that describes the program, and then its code and its tables.
type entryHeader struct {
	Program   abi.Program
	CodeBytes int
}

func encode(p *abi.Program) []byte {
	header := entryHeader{*p, len(p.Code)}
	header.Program.Code, header.Program.Tables = nil, nil
	return slices.Concat([]byte(plain.Write(header)+"\n"), p.Code, p.Tables)
}

// decode returns nil if there is no entry.
func decode(entry []byte) *abi.Program {
	line, rest, found := bytes.Cut(entry, []byte("\n"))
	var header entryHeader
	if !found || plain.Read(string(line), &header) != nil || uint(header.CodeBytes) > uint(len(rest)) {
		return nil
	}
	p := &header.Program
	p.Code, p.Tables = slices.Clip(rest[:header.CodeBytes]), rest[header.CodeBytes:]
	return p
}

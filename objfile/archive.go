package objfile

import (
	"slices"
	"strconv"
	"strings"
)

const (
	archiveMagic     = "!<arch>\n"
	thinArchiveMagic = "!<thin>\n"
)

// An archiveHeader comes before each member. Its fields are text, padded with spaces.
type archiveHeader struct {
	Name [16]byte
	_    [32]byte // time, owner, group and mode
	Size [10]byte
	End  [2]byte
}

const archiveHeaderSize = 60

// archiveIndices are the members that tell a linker which symbol is where. Like llvm-ar, we leave them out.
var archiveIndices = []string{
	"/", "/SYM64/", "/<ECSYMBOLS>/", "/<XFGHASHMAP>/", "/<HYBRIDMAP>/",
	"__.SYMDEF", "__.SYMDEF SORTED", "__.SYMDEF_64", "__.SYMDEF_64 SORTED",
}

// readArchive reads all forms, which differ in where a long name is. GNU's and Microsoft's have "/123",
// an offset into the member "//". BSD's has "#1/20", the length of a name that comes before the contents.
func (c container) readArchive() {
	at := uint64(len(archiveMagic))
	thin := string(c.bytes("the archive's header", 0, int(at))) == thinArchiveMagic
	if thin {
		c.Type = "thin"
	}
	var longNames table
	for at < c.size && c.err == nil {
		header := record[archiveHeader](c.reader, "a member's header", at)
		size, err := strconv.ParseUint(strings.TrimSpace(string(header.Size[:])), 10, 64)
		if err != nil || string(header.End[:]) != "`\n" {
			c.fail(at, "a member's header is damaged")
			return
		}
		contents := table{at + archiveHeaderSize, size}
		name := strings.TrimRight(string(header.Name[:]), " ")
		inFile := !thin || name == "//" || slices.Contains(archiveIndices, name)
		at = contents.offset
		if inFile {
			at += size + size%2
			if !c.holds("a member", contents.offset, size, 1) {
				return
			}
		}
		if name == "//" {
			longNames = contents
			continue
		}
		name, contents = c.memberName(name, contents, longNames)
		if !slices.Contains(archiveIndices, name) && c.err == nil {
			c.add(&Member{Name: name, InFile: inFile}, contents.offset, contents.size)
		}
	}
	c.reach(0, at)
}

// memberName returns the name that a header's field stands for, and the contents without it.
func (c container) memberName(field string, contents, longNames table) (string, table) {
	if digits, ok := strings.CutPrefix(field, "#1/"); ok && digits != "" {
		length, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || length > contents.size || !c.holds("a member's name", contents.offset, length, 1) {
			c.fail(contents.offset, "a member of %d bytes has a name of the length %q", contents.size, digits)
			return "", contents
		}
		return c.name(table{contents.offset, length}, 0), table{contents.offset + length, contents.size - length}
	}
	if slices.Contains(archiveIndices, field) {
		return field, contents
	}
	if digits, ok := strings.CutPrefix(field, "/"); ok {
		// GNU's thin archives add ":456" for a member of another archive, and may leave a stray "/" in the padding.
		digits, _, _ = strings.Cut(strings.TrimRight(digits, " /"), ":")
		index, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
			c.fail(contents.offset-archiveHeaderSize, "a member has the malformed name %q", field)
		}
		field = c.nameUpTo(longNames, index, "\n\x00")
	}
	return strings.TrimSuffix(field, "/"), contents
}

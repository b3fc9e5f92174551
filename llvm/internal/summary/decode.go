package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// A Context is what a summary in bitcode refers to.
type Context struct {
	In      *bitstream.Reader // through which flaws are reported, and work is counted
	Module  *llvm.Module
	Globals []llvm.GlobalValue // in the order of the file
	Hash    []uint64           // of the module, if the file has one
	Strings string
	Release int // of the LLVM that wrote the file, or 0
}

// A value is a gv entry.
type value struct {
	guid      uint64
	name      string
	slot      int
	summaries []string
}

type decoder struct {
	Context
	ops     []uint64 // what is left of the current record
	version uint64

	entries   []string
	modules   map[uint64]int
	values    map[uint64]*value // by id
	byGUID    map[uint64]*value
	typeSlots map[uint64]int // by GUID

	stackIDs, contextTree []uint64
	pending               map[string][]string // the fields of the next function that come before it
}

// Decode returns the entries of a summary that LLVM 14 to 22 wrote, in the order of llvm-dis.
func Decode(records Records, c Context) []string {
	d := &decoder{Context: c, modules: map[uint64]int{}, values: map[uint64]*value{}, byGUID: map[uint64]*value{},
		typeSlots: map[uint64]int{}, pending: map[string][]string{}}
	d.readModules(records.Paths)
	d.nameGlobals()
	var types []Record
	d.each(records.Summary, func(r Record) {
		switch r.Code {
		case codeVersion:
			d.version = d.next()
		case codeGUID:
			id := d.next()
			d.declare(id, d.wide(d.version >= 11), "")
		case codeTypeID:
			d.typeSlots[guid(d.symbol())] = len(types)
			types = append(types, r)
		}
	})
	if d.version < 7 { // from before LLVM 10, and laid out otherwise
		return nil
	}
	values := slices.SortedFunc(maps.Values(d.byGUID), func(a, b *value) int { return cmp.Compare(a.guid, b.guid) })
	for i, v := range values {
		v.slot = len(d.entries) + i
	}
	for id := range d.typeSlots {
		d.typeSlots[id] += len(d.entries) + len(values)
	}
	d.each(records.Summary, func(r Record) { d.record(r.Code) })
	for _, v := range values {
		key := fmt.Sprint("guid: ", v.guid)
		if v.name != "" {
			key = "name: " + quote(v.name)
		}
		d.entry("gv: " + group(key, list("summaries", v.summaries)))
	}
	d.each(types, func(Record) { d.entry(d.typeID()) })
	d.lastEntries(records.Summary)
	return d.entries
}

func (d *decoder) each(records []Record, read func(Record)) {
	for _, r := range records {
		d.ops = r.Ops
		read(r)
	}
}

func (d *decoder) entry(text string) {
	d.entries = append(d.entries, fmt.Sprintf("^%d = %s", len(d.entries), text))
}

func (d *decoder) lastEntries(records []Record) {
	flags, blocks := "", "blockcount: 0"
	d.each(records, func(r Record) {
		switch r.Code {
		case codeCompatibleVTables:
			name := d.symbol()
			tables := d.untilEnd(func() string { return group(d.number("offset"), d.ref()) })
			d.entry("typeidCompatibleVTable: " + group("name: "+quote(name), list("summary", tables)))
		case codeFlags:
			flags = d.nonzero("flags")
		case codeBlockCount:
			blocks = d.number("blockcount")
		}
	})
	if flags != "" {
		d.entry(flags)
	}
	d.entry(blocks)
}

func (d *decoder) readModules(paths []Record) {
	add := func(id uint64, path string, hash []uint64) {
		d.ops = hash
		if len(hash) != 5 {
			d.ops = make([]uint64, 5)
		}
		d.modules[id] = len(d.entries)
		d.entry("module: " + group("path: "+quote(path), list("hash", d.untilEnd(d.plain))))
	}
	if m := d.Module; m.SourceFilename != "" || len(d.Globals) > 0 {
		add(0, m.Source.Name, d.Hash)
	}
	for i, r := range paths {
		d.ops = r.Ops
		if r.Code != codePath {
			continue
		}
		id, path, hash := d.next(), []byte{}, []uint64{}
		for _, c := range d.ops {
			path = append(path, byte(c))
		}
		if i+1 < len(paths) && paths[i+1].Code == codeHash {
			hash = paths[i+1].Ops
		}
		add(id, string(path), hash)
	}
}

func (d *decoder) nameGlobals() {
	separator := ":"
	if d.Release >= 18 {
		separator = ";"
	}
	// LLVM writes ifuncs last, and may refer to them. It does not count them as it reads, so ids
	// that a file gives again replace theirs.
	globals := slices.DeleteFunc(slices.Clone(d.Globals), isIFunc)
	for _, g := range d.Globals {
		if isIFunc(g) {
			globals = append(globals, g)
		}
	}
	for id, g := range globals {
		name := strings.TrimPrefix(g.Base().Name, "\x01")
		if g.Base().Linkage.IsLocal() {
			name = cmp.Or(d.Module.SourceFilename, "<unknown>") + separator + name
		}
		d.In.Spend(uint64(len(name)) / 64)
		d.declare(uint64(id), guid(name), g.Base().Name)
	}
}

func (d *decoder) declare(id, guid uint64, name string) {
	if d.byGUID[guid] == nil {
		d.byGUID[guid] = &value{guid: guid, name: name}
	}
	d.values[id] = d.byGUID[guid]
}

func (d *decoder) next() uint64 { return d.take(&d.ops, 0) }

// take returns an element of a list, and drops the list up to and including it.
func (d *decoder) take(list *[]uint64, i uint64) uint64 {
	if i >= uint64(len(*list)) {
		d.In.Failf("a record of the summary is too short")
	}
	v := (*list)[i]
	*list = (*list)[i+1:]
	return v
}

// wide reads a number that later versions split in halves.
func (d *decoder) wide(split bool) uint64 {
	v := d.next()
	if split {
		v = v<<32 | d.next()
	}
	return v
}

func (d *decoder) symbol() string {
	offset, size, limit := d.next(), d.next(), uint64(len(d.Strings))
	if offset > limit || size > limit-offset {
		d.In.Failf("a name lies outside the string table")
	}
	d.In.Spend(size / 16)
	return d.Strings[offset : offset+size]
}

func (d *decoder) value() *value {
	id := d.next()
	if d.values[id] == nil {
		d.In.Failf("the summary has no value %d", id)
	}
	return d.values[id]
}

func (d *decoder) ref() string { return "^" + strconv.Itoa(d.value().slot) }

func (d *decoder) plain() string { return strconv.FormatUint(d.next(), 10) }

func (d *decoder) number(label string) string { return label + ": " + d.plain() }

// nonzero reads a field that is left out if it is 0.
func (d *decoder) nonzero(label string) string {
	if n := d.plain(); n != "0" {
		return label + ": " + n
	}
	return ""
}

func (d *decoder) word(words []string, i uint64) string {
	if i >= uint64(len(words)) || words[i] == "" {
		d.In.Failf("the summary has the invalid kind %d", i)
	}
	return words[i]
}

// flags reads a word of flags. Those that are 0 are left out, except for the first few.
func (d *decoder) flags(layout []bitField, always int) (fields []string) {
	packed := d.next()
	for i, f := range layout {
		switch v := packed >> f.shift & (1<<f.width - 1); {
		case v == 0 && i >= always:
		case f.words != nil:
			fields = append(fields, f.name+": "+d.word(f.words, v))
		default:
			fields = append(fields, fmt.Sprint(f.name, ": ", v))
		}
	}
	return fields
}

func (d *decoder) times(n uint64, read func() string) (parts []string) {
	for range n {
		parts = append(parts, read())
	}
	return parts
}

func (d *decoder) untilEnd(read func() string) (parts []string) {
	for len(d.ops) > 0 {
		parts = append(parts, read())
	}
	return parts
}

func quote(s string) string { return string(spell.Quoted(nil, s)) }

// group puts the parts that are not empty in brackets.
func group(parts ...string) string {
	return "(" + strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ") + ")"
}

// list is a field that is left out if it has no parts.
func list(label string, parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return label + ": " + group(parts...)
}

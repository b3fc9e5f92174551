package bitcode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/slab"
	"github.com/gokiln/kiln/llvm/internal/summary"
)

// Read reads the one module in a bitcode file, bare or wrapped, from LLVM 3.5 to 22 or from
// Apple's Metal compilers. The name begins each error. The module may still need verifying, and
// does not refer to data.
func Read(name string, data []byte) (*llvm.Module, error) {
	modules, err := ReadAll(name, data)
	if err != nil {
		return nil, err
	}
	if len(modules) > 1 {
		return nil, fmt.Errorf("%s: the file holds %d modules, not one", name, len(modules))
	}
	return modules[0], nil
}

// ReadAll is [Read] for a file that may hold several modules, as those for split LTO do,
// or several files one after another, as a linked section .llvmbc does.
func ReadAll(name string, data []byte) (modules []*llvm.Module, err error) {
	data, start, err := unwrap(data)
	if len(data) > llvm.MaxInputSize {
		err = errors.New("the bitcode is larger than the limit of 1 GiB")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer func() {
		if r := recover(); r != nil {
			flaw, ok := r.(*bitstream.Error)
			if !ok {
				panic(r)
			}
			modules, err = nil, fmt.Errorf("%s: malformed bitcode near byte %d: %s", name, start+flaw.Offset, flaw.Message)
		}
	}()
	top := bitstream.NewReader(data)
	for _, r := range findModules(top) {
		r.m, r.maxWeight = &llvm.Module{Source: &llvm.Source{Name: name}}, 1<<20+8*uint64(len(data))
		r.module()
		modules = append(modules, r.m)
	}
	return modules, nil
}

// findModules returns a reader for each module, which has the string table that follows it.
func findModules(top *bitstream.Reader) (readers []*reader) {
	var e bitstream.Entry
	release, served := 0, 0
	for top.Left() >= 64 && top.Next(&e) {
		r := &reader{in: e.Block, release: release}
		switch {
		case e.Block == nil:
		case e.Block.ID == blockModule:
			readers = append(readers, r)
		case e.Block.ID == blockIdentification:
			r.records(e.Block, func() {
				if r.Code == identProducer {
					release = 0
					fmt.Sscanf(r.rest(), "LLVM%d", &release) // other producers stay at 0
				} else if r.Code == identEpoch && r.next() != 0 {
					r.fail("the epoch is not 0")
				}
			})
		case e.Block.ID == blockStrings:
			r.records(e.Block, func() {
				for strtab := string(r.Blob); served < len(readers); served++ {
					readers[served].strtab = strtab
				}
			})
		}
		top.SkipToNextFile()
	}
	if len(readers) == 0 {
		top.Failf("there is no module")
	}
	return readers
}

// A reader reads one module. Its Entry is the current record, from which operands are consumed.
type reader struct {
	bitstream.Entry
	in        *bitstream.Reader
	m         *llvm.Module
	release   int // of the LLVM that wrote it, or 0
	strtab    string
	version   uint64
	layout    *llvm.Layout
	maxWeight uint64

	types        []*llvm.Type
	values       []llvm.Value
	measures     map[llvm.Value]measure
	attrGroups   map[uint64]slotAttrs
	attrLists    []llvm.Attrs
	sections     []string
	gcs          []string
	tags, scopes []string
	bodies       []*llvm.Function // definitions whose bodies are still to come
	globalRefs   []globalRef
	addresses    []blockAddress
	summary      summary.Records
	hash         []uint64
	metadataState

	slabs struct {
		values slab.Slab[llvm.Value]
		instrs slab.Slab[llvm.Instr]
		nodes  slab.Slab[llvm.Node]
	}
}

// A globalRef is a constant that a global names before it has been read.
type globalRef struct {
	slot *llvm.Value
	id   uint64
}

func (r *reader) fail(format string, args ...any) { r.in.Failf(format, args...) }

func (r *reader) check(err error) {
	if err != nil {
		r.fail("%v", err)
	}
}

// entries makes each entry of a block the current one in turn.
func (r *reader) entries(block *bitstream.Reader, each func()) {
	outer := r.in
	r.in = block
	for block.Next(&r.Entry) {
		each()
	}
	r.in = outer
}

// records is entries, less the inner blocks.
func (r *reader) records(block *bitstream.Reader, each func()) {
	r.entries(block, func() {
		if r.Block == nil {
			each()
		}
	})
}

func (r *reader) more() bool { return len(r.Ops) > 0 }

func (r *reader) next() uint64 {
	if !r.more() {
		r.fail("a record of code %d in block %d is too short", r.Code, r.in.ID)
	}
	return r.optional()
}

// optional returns the next operand, or 0 if there is none.
func (r *reader) optional() (v uint64) {
	if r.more() {
		v, r.Ops = r.Ops[0], r.Ops[1:]
	}
	return v
}

// upTo returns the next operand, or 0 if there is none, and requires it to be at most limit.
func upTo[T ~uint8 | ~uint16 | ~int](r *reader, limit T) T {
	v := r.optional()
	if v > uint64(limit) {
		r.fail("a record of code %d in block %d has the invalid operand %d", r.Code, r.in.ID, v)
	}
	return T(v)
}

func (r *reader) flag() bool { return r.optional() != 0 }

func (r *reader) take(n uint64) []uint64 {
	if n > uint64(len(r.Ops)) {
		r.Ops = nil
		r.next()
	}
	taken := r.Ops[:n]
	r.Ops = r.Ops[n:]
	return taken
}

func (r *reader) text(n uint64) string {
	var s strings.Builder
	chars := r.take(n)
	s.Grow(len(chars))
	for _, c := range chars {
		s.WriteByte(byte(c))
	}
	return s.String()
}

func (r *reader) rest() string { return r.text(uint64(len(r.Ops))) }

// name returns the rest of the record as the name of a value.
func (r *reader) name() string { return r.checkName(r.rest()) }

func (r *reader) checkName(name string) string {
	if strings.IndexByte(name, 0) >= 0 {
		r.fail("a name has a NUL in it")
	}
	return name
}

// item returns an entry of a table.
func item[T any](r *reader, what string, list []T, i uint64) T {
	if i >= uint64(len(list)) {
		r.fail("there is no %s %d", what, i)
	}
	return list[i]
}

// optionalItem reads a number that counts from 1, where 0 stands for none.
func optionalItem[T any](r *reader, what string, list []T) (v T) {
	if i := r.optional(); i > 0 {
		return item(r, what, list, i-1)
	}
	return v
}

func (r *reader) alignment(code uint64) uint64 {
	if code > 33 {
		r.fail("invalid alignment")
	}
	return 1 << code >> 1
}

func (r *reader) module() {
	r.layout, _ = llvm.ParseLayout("")
	r.measures, r.attrGroups = map[llvm.Value]measure{}, map[uint64]slotAttrs{}
	r.metadataState.init()
	r.entries(r.in, func() {
		if r.Block == nil {
			r.moduleRecord()
		} else {
			r.moduleBlock(r.Block)
		}
	})
	if len(r.bodies) > 0 {
		r.fail("a function's body is missing")
	}
	for _, ref := range r.globalRefs {
		*ref.slot = item(r, "value", r.values, ref.id)
		if !llvm.IsConstant(*ref.slot) {
			r.fail("a global holds something that is not a constant")
		}
	}
	for _, a := range r.addresses {
		a.expr.Args[1] = item(r, "block", a.expr.Args[0].(*llvm.Function).Blocks, a.block)
	}
	r.upgradeDebugInfo()
	r.readSummary()
}

func (r *reader) moduleBlock(block *bitstream.Reader) {
	switch block.ID {
	case blockTypes:
		r.typeTable(block)
	case blockAttrGroups:
		r.records(block, r.attrGroup)
	case blockAttrLists:
		r.records(block, r.attrList)
	case blockConstants:
		r.constants(block)
	case blockMetadata, blockMetadataKinds:
		r.metadataBlock(block, nil)
	case blockBundleTags:
		r.records(block, func() { r.tags = append(r.tags, r.rest()) })
	case blockSyncScopes:
		r.records(block, func() { r.scopes = append(r.scopes, r.rest()) })
	case blockSymbols:
		r.records(block, r.globalName)
	case blockSummaryPaths:
		r.summary.Paths = r.keepRecords(block)
	case blockThinSummary, blockFullSummary:
		r.summary.Summary = r.keepRecords(block)
	case blockFunction:
		f := item(r, "function for body", r.bodies, 0)
		r.bodies = r.bodies[1:]
		r.body(block, f)
	}
}

// globalName reads a name from the symbol table, where modules before version 2 have them.
func (r *reader) globalName() {
	if r.version >= 2 || r.Code != symbolValue && r.Code != symbolFunction {
		return
	}
	g, ok := item(r, "value", r.values, r.next()).(llvm.GlobalValue)
	if r.Code == symbolFunction {
		r.next()
	}
	if ok {
		g.Base().Name = r.name()
	}
}

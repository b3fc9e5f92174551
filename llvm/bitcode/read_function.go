package bitcode

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

// A forward stands for an instruction that is used before its record.
type forward struct {
	id  uint64
	typ *llvm.Type
}

func (f *forward) Type() *llvm.Type { return f.typ }

// A bodyReader reads one function.
type bodyReader struct {
	*reader
	f        *llvm.Function
	current  int           // the block being filled
	instrs   []*llvm.Instr // without debug records
	forwards []*llvm.Value
	args     []llvm.Value
	bundles  []llvm.Bundle
	lastLoc  *llvm.Node
}

func (r *reader) body(block *bitstream.Reader, f *llvm.Function) {
	b := &bodyReader{reader: r, f: f}
	values, metadata := len(r.values), len(r.metadata)
	for _, p := range f.Params {
		r.values = append(r.values, p)
	}
	r.entries(block, func() {
		if r.Block == nil {
			b.record()
		} else {
			b.innerBlock(r.Block)
		}
	})
	if b.current == 0 || b.current < len(f.Blocks) {
		block.Failf("a function ends in the middle of a block")
	}
	for _, slot := range b.forwards {
		ref := (*slot).(*forward)
		*slot = item(r, "value", r.values, ref.id)
		if (*slot).Type() != ref.typ {
			block.Failf("a value of type '%v' is used as '%v'", (*slot).Type(), ref.typ)
		}
	}
	r.values, r.metadata = r.values[:values], r.metadata[:metadata]
}

func (b *bodyReader) innerBlock(block *bitstream.Reader) {
	switch block.ID {
	case blockConstants:
		b.constants(block)
	case blockMetadata:
		b.metadataBlock(block, b)
	case blockSymbols:
		b.records(block, b.localName)
	case blockAttachments:
		b.records(block, func() {
			list := &b.f.Metadata
			if len(b.Ops)%2 == 1 {
				list = &item(b.reader, "instruction", b.instrs, b.next()).Metadata
			}
			b.attachments(list)
		})
	}
}

func (b *bodyReader) localName() {
	switch b.Code {
	case symbolBlock:
		block := b.block()
		block.Name = b.name()
	case symbolValue:
		switch v := item(b.reader, "value", b.values, b.next()).(type) {
		case *llvm.Instr:
			v.Name = b.name()
		case *llvm.Param:
			v.Name = b.name()
		}
	}
}

// track notes a slot that holds a forward reference. Outside a function, b is nil and there is none.
func (b *bodyReader) track(slot *llvm.Value) {
	if _, ok := (*slot).(*forward); ok {
		b.forwards = append(b.forwards, slot)
	}
}

func (b *bodyReader) block() *llvm.Block { return item(b.reader, "block", b.f.Blocks, b.next()) }

func (b *bodyReader) valueByID(id uint64, t *llvm.Type) llvm.Value {
	switch {
	case t == llvm.Metadata:
		return b.asArgument(item(b.reader, "metadata", b.metadata, id))
	case id >= uint64(len(b.values)):
		if !t.IsFirstClass() {
			b.fail("a value cannot have type '%v'", t)
		}
		return &forward{id, t}
	case b.values[id].Type() != t:
		b.fail("a value of type '%v' is used as '%v'", b.values[id].Type(), t)
	}
	return b.values[id]
}

func (b *bodyReader) asArgument(v llvm.Value) llvm.Value {
	if v.Type() == llvm.Metadata {
		return v
	}
	wrapper := &llvm.MDValue{Value: v}
	b.track(&wrapper.Value)
	return wrapper
}

// relativeID reads an operand, which counts back from the next value, in 32 bits.
func (b *bodyReader) relativeID() uint64 { return uint64(uint32(uint64(len(b.values)) - b.next())) }

func (b *bodyReader) value(t *llvm.Type) llvm.Value { return b.valueByID(b.relativeID(), t) }

// typed reads an operand that has its type with it if it is defined later.
func (b *bodyReader) typed() llvm.Value {
	id := b.relativeID()
	if id < uint64(len(b.values)) {
		return b.values[id]
	}
	return b.valueByID(id, b.typ())
}

func (b *bodyReader) push(values ...llvm.Value) { b.args = append(b.args, values...) }

// keep returns the values that have been pushed.
func (b *bodyReader) keep() []llvm.Value {
	list := b.slabs.values.Copy(b.args)
	for i := range list {
		b.track(&list[i])
	}
	b.args = b.args[:0]
	return list
}

func (b *bodyReader) last() *llvm.Instr {
	return item(b.reader, "instruction", b.instrs, uint64(len(b.instrs)-1))
}

func (b *bodyReader) record() {
	switch b.Code {
	case funcBlocks:
		n := b.next()
		if n > b.in.Left()/2 || len(b.f.Blocks) > 0 {
			b.fail("a function cannot have %d more blocks", n)
		}
		for range n {
			b.f.NewBlock("")
		}
	case funcLoc:
		b.lastLoc = b.location()
		b.last().Loc = b.lastLoc
	case funcSameLoc:
		b.last().Loc = b.lastLoc
	case funcBundle:
		b.bundle()
	case funcAddressUsers:
	case funcDbgValue, funcDbgSimple, funcDbgDeclare, funcDbgDeclareVal, funcDbgAssign, funcDbgLabel:
		b.debugRecord()
	default:
		b.instr()
	}
}

func (b *bodyReader) bundle() {
	const metadataFollows = 1 << 31
	tag := item(b.reader, "bundle tag", b.tags, b.next())
	for b.more() {
		if b.Ops[0] == metadataFollows {
			b.next()
			b.push(b.value(llvm.Metadata))
		} else {
			b.push(b.typed())
		}
	}
	b.bundles = append(b.bundles, llvm.Bundle{Tag: tag, Args: b.keep()})
}

var debugOps = map[uint64]llvm.Opcode{funcDbgValue: llvm.OpDbgValue, funcDbgSimple: llvm.OpDbgValue, funcDbgDeclare: llvm.OpDbgDeclare,
	funcDbgDeclareVal: llvm.OpDbgDeclareValue, funcDbgAssign: llvm.OpDbgAssign, funcDbgLabel: llvm.OpDbgLabel}

// debugRecord reads a record that belongs in front of the last instruction.
func (b *bodyReader) debugRecord() {
	metadata := func() llvm.Value { return b.valueByID(b.next(), llvm.Metadata) }
	in := b.slabs.instrs.New()
	in.Op, in.Typ, in.Loc, in.Block = debugOps[b.Code], llvm.Void, b.node(b.next()), b.last().Block
	if in.Op == llvm.OpDbgLabel {
		b.push(metadata())
	} else if variable, expression := metadata(), metadata(); b.Code == funcDbgSimple {
		b.push(b.asArgument(b.typed()), variable, expression)
	} else {
		b.push(metadata(), variable, expression)
	}
	if in.Op == llvm.OpDbgAssign {
		id, expression, address := metadata(), metadata(), metadata()
		b.push(id, address, expression)
	}
	in.Args = b.keep()
	in.Block.Instrs = slices.Insert(in.Block.Instrs, len(in.Block.Instrs)-1, in)
}

func (b *bodyReader) instr() {
	in := b.slabs.instrs.New()
	in.Block = item(b.reader, "block", b.f.Blocks, uint64(b.current))
	b.operandsOf(in)
	in.Args = b.keep()
	var err error
	in.Typ, err = in.ResultType()
	b.check(err)
	if in.Typ != llvm.Void {
		b.values = append(b.values, in)
	}
	if len(b.bundles) > 0 {
		b.fail("operand bundles have no call")
	}
	b.instrs, in.Block.Instrs = append(b.instrs, in), append(in.Block.Instrs, in)
	if in.Op.IsTerminator() {
		b.current++
	}
}

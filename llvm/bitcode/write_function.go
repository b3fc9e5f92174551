package bitcode

import (
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

var one = llvm.ConstInt(llvm.I32, 1)

// lower returns in as LLVM 14 has it.
func (w *writer) lower(in *llvm.Instr) *llvm.Instr {
	if f := w.debugFuncs[in.Op]; f != nil {
		return &llvm.Instr{Op: llvm.OpCall, Typ: llvm.Void, Pos: in.Pos, Args: in.Args, Loc: in.Loc, Call: &llvm.Call{Callee: f, Sig: f.ValueType}}
	}
	return in
}

// metadataParts returns what an operand of metadata type refers to, and whether it is a DIArgList.
func metadataParts(v llvm.Value) (parts []llvm.Value, isList bool) {
	if wrapper, ok := v.(*llvm.MDValue); ok {
		return []llvm.Value{wrapper.Value}, false
	}
	if n, _ := v.(*llvm.Node); n.Is(llvm.DIArgList) {
		return n.Ops, true
	}
	return []llvm.Value{v}, false
}

func (w *writer) enumerateBody(f *llvm.Function) {
	for in := range f.Instrs() {
		w.pos, in = in.Pos, w.lower(in)
		if t, err := in.ResultType(); err != nil {
			w.fail("%v", err)
		} else if t != in.Typ {
			w.fail("the result of %v must have type '%v'", in.Op, t)
		}
		if in.Op == llvm.OpAlloca {
			w.constantID(one)
		}
		for slot := range in.Operands() {
			w.enumerateOperand(*slot)
		}
		if in.Loc != nil {
			if in.Loc.Kind != llvm.DILocation || in.Loc.Child("scope") == nil {
				w.fail("!dbg on an instruction must be a DILocation with a scope")
			}
			w.checkFields(in.Loc, nodeLayouts[llvm.DILocation])
			for _, op := range in.Loc.Ops {
				w.enumerateMetadata(op)
			}
		}
		w.enumerateAttachments(in.Metadata)
	}
}

func (w *writer) enumerateOperand(v llvm.Value) {
	if v.Type() == llvm.Metadata {
		parts, _ := metadataParts(v)
		for _, part := range parts {
			w.enumerateMetadata(part)
		}
	} else if !llvm.IsLocal(v) {
		w.constantID(v)
	}
}

func (w *writer) enumerateMetadata(v llvm.Value) {
	if n, ok := v.(*llvm.Node); ok {
		w.enumerateNode(n)
	} else if !llvm.IsLocal(v) {
		w.metadataID(v)
	}
}

// A bodyWriter writes one function.
type bodyWriter struct {
	*writer
	out      *bitstream.Writer
	f        *llvm.Function
	locals   map[llvm.Value]uint64
	localMDs map[llvm.Value]uint64 // locals that are used as metadata, and DIArgLists
	next     uint64                // the number of the next value, to which operands are relative
	ops      []uint64
}

func (w *writer) writeBody(out *bitstream.Writer, f *llvm.Function) {
	w.at(f)
	b := &bodyWriter{writer: w, out: out, f: f, locals: map[llvm.Value]uint64{}, localMDs: map[llvm.Value]uint64{}}
	first := uint64(len(w.globals) + len(w.constants.keys))
	for v := range f.Locals() {
		if _, isBlock := v.(*llvm.Block); !isBlock {
			b.locals[v] = first + uint64(len(b.locals))
		}
	}
	b.next = first + uint64(len(f.Params))
	out.Enter(blockFunction, 4)
	out.Record(funcBlocks, uint64(len(f.Blocks)))
	b.localMetadata()
	for _, block := range f.Blocks {
		for i, in := range block.Instrs {
			w.pos = in.Pos
			if in.Op.IsTerminator() && i < len(block.Instrs)-1 {
				w.fail("a terminator is in the middle of a block")
			}
			b.instr(w.lower(in))
		}
		if block.Terminator() == nil {
			w.fail("a block has no terminator")
		}
	}
	b.names()
	b.instrAttachments()
	out.End()
}

// records writes a block around what fill adds, unless that is nothing.
func (b *bodyWriter) records(block uint64, fill func(add func(code uint64, ops ...uint64))) {
	open := false
	fill(func(code uint64, ops ...uint64) {
		if !open {
			open = true
			b.out.Enter(block, 3)
		}
		b.out.Record(code, ops...)
	})
	if open {
		b.out.End()
	}
}

func (b *bodyWriter) localMetadata() {
	b.records(blockMetadata, func(add func(uint64, ...uint64)) {
		define := func(v llvm.Value, code uint64, ops ...uint64) {
			if _, done := b.localMDs[v]; !done {
				b.localMDs[v] = b.metadataCount() + uint64(len(b.localMDs))
				add(code, ops...)
			}
		}
		for in := range b.f.Instrs() {
			for _, arg := range in.Args {
				if arg.Type() != llvm.Metadata {
					continue
				}
				parts, isList := metadataParts(arg)
				var ids []uint64
				for _, part := range parts {
					b.pos = in.Pos
					if llvm.IsLocal(part) {
						define(part, mdValue, b.typeID(part.Type()), b.valueID(part))
					}
					ids = append(ids, b.operandMetadataID(part))
				}
				if isList {
					define(arg, mdArgList, ids...)
				}
			}
		}
	})
}

func (b *bodyWriter) operandMetadataID(v llvm.Value) uint64 {
	if wrapper, ok := v.(*llvm.MDValue); ok {
		v = wrapper.Value
	}
	if id, ok := b.localMDs[v]; ok {
		return id
	}
	return b.metadataID(v)
}

func (b *bodyWriter) names() {
	b.records(blockSymbols, func(add func(uint64, ...uint64)) {
		for v, name := range b.f.Locals() {
			if block, isBlock := v.(*llvm.Block); name != "" && isBlock {
				add(symbolBlock, chars([]uint64{b.blockID(b.f, block)}, name)...)
			} else if name != "" {
				add(symbolValue, chars([]uint64{b.locals[v]}, name)...)
			}
		}
	})
}

func (b *bodyWriter) instrAttachments() {
	b.records(blockAttachments, func(add func(uint64, ...uint64)) {
		if len(b.f.Metadata) > 0 {
			add(mdAttachment, b.attachments(nil, b.f.Metadata)...)
		}
		index := uint64(0)
		for in := range b.f.Instrs() {
			if len(in.Metadata) > 0 {
				add(mdAttachment, b.attachments([]uint64{index}, in.Metadata)...)
			}
			index++
		}
	})
}

func (b *bodyWriter) valueID(v llvm.Value) uint64 {
	if id, ok := b.locals[v]; ok {
		return id
	}
	if v.Type() == llvm.Metadata {
		return b.operandMetadataID(v)
	}
	return b.constantID(v)
}

func (b *bodyWriter) put(ops ...uint64) { b.ops = append(b.ops, ops...) }

// value adds an operand whose type the reader can tell.
func (b *bodyWriter) value(v llvm.Value) { b.put(uint64(uint32(b.next - b.valueID(v)))) }

// typed adds operands, each with its type if it is defined later.
func (b *bodyWriter) typed(values ...llvm.Value) {
	for _, v := range values {
		if v.Type() == llvm.Metadata || v.Type() == llvm.Label {
			b.tooNew("an operand of type %v here", v.Type())
		}
		b.value(v)
		if b.valueID(v) >= b.next {
			b.put(b.typeID(v.Type()))
		}
	}
}

func (b *bodyWriter) blocks(values ...llvm.Value) {
	for _, v := range values {
		b.put(b.blockID(b.f, v))
	}
}

func (b *bodyWriter) optionalFlags(in *llvm.Instr) {
	if flags := b.flagsCode(in.Op, in.Flags); flags != 0 {
		b.put(flags)
	}
}

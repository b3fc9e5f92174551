package text

import (
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// metadata writes an operand of a node.
func (p *Printer) metadata(v llvm.Value) {
	switch v := v.(type) {
	case nil:
		p.put("null")
	case llvm.MDString:
		p.quoted("!", string(v))
	case *llvm.Node:
		if id, ok := p.nodeIDs[v]; ok {
			p.int("!", int64(id))
		} else if v == nil {
			p.put("null")
		} else if isNumbered(v) {
			p.put("<badref>")
		} else {
			p.nodeBody(v)
		}
	default:
		p.operand("", v)
	}
}

func (p *Printer) metadataList(open string, ops []llvm.Value, closing string) {
	p.put(open)
	for i, op := range ops {
		p.comma(i)
		p.metadata(op)
	}
	p.put(closing)
}

func (p *Printer) attachments(separator string, list llvm.Attachments) {
	for _, a := range list {
		p.put(separator, "!")
		p.buf = spell.MetadataName(p.buf, a.Kind)
		p.bare(" ", a.Node)
	}
}

func (p *Printer) namedMetadata(_ int, list *llvm.NamedMetadata) {
	p.buf = spell.MetadataName(append(p.buf, '!'), list.Name)
	p.put(" = !{")
	for i, n := range list.Nodes {
		p.comma(i)
		p.metadata(n)
	}
	p.put("}")
}

func (p *Printer) nodeBody(n *llvm.Node) {
	p.putIf(n.Distinct && isNumbered(n), "distinct ")
	switch n.Kind {
	case llvm.MDTuple:
		p.metadataList("!{", n.Ops, "}")
	case llvm.DIArgList:
		p.metadataList("!DIArgList(", n.Ops, ")")
	case llvm.DIExpression:
		p.expression(n.Ints)
	default:
		p.put("!", n.Kind.String(), "(")
		fields, count := schema.Nodes[n.Kind].Fields, 0
		for i := range fields {
			if f := &fields[i]; isPrinted(n, f) {
				p.comma(count)
				p.put(f.Name, ": ")
				p.field(n, f)
				count++
			}
		}
		p.put(")")
	}
}

func (p *Printer) expression(elements []uint64) {
	p.put("!DIExpression(")
	ops, operands, op := schema.Enums["OP"], 0, uint64(0)
	for i, e := range elements {
		p.comma(i)
		operands--
		switch {
		case operands < 0:
			p.enum(ops, e)
			op, operands = e, schema.ExprOperands(e)
		case operands == 0 && ops.Name[op] == "DW_OP_LLVM_convert":
			p.enum(schema.Enums["ATE"], e)
		default:
			p.uint("", e)
		}
	}
	p.put(")")
}

// enum keeps a module with typed pointers, which may be meant for LLVM 14, free of later names.
func (p *Printer) enum(names *schema.Names, v uint64) {
	if name, ok := names.Name[v]; ok && (p.m.OpaquePointers || !names.Late[v]) {
		p.put(name)
	} else {
		p.uint("", v)
	}
}

// isPrinted leaves out defaults, so that the text has no field that the module's release lacks.
func isPrinted(n *llvm.Node, f *schema.Field) bool {
	if v, ok := n.LookupInt(f.Name); ok {
		return f.Shown || f.Optional || v != f.Default
	}
	return f.Shown || n.Ref(f.Name) != nil
}

func (p *Printer) field(n *llvm.Node, f *schema.Field) {
	ref := n.Ref(f.Name)
	switch c, isInt := ref.(*llvm.IntConst); {
	case f.Type == schema.String:
		p.quoted("", n.Str(f.Name))
	case f.Type == schema.Big && isInt:
		p.put(c.Big().String())
	case f.Type == schema.List && n.Child(f.Name) != nil:
		p.metadataList("{", n.Child(f.Name).Ops, "}")
	case f.Type == schema.Ref || ref != nil:
		p.metadata(ref)
	case n.Has(f.Name):
		p.numberField(f, n.Int(f.Name))
	default:
		p.numberField(f, f.Default)
	}
}

func (p *Printer) numberField(f *schema.Field, v uint64) {
	switch f.Type {
	case schema.Bool:
		p.put(strconv.FormatBool(v != 0))
	case schema.Signed:
		p.int("", int64(v))
	case schema.Enum:
		p.enum(f.Names, v)
	case schema.FlagSet:
		words, rest := splitFlags(f.Names, v)
		if rest != 0 || v == 0 {
			words = append(words, strconv.FormatUint(rest, 10))
		}
		p.put(strings.Join(words, " | "))
	default:
		p.uint("", v)
	}
}

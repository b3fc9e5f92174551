package ir

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	versionLine = "kiln ir 1"
	maxIndent   = 32 // deeper blocks move no further right, so that text grows as the kernel does
	maxExcerpt  = 200
)

// String returns the text form, which [Parse] reads back. Values are numbered in order, so the
// text does not depend on IDs. A kernel that does not verify is printed as well as it can be.
func (k *Kernel) String() string {
	p := newPrinter(k)
	p.kernel()
	return p.out.String()
}

type printer struct {
	k        *Kernel
	out      strings.Builder
	values   map[*Value]string
	memories map[*Memory]string
	taken    map[string]bool
	printed  map[*Block]bool
}

func newPrinter(k *Kernel) *printer {
	return &printer{k: k, values: map[*Value]string{}, memories: map[*Memory]string{}, taken: map[string]bool{}, printed: map[*Block]bool{}}
}

//go:noinline
func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.out.WriteString(part)
	}
}

func (p *printer) kernel() {
	k := p.k
	p.write(versionLine, "\n\nkernel ", quoteName(k.Name))
	if k.Rank != 0 {
		p.write(" rank ", strconv.Itoa(k.Rank))
	}
	p.sizes("group", k.Group)
	p.sizes("grid", k.Grid)
	if k.FastMath {
		p.write(" fastmath")
	}
	p.write(" {\n")
	for _, param := range k.Params {
		if param.Mem != nil {
			p.memory(param.Mem, param.Name)
		} else if v := param.Value; v != nil {
			if p.claim("%", param.Name) {
				p.values[v] = "%" + param.Name
			}
			p.write("\tscalar ", p.label(v), ": ", v.Type.String())
			p.name(p.label(v), param.Name)
			p.write("\n")
		}
	}
	for _, m := range k.Arrays {
		if m != nil {
			p.memory(m, m.Name)
		}
	}
	p.block(k.Body, 1)
	p.write("}\n")
}

func (p *printer) sizes(word string, sizes [3]int) {
	if sizes != [3]int{} {
		fmt.Fprintf(&p.out, " %s %d %d %d", word, sizes[0], sizes[1], sizes[2])
	}
}

// claim reports whether name can be a label, and reserves it.
func (p *printer) claim(sigil, name string) bool {
	if !isName(name) || p.taken[sigil+name] {
		return false
	}
	p.taken[sigil+name] = true
	return true
}

// name spells out a name that the label does not give.
func (p *printer) name(label, name string) {
	if name != labelName(label) {
		p.write(" name ", strconv.Quote(name))
	}
}

// labelName returns the name that a label stands for. A number stands for none.
func labelName(label string) string {
	if isName(label[1:]) {
		return label[1:]
	}
	return ""
}

func (p *printer) memory(m *Memory, name string) {
	if p.claim("@", name) {
		p.memories[m] = "@" + name
	}
	p.write("\t", m.Space.String(), " ", p.memoryLabel(m), ": ", m.Elem.String())
	if m.Space != Buffer {
		fmt.Fprintf(&p.out, "[%d]", m.Count)
	}
	if m.Stride != int64(m.Elem.Size()) {
		fmt.Fprintf(&p.out, " stride %d", m.Stride)
	}
	word := " floats "
	for _, f := range m.Floats {
		p.write(word, f.String())
		word = ", "
	}
	if m.Punned {
		p.write(" punned")
	}
	if m.ReadOnly && m.Space == Buffer {
		p.write(" readonly")
	}
	p.name(p.memoryLabel(m), name)
	if len(m.Data) > 0 {
		p.write(` data "`, hex.EncodeToString(m.Data), `"`)
	}
	p.write("\n")
}

func (p *printer) memoryLabel(m *Memory) string {
	if m == nil {
		return "<nil>"
	}
	if p.memories[m] == "" {
		p.memories[m] = "@" + strconv.Itoa(len(p.memories))
	}
	return p.memories[m]
}

func (p *printer) label(v *Value) string {
	switch {
	case v == nil:
		return "<nil>"
	case v.Op == OpConst:
		return constantText(v)
	}
	label, ok := p.values[v]
	if !ok {
		label = "%" + strconv.Itoa(len(p.values))
		p.values[v] = label
	}
	return label
}

func (p *printer) block(b *Block, depth int) {
	if b == nil || p.printed[b] || depth > maxNesting+2 {
		return
	}
	p.printed[b] = true
	indent := strings.Repeat("\t", min(depth, maxIndent))
	for _, v := range b.Values {
		if v == nil {
			continue
		}
		p.write(indent)
		p.instruction(v)
		p.place(v.Pos)
		p.blocks(v, depth, indent)
		p.write("\n")
	}
}

func (p *printer) blocks(v *Value, depth int, indent string) {
	for i, inner := range v.Blocks {
		if i > 0 && onlyYields(inner) {
			continue
		}
		if i > 0 {
			p.write(" else")
		}
		p.write(" {\n")
		p.block(inner, depth+1)
		p.write(indent, "}")
	}
}

func onlyYields(b *Block) bool {
	return b != nil && len(b.Values) == 1 && b.Values[0] != nil && b.Values[0].Op == OpYield && len(b.Values[0].Args) == 0
}

// excerpt returns one instruction for a message, without its blocks.
func (p *printer) excerpt(v *Value) string {
	p.out.Reset()
	p.instruction(v)
	return shorten(p.out.String())
}

func shorten(text string) string {
	if len(text) > maxExcerpt {
		return strings.ToValidUTF8(text[:maxExcerpt], "") + "..."
	}
	return text
}

func (p *printer) instruction(v *Value) {
	p.definitions(v)
	p.write(v.Op.String())
	separator := " "
	operand := func(parts ...string) {
		p.write(separator)
		p.write(parts...)
		separator = ", "
	}
	args := v.Args
	switch {
	case v.Op.has(hasAxis):
		operand(strconv.FormatInt(int64(v.Imm), 10))
	case v.Op.accesses() && len(args) > 0:
		operand(p.memoryLabel(v.Mem), "[", p.label(args[0]), scaling(v), "]")
		args = args[1:]
	case v.Op == OpTarget:
		operand(p.memoryLabel(v.Mem), ", ", strconv.Quote(v.Intrinsic.String()))
	case v.Op.namesMemory():
		operand(p.memoryLabel(v.Mem))
	case v.Op == OpCheck && len(args) > 0:
		operand(p.label(args[0]), ", ", strconv.Quote(v.Text))
		args = args[1:]
	case v.Op == OpPrint:
		operand(strconv.Quote(v.Text))
	}
	for i, arg := range args {
		if v.Op == OpLoop && len(v.Blocks) > 0 && v.Blocks[0] != nil && i < len(v.Blocks[0].Params) {
			operand(p.label(v.Blocks[0].Params[i]), " = ", p.label(arg))
		} else {
			operand(p.label(arg))
		}
	}
	switch {
	case v.Op == OpExtract:
		operand(strconv.FormatInt(int64(v.Imm), 10))
	case v.Op.Atomic() && v.Imm == Relaxed:
		p.write(" relaxed")
	case v.Op.accesses() && v.Imm != 0:
		p.write(" align ", strconv.FormatUint(v.Imm, 10))
	}
	if v.Flags != 0 {
		p.write(" ", v.Flags.String())
	}
}

func (p *printer) definitions(v *Value) {
	results := v.Results
	if v.Type != Void {
		results = []*Value{v}
	}
	for i, r := range results {
		if i > 0 {
			p.write(", ")
		}
		if r != nil {
			p.write(p.label(r), ": ", r.Type.String())
		}
	}
	if len(results) > 0 {
		p.write(" = ")
	}
}

// scaling is empty for an access to a whole element.
func scaling(v *Value) string {
	switch {
	case v.Offset != 0:
		return fmt.Sprintf(" * %d + %d", v.Scale, v.Offset)
	case v.Mem == nil || v.Scale == v.Mem.Stride:
		return ""
	}
	return fmt.Sprintf(" * %d", v.Scale)
}

func (p *printer) place(pos *Pos) {
	word := " at "
	for n := 0; pos != nil && !pos.inText && n < maxNesting; n, pos = n+1, pos.Caller {
		p.write(word, strconv.Quote(pos.File), ":", strconv.Itoa(pos.Line), ":", strconv.Itoa(pos.Col))
		if pos.Func != "" {
			p.write(" in ", strconv.Quote(pos.Func))
		}
		word = " from "
	}
}

func constantText(v *Value) string {
	var text string
	switch t := v.Type; {
	case t == Bool:
		return strconv.FormatBool(v.Imm != 0)
	case t.Scalar() == Bool:
		text = strconv.FormatBool(v.Imm != 0)
	case t.IsSigned():
		n, _ := v.Int()
		text = strconv.FormatInt(n, 10)
	case t.IsFloat():
		x := t.format().Decode(v.Imm)
		text = strconv.FormatFloat(x, 'g', -1, max(t.Bits(), 32))
		if math.IsNaN(x) {
			text = "bits 0x" + strconv.FormatUint(v.Imm, 16)
		}
	default:
		text = strconv.FormatUint(v.Imm, 10)
	}
	return v.Type.String() + "(" + text + ")"
}

func isNameByte(c byte) bool {
	return c == '_' || c == '.' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// isName reports whether s can be written without quotes, and is not a number.
func isName(s string) bool {
	for i := range len(s) {
		if !isNameByte(s[i]) {
			return false
		}
	}
	return s != "" && s[0] > '9'
}

func quoteName(s string) string {
	if isName(s) {
		return s
	}
	return strconv.Quote(s)
}

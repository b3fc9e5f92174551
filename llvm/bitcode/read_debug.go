package bitcode

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// fieldsOf returns the fields of the current record, whose first operand was marks.
// Some kinds had other layouts before LLVM 14, and Apple's compilers still write those.
func (r *reader) fieldsOf(kind llvm.NodeKind, marks uint64) []string {
	fields := ""
	switch n := len(r.Ops); {
	case kind == llvm.DISubprogram && marks&4 == 0:
		owner := "unit"
		if n < 18 {
			owner = ""
		} else if marks&2 == 0 {
			owner = oldLinkField
		}
		fields = "scope name linkageName file line type isLocal isDefinition scopeLine containingType virtuality virtualIndex flags " +
			"isOptimized " + owner + " templateParams declaration retainedNodes thisAdjustment thrownTypes"
	case kind == llvm.DIGlobalVariable && marks>>1 == 0:
		fields = "scope name linkageName file line type isLocal isDefinition " + oldLinkField + " declaration align"
	case kind == llvm.DICompileUnit && r.version < 2:
		withLink := slices.Clone(nodeLayouts[kind].fields)
		withLink[slices.Index(withLink, "-")] = oldLinkField
		return withLink
	case kind == llvm.DILocalVariable && marks&2 == 0 && n > 7:
		fields = "- scope name file line type arg flags"
	case kind == llvm.DIImportedEntity && n < 6:
		fields = "tag scope entity - name" // a line means nothing without a file
	case kind == llvm.DIGlobalVariable && marks>>1 == 1:
		fields = "scope name linkageName file line type isLocal isDefinition - declaration align"
	case kind == llvm.DINamespace && n == 4:
		fields = "scope - name"
	case kind == llvm.DIModule && n < 7:
		fields = "scope name configMacros includePath apinotes"
	case kind == llvm.DITemplateValueParameter && n == 4:
		fields = "tag name type value"
	case kind == llvm.DIStringType && n == 7:
		fields = "tag name stringLength stringLengthExpression size align encoding"
	case kind == llvm.DIObjCProperty && r.release >= 22:
		fields = "name file line setter getter attributes type"
	case kind == llvm.DISubrange && marks>>1 < 2:
		return nil
	default:
		return nodeLayouts[kind].fields
	}
	return strings.Fields(fields)
}

func (r *reader) debugNode(n *llvm.Node) {
	marks := r.next()
	n.Distinct = marks&1 != 0 || n.Kind == llvm.DICompileUnit
	if name := markFields[n.Kind]; name != "" && marks&2 != 0 {
		n.SetInt(name, 1)
	}
	// From LLVM 21, sizes and offsets may be metadata.
	sizesAreMetadata := marks&2 != 0
	if n.Kind == llvm.DICompositeType {
		sizesAreMetadata = marks&4 != 0
	}
	whole, kind := r.Ops, &schema.Nodes[n.Kind]
	for _, name := range r.fieldsOf(n.Kind, marks) {
		if !r.more() {
			break
		}
		switch v := r.next(); name {
		case "-":
		case oldLinkField:
			r.old.links = append(r.old.links, oldLink{n, r.operand(v)})
		default:
			r.field(n, &kind.Fields[kind.Index(name)], v, sizesAreMetadata)
		}
	}
	r.completeNode(n, marks, whole)
}

func (r *reader) field(n *llvm.Node, f *schema.Field, v uint64, sizesAreMetadata bool) {
	switch {
	case n.Kind == llvm.DILocation && f.Name == "scope":
		n.SetRef(f.Name, r.operand(v+1))
	case f.Type == schema.Ref, f.Type == schema.String, f.OrRef && (f.Type == schema.Signed || sizesAreMetadata):
		op := r.operand(v)
		_, isString := op.(llvm.MDString)
		switch c, isInt := op.(*llvm.IntConst); {
		case op == nil, f.OrRef && f.Type == schema.Unsigned && llvm.IsZero(op):
		case f.Type == schema.String && !isString:
			r.fail("the %s of a %v is not a string", f.Name, n.Kind)
		case f.OrRef && isInt && c.Typ == llvm.I64:
			n.SetInt(f.Name, uint64(c.V))
		default:
			n.SetRef(f.Name, op)
		}
	case f.Name == "dwarfAddressSpace" && v > 0:
		n.SetInt(f.Name, (v-1)&f.Max)
	case f.Name == "enumKind", f.Name == "coroSuspendIdx":
		if v < math.MaxUint32 {
			n.SetInt(f.Name, v)
		}
	case f.Name == "language" && v>>63 != 0:
		n.SetInt("sourceLanguageName", v&f.Max)
	case f.Type == schema.Signed:
		n.SetInt(f.Name, uint64(int32(v)))
	case v != 0 || f.Default != 0 || f.Name == "language":
		n.SetInt(f.Name, v&(1<<bits.Len64(f.Max)-1))
	}
}

// completeNode reads what does not fit the pattern of one operand for each field.
func (r *reader) completeNode(n *llvm.Node, marks uint64, whole []uint64) {
	switch n.Kind {
	case llvm.GenericDINode:
		if r.more() {
			n.SetRef("operands", llvm.Tuple(r.operands()...))
		}
	case llvm.DISubrange:
		if version := marks >> 1; version < 2 {
			if count := r.next(); version == 0 {
				n.SetInt("count", count)
			} else {
				r.field(n, &schema.Nodes[n.Kind].Fields[0], count, false)
			}
			n.SetInt("lowerBound", uint64(decodeOldSigned(r.next())))
		}
	case llvm.DIEnumerator:
		first := item(r, "operand", whole, 0)
		value := llvm.ConstInt(llvm.I64, decodeOldSigned(first))
		if marks&4 != 0 {
			value = r.wideInt(r.intType(first), r.Ops)
		}
		n.SetRef("value", bigField(value, marks&2 != 0))
	case llvm.DIFixedPointType:
		for _, name := range []string{"numerator", "denominator"} {
			shape := r.next()
			value := r.wideInt(r.intType(shape&math.MaxUint32), r.take(shape>>32))
			if schema.Enums["FixedPoint"].Name[n.Int("kind")] == "Rational" {
				n.SetRef(name, bigField(value, false))
			}
		}
	case llvm.DIDerivedType:
		if auth := r.optional(); auth != 0 {
			n.SetInt("ptrAuthKey", auth&15).SetInt("ptrAuthIsAddressDiscriminated", auth>>4&1).SetInt("ptrAuthExtraDiscriminator", auth>>5&0xffff)
			n.SetInt("ptrAuthIsaPointer", auth>>21&1).SetInt("ptrAuthAuthenticatesNullValues", auth>>22&1)
		}
	case llvm.DIFile:
		if !n.Has("checksumkind") || !n.Has("checksum") {
			n.Unset("checksumkind")
			n.Unset("checksum")
		}
	case llvm.DISubprogram:
		completeSubprogram(n, marks&4 != 0)
	}
}

func completeSubprogram(n *llvm.Node, hasFlags bool) {
	const oldMain, main, virtual = 1 << 21, 0x100, 3
	flags := n.Int("spFlags")
	if !hasFlags {
		flags = n.Int("virtuality") | n.Int("isLocal")*schema.SPLocal | n.Int("isDefinition")*schema.SPDefinition | n.Int("isOptimized")*schema.SPOptimized
		for _, field := range []string{"virtuality", "isLocal", "isDefinition", "isOptimized"} {
			n.Unset(field)
		}
	}
	if n.Int("flags")&oldMain != 0 {
		n.SetInt("flags", n.Int("flags")&^oldMain)
		flags |= main
	}
	n.SetInt("spFlags", flags)
	if flags&virtual != 0 {
		n.SetInt("virtualIndex", n.Int("virtualIndex"))
	}
	n.Distinct = n.Distinct || flags&schema.SPDefinition != 0
}

func (r *reader) intType(width uint64) *llvm.Type {
	t := llvm.Int(int(min(width, llvm.MaxIntBits+1)))
	r.check(t.Check())
	return t
}

// bigField returns the number as the text parser keeps it: signed, in a type that is wide enough.
func bigField(c *llvm.IntConst, unsigned bool) *llvm.IntConst {
	v := c.Big()
	if unsigned && v.Sign() < 0 {
		v = new(big.Int).Add(v, new(big.Int).Lsh(big.NewInt(1), uint(c.Typ.Bits)))
	}
	return llvm.ConstBigInt(llvm.Int(max(64, v.BitLen()+1)), v)
}

// decodeOldSigned undoes the encoding that older debug records have, with the other bits inverted.
func decodeOldSigned(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

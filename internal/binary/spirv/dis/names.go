package dis

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

// maxName cuts long names short, since they are repeated at each use and within the names of types.
const maxName = 120

type namer struct {
	names   map[uint32]string // with their "%"
	uses    map[string]int
	numbers map[uint32]numberType
}

// readableNames names ids after OpName, or else after the built-in, type or constant that they are.
func readableNames(module []byte) map[uint32]string {
	s, err := scan.New(bytes.NewReader(module))
	if err != nil {
		return nil
	}
	n := &namer{map[uint32]string{}, map[string]int{}, map[uint32]numberType{}}
	for in := range s.Instructions() {
		n.suggest(n.describe(in))
	}
	return n.names
}

func (n *namer) suggest(id uint32, name string) {
	if name == "" || n.names[id] != "" {
		return
	}
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name[:min(len(name), maxName)])
	if name[0] <= '9' {
		name = "_" + name // or it might be taken for an id that has no name
	}
	unique := name
	for n.uses[unique] > 0 {
		unique = name + "_" + strconv.Itoa(n.uses[name]-1)
		n.uses[name]++
	}
	n.uses[unique], n.names[id] = 1, "%"+unique
}

func (n *namer) of(id uint32) string {
	if name, ok := n.names[id]; ok {
		return name[1:]
	}
	return strconv.FormatUint(uint64(id), 10)
}

var literalInName = strings.NewReplacer("-", "n", "+", "")

// describe returns an id that the instruction has a name for, and that name.
func (n *namer) describe(in scan.Instruction) (uint32, string) {
	switch in.Op {
	case spec.OpName:
		return in.Word(0), in.Text(1)
	case spec.OpDecorate:
		if spec.Decoration(in.Word(1)) == spec.DecorationBuiltIn {
			return in.Word(0), "gl_" + spec.BuiltIn(in.Word(2)).String()
		}
	case spec.OpConstantTrue:
		return in.Word(1), "true"
	case spec.OpConstantFalse:
		return in.Word(1), "false"
	case spec.OpConstant:
		if text, length := n.numbers[in.Word(0)].format(in.Operands[min(2, len(in.Operands)):]); length > 0 {
			return in.Word(1), n.of(in.Word(0)) + "_" + literalInName.Replace(text)
		}
	}
	return in.Word(0), n.typeName(in)
}

func (n *namer) typeName(in scan.Instruction) string {
	if t, ok := numberTypeOf(in); ok {
		n.numbers[in.Word(0)] = t
		return t.name()
	}
	switch in.Op {
	case spec.OpTypeVoid:
		return "void"
	case spec.OpTypeBool:
		return "bool"
	case spec.OpTypeVector:
		return fmt.Sprintf("v%d%s", in.Word(2), n.of(in.Word(1)))
	case spec.OpTypeMatrix:
		return fmt.Sprintf("mat%d%s", in.Word(2), n.of(in.Word(1)))
	case spec.OpTypeArray:
		return fmt.Sprintf("_arr_%s_%s", n.of(in.Word(1)), n.of(in.Word(2)))
	case spec.OpTypeRuntimeArray:
		return "_runtimearr_" + n.of(in.Word(1))
	case spec.OpTypePointer:
		return fmt.Sprintf("_ptr_%v_%s", spec.StorageClass(in.Word(1)), n.of(in.Word(2)))
	case spec.OpTypeUntypedPointerKHR:
		return fmt.Sprintf("_ptr_%v", spec.StorageClass(in.Word(1)))
	case spec.OpTypeStruct:
		return fmt.Sprintf("_struct_%d", in.Word(0))
	}
	return ""
}

var (
	intNames   = map[uint32]string{8: "char", 16: "short", 32: "int", 64: "long"}
	floatNames = map[[2]uint32]string{{8, 4}: "fp8e4m3", {8, 5}: "fp8e5m2", {16, 8}: "bfloat16", {16, 5}: "half", {32, 8}: "float", {64, 11}: "double"}
)

func (t numberType) name() string {
	switch name := intNames[t.width]; {
	case t.float:
		return floatNames[[2]uint32{t.width, t.exponentBits}]
	case t.signed || name == "":
		return name
	default:
		return "u" + name
	}
}

package dis

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/test/judge"
)

// A builder makes modules word by word.
type builder struct {
	words  []uint32
	lastID uint32
}

func (b *builder) op(op spec.Op, operands ...uint32) {
	b.words = append(append(b.words, uint32(len(operands)+1)<<16|uint32(op)), operands...)
}

func (b *builder) id() uint32 { b.lastID++; return b.lastID }

// define adds an instruction whose first operand is its result.
func (b *builder) define(op spec.Op, operands ...uint32) uint32 {
	b.op(op, append([]uint32{b.id()}, operands...)...)
	return b.lastID
}

func (b *builder) bytes(order binary.ByteOrder) []byte {
	data, _ := binary.Append(nil, order, append([]uint32{spec.Magic, 0x10600, 0, b.lastID + 1, 0}, b.words...))
	return data
}

func str(text string) []uint32 {
	words := make([]uint32, len(text)/4+1)
	binary.Decode([]byte(text+"\x00\x00\x00\x00"), binary.LittleEndian, words)
	return words
}

func listing(t testing.TB, module []byte, rawID bool) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, module, rawID); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func assemble(t *testing.T, text string, flags ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	as := exec.Command(judge.Tool(t, "spirv-as"), append(flags, "-o", "-", "-")...)
	as.Stdin, as.Stderr = strings.NewReader(text), &stderr
	module, err := as.Output()
	if err != nil {
		var line int
		fmt.Sscanf(stderr.String(), "error: %d:", &line)
		t.Fatalf("%v: %s%s", err, &stderr, strings.Split(text, "\n")[max(line-1, 0)])
	}
	return module
}

// roundTrip compares all but the generator and the bound, which the assembler chooses.
func roundTrip(t *testing.T, module []byte) (text string) {
	t.Helper()
	text = listing(t, module, true)
	back := assemble(t, text, "--preserve-numeric-ids")
	if !bytes.Equal(back[:8], module[:8]) || !bytes.Equal(back[20:], module[20:]) {
		got := strings.Split(listing(t, back, true), "\n")
		for i, want := range strings.Split(text, "\n") {
			if i > 4 && got[i] != want {
				t.Fatalf("%s\nassembles to\n%s", want, got[i])
			}
		}
		t.Fatal("the words differ")
	}
	return text
}

func wantAllDecoded(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(line, "OpUnknown") && !slices.ContainsFunc(disputed, func(op spec.Op) bool { return strings.Contains(line, op.String()) }) {
			t.Errorf("not decoded: %s", line)
		}
	}
}

func corpus() (modules map[string][]byte) {
	modules = map[string][]byte{}
	paths, _ := filepath.Glob(filepath.Join(judge.CorpusRoot(), "spirv", "fixtures", "*.spv"))
	for _, path := range paths {
		modules[filepath.Base(path)], _ = os.ReadFile(path)
	}
	return modules
}

func TestCorpus(t *testing.T) {
	judge.Corpus(t, "spirv", "fixtures")
	for name, module := range corpus() {
		t.Run(name, func(t *testing.T) {
			raw := roundTrip(t, module)
			wantAllDecoded(t, raw)
			// Without the flag, the assembler numbers ids in the order that it meets them, whatever their names.
			if !bytes.Equal(assemble(t, listing(t, module, false)), assemble(t, raw)) {
				t.Error("the readable listing is of another module")
			}
			swapped := bytes.Clone(module)
			for word := range slices.Chunk(swapped, 4) {
				slices.Reverse(word)
			}
			if listing(t, swapped, true) != raw {
				t.Error("the big-endian listing differs")
			}
		})
	}
}

// fill makes up operands. Of each enumerated kind it takes the choice-th enumerant, and notes in more if there are others.
func (b *builder) fill(forms []spec.Operand, choice int, more *bool) (words []uint32) {
	for _, form := range forms {
		switch kind := form.Kind; {
		case kind == spec.KindIdResult:
			words = append(words, b.id())
		case kind == spec.KindLiteralString:
			words = append(words, str("text")...)
		case kind == spec.KindLiteralSpecConstantOpInteger:
			words = append(words, uint32(spec.OpCompositeExtract), 2, 7, 8)
		case kind.Category() == spec.Composite:
			words = append(words, b.fill(kind.Parts(), choice, more)...)
		case kind.Category() == spec.ID:
			words = append(words, map[bool]uint32{true: 1, false: 2}[kind == spec.KindIdResultType])
		case kind.Category() == spec.Literal:
			words = append(words, 32)
		default:
			all := kind.Enumerants()
			e := all[choice%len(all)]
			*more = *more || choice+1 < len(all)
			words = append(append(words, e.Value), b.fill(e.Parameters, 0, new(bool))...)
		}
	}
	return words
}

func TestWholeGrammar(t *testing.T) {
	b := new(builder)
	b.op(spec.OpConstant, b.define(spec.OpTypeInt, 32, 0), b.id(), 5)
	each := func(op spec.Op, forms []spec.Operand, prefix func() []uint32) {
		for choice, more := 0, true; more; choice++ {
			more = false
			b.op(op, append(prefix(), b.fill(forms, choice, &more)...)...)
		}
	}
	apart := []spec.Op{spec.OpExtInstImport, spec.OpExtInst, spec.OpExtInstWithForwardRefsKHR, spec.OpTypeFloat}
	for op := range spec.Op(math.MaxUint16) {
		if form := op.Form(); form != nil && !slices.Contains(apart, op) {
			each(op, form.Operands, func() []uint32 { return nil })
		}
	}
	for _, name := range []string{"GLSL.std.450", "OpenCL.std", "DebugInfo", "OpenCL.DebugInfo.100", "NonSemantic.Shader.DebugInfo.100",
		"NonSemantic.Shader.DebugInfo.101", "NonSemantic.ClspvReflection.6", "NonSemantic.VkspReflection.4", "NonSemantic.DebugBreak",
		"NonSemantic.DebugPrintf", "SPV_AMD_gcn_shader", "SPV_AMD_shader_ballot", "SPV_AMD_shader_explicit_vertex_parameter",
		"SPV_AMD_shader_trinary_minmax", "TOSA.001000.1", "Arm.MotionEngine.100"} {
		set := b.define(spec.OpExtInstImport, str(name)...)
		for _, form := range spec.Extended(name) {
			each(spec.OpExtInst, form.Operands, func() []uint32 { return []uint32{1, b.id(), set, form.Number} })
		}
	}
	wantAllDecoded(t, roundTrip(t, b.bytes(binary.LittleEndian)))
}

func TestNumbers(t *testing.T) {
	b := new(builder)
	random := rand.New(rand.NewPCG(1, 2))
	for _, float := range [][]uint32{{8, uint32(spec.FPEncodingFloat8E4M3EXT)}, {8, uint32(spec.FPEncodingFloat8E5M2EXT)}, {16}, {16, uint32(spec.FPEncodingBFloat16KHR)}} {
		typ := b.define(spec.OpTypeFloat, float...)
		for bits := range uint32(1) << float[0] {
			b.op(spec.OpConstant, typ, b.id(), bits)
		}
	}
	single, double := b.define(spec.OpTypeFloat, 32), b.define(spec.OpTypeFloat, 64)
	for field := range uint32(1 << 12) {
		for _, fraction := range []uint32{0, 1, random.Uint32(), math.MaxUint32} {
			b.op(spec.OpConstant, single, b.id(), field<<20|fraction&(1<<20-1))
			b.op(spec.OpConstant, double, b.id(), fraction, field<<20|fraction>>12)
		}
	}
	for _, width := range []uint32{8, 16, 32, 48, 64} {
		for signed := range uint32(2) {
			typ := b.define(spec.OpTypeInt, width, signed)
			for _, n := range []uint64{0, 1, 1 << (width - 1), 1<<(width-1) - 1, 1<<width - 1} {
				if signed == 1 {
					n = uint64(int64(n<<(64-width)) >> (64 - width))
				}
				literal := []uint32{uint32(n), uint32(n >> 32)}[:(width+31)/32]
				b.op(spec.OpSpecConstant, append([]uint32{typ, b.id()}, literal...)...)
				b.op(spec.OpSwitch, slices.Concat([]uint32{b.lastID, 1}, literal, []uint32{2}, literal, []uint32{3})...)
			}
		}
	}
	wantAllDecoded(t, roundTrip(t, b.bytes(binary.LittleEndian)))
}

// oddModule has much that the grammar does not cover, or that the assembler cannot spell.
func oddModule() *builder {
	b := new(builder)
	b.op(spec.OpCapability, 99999)
	unknown, private := b.define(spec.OpExtInstImport, str("Acme.std")...), b.define(spec.OpExtInstImport, str("NonSemantic.Acme")...)
	b.define(spec.OpString, str("a \"b\" \\ é\r\n\t; c")...)
	b.define(spec.OpString, str("\x1b[2J\n\xff\u202e\r")...)
	b.define(spec.OpString, 'a'|'b'<<16)
	b.define(spec.OpString, 0x61616161)
	b.op(spec.OpDecorate, 1, 77777, 5)
	short := b.define(spec.OpTypeInt, 16, 1)
	b.op(spec.OpTypeStruct, b.id(), short)
	b.op(65000, 1, 2)
	b.op(65001)
	b.op(spec.OpConstant, short, b.id(), 0xffff)
	b.op(spec.OpConstant, b.define(spec.OpTypeInt, 128, 0), b.id(), 1, 2, 3, 4)
	b.op(spec.OpExtInst, short, b.id(), unknown, 3, 4)
	b.op(spec.OpExtInst, short, b.id(), private, 3, 4)
	b.op(spec.OpLoad, short, b.id(), 1, 1<<30)
	b.op(spec.OpLoad, short)
	b.op(spec.OpReturn, 7)
	b.op(spec.OpLabel, short)
	b.op(spec.OpBranch, 0)
	b.op(spec.OpSwitch, 999, 1, 2, 3)
	b.op(spec.OpFunctionEnd)
	return b
}

func TestOddModule(t *testing.T) {
	module := oddModule().bytes(binary.LittleEndian)
	roundTrip(t, module)
	text := listing(t, module, false)
	for _, want := range []string{"OpCapability !99999", `"\x1b[2J` + "\n" + `\xff\u202e\r"`, "OpDecorate %1 !77777 !5",
		"OpUnknown(65000, 3) 1 2", "OpExtInst %short %2 3 %4", "OpReturn !7", "OpFunctionEnd"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestReadableNames(t *testing.T) {
	b := new(builder)
	for _, name := range []string{"x", "x_0", "x", "x", "7", "a.b", ""} {
		b.define(spec.OpName, str(name)...)
	}
	float := b.define(spec.OpTypeFloat, 32)
	b.define(spec.OpTypePointer, uint32(spec.StorageClassInput), b.define(spec.OpTypeVector, float, 4))
	b.op(spec.OpConstant, float, b.id(), math.Float32bits(-1.5))
	b.op(spec.OpDecorate, b.id(), uint32(spec.DecorationBuiltIn), uint32(spec.BuiltInPosition))
	names := readableNames(b.bytes(binary.BigEndian))
	var got []string
	for id := range b.lastID {
		got = append(got, names[id+1])
	}
	if got, want := strings.Join(got, " "), "%x %x_0 %x_1 %x_2 %_7 %a_b  %float %v4float %_ptr_Input_v4float %float_n1_5 %gl_Position"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTruncated(t *testing.T) {
	b := new(builder)
	b.op(spec.OpCapability, 1)
	b.op(spec.OpMemoryModel, 0, 1)
	module := b.bytes(binary.LittleEndian)
	for n := 29; n < len(module); n++ {
		var out strings.Builder
		err := Write(&out, module[:n], false)
		want := fmt.Sprintf("offset 28: an instruction is cut short: the module ends at %d", n)
		if !strings.HasSuffix(out.String(), "OpCapability Shader\n") || err == nil || err.Error() != want {
			t.Errorf("%d bytes give %v after\n%s", n, err, &out)
		}
	}
	if err := Write(io.Discard, append(module, 0, 0, 0, 0), false); err == nil || err.Error() != "offset 40: OpNop has a word count of zero" {
		t.Errorf("got %v", err)
	}
}

func FuzzWrite(f *testing.F) {
	f.Add(oddModule().bytes(binary.BigEndian))
	for _, module := range corpus() {
		f.Add(module)
	}
	f.Fuzz(func(t *testing.T, module []byte) {
		_, summaryErr := scan.Summarise(bytes.NewReader(module))
		for _, rawID := range []bool{false, true} {
			var out bytes.Buffer
			err := Write(&out, module, rawID)
			if err != nil && !strings.HasPrefix(err.Error(), "offset ") || (err == nil) != (summaryErr == nil) {
				t.Fatalf("the listing fails with %v, and the summary with %v", err, summaryErr)
			}
			unsafe := func(r rune) bool { return !unicode.IsGraphic(r) && !strings.ContainsRune("\t\r\n", r) }
			if out.Len() > 200*len(module) || !utf8.Valid(out.Bytes()) || bytes.ContainsFunc(out.Bytes(), unsafe) {
				t.Fatalf("the listing is too long or is not plain text: %q", &out)
			}
		}
	})
}

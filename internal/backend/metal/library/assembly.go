package library

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// CUDA's own headers and libdevice hold inline PTX, so the kind without branches is translated.
// So is empty assembly for any processor, which programs use to hide a value from the optimiser.

// An assembly is one piece of inline assembly as it is being translated.
type assembly struct {
	call
	registers map[string]value // by name, such as "$1"; a number is held as an integer
	carry     value
}

var comments = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`)

// From sm_80 on, cooperative groups ask for the address of some shared memory that the driver keeps for them.
var findsReservedMemory = regexp.MustCompile(`(?s)%reserved_smem_offset_1;.*cvta\.shared\.u64 \$0, \w+;\s*\}$`)

const reservedBytes = 288

// Assembly writes what a call of inline assembly does, and returns its result. The error can follow "and".
func (l *Library) Assembly(b expr.Builder, asm *llvm.InlineAsm, args []llvm.Value) (result llvm.Value, err error) {
	err = try(func() {
		a := &assembly{call: call{Builder: b, library: l}, registers: map[string]value{}}
		if findsReservedMemory.MatchString(asm.Asm) && asm.Sig.Elem == llvm.I64 {
			result = a.threadgroupWords("reserved", reservedBytes/8).Cast(llvm.OpPtrToInt, llvm.I64).IR
			return
		}
		outputs := a.bind(asm.Constraints, b.All(args))
		for statement := range strings.SplitSeq(comments.ReplaceAllString(asm.Asm, ""), ";") {
			a.run(strings.TrimSpace(strings.TrimLeft(statement, "{} \t\r\n")))
		}
		switch t := asm.Sig.Elem; {
		case t.Kind == llvm.StructKind:
			members := make([]value, outputs)
			for i := range members {
				members[i] = a.output(i, t.Fields[i])
			}
			result = b.Make(t, members...).IR
		case t != llvm.Void:
			result = a.output(0, t).IR
		}
	})
	if err != nil {
		err = fmt.Errorf("this cannot be translated: %q", asm.Asm[:min(len(asm.Asm), 200)])
	}
	return result, err
}

// bind names the inputs, and counts the outputs. An input may be tied to an output by its number.
func (a *assembly) bind(constraints string, inputs []value) (outputs int) {
	for i, constraint := range strings.Split(constraints, ",") {
		switch {
		case constraint == "", strings.HasPrefix(constraint, "~"):
		case strings.HasPrefix(constraint, "=") && !strings.Contains(constraint, "*"):
			outputs++
		default:
			input := inputs[0]
			if input.IsFloat() {
				input = input.Bits()
			}
			a.registers[fmt.Sprint("$", i)], a.registers["$"+constraint], inputs = input, input, inputs[1:]
		}
	}
	return outputs
}

func (a *assembly) output(i int, t *llvm.Type) value {
	v := a.registers[fmt.Sprint("$", i)]
	if v.Type().IsInt() && t.IsInt() {
		return v.To(t)
	}
	return v.As(t)
}

// A ptxInstruction is such as "add.rn.f32 $0, $1, 0f3F800000".
type ptxInstruction struct {
	*assembly
	opcode    string
	modifiers []string
	types     []ptxType
	operands  []string
}

type ptxType struct {
	*llvm.Type
	unsigned bool
}

var ptxTypes = func() map[string]ptxType {
	types := map[string]ptxType{
		"pred": {Type: llvm.I1, unsigned: true}, "f32": {Type: llvm.Float}, "f64": {Type: llvm.Double},
		"f16": {Type: llvm.Half}, "f16x2": {Type: llvm.Vector(2, llvm.Half)},
		"bf16": {Type: llvm.BFloat}, "bf16x2": {Type: llvm.Vector(2, llvm.BFloat)},
	}
	for _, bits := range []int{8, 16, 32, 64} {
		for _, letter := range []string{"b", "u", "s"} {
			types[fmt.Sprint(letter, bits)] = ptxType{llvm.Int(bits), letter != "s"}
		}
	}
	return types
}()

var ptxOperand = regexp.MustCompile(`\{[^}]*\}|[^,\s][^,]*`)

func (a *assembly) run(statement string) {
	if statement == "" || strings.HasPrefix(statement, ".reg") {
		return
	}
	if guard, guarded := strings.CutPrefix(statement, "@"); guarded {
		a.runIf(strings.Fields(guard)[0], guard)
		return
	}
	head := strings.Fields(statement)[0]
	words := strings.Split(head, ".")
	in := &ptxInstruction{assembly: a, opcode: words[0], operands: ptxOperand.FindAllString(statement[len(head):], -1)}
	for _, word := range words[1:] {
		if t, ok := ptxTypes[word]; ok {
			in.types = append(in.types, t)
		} else {
			in.modifiers = append(in.modifiers, word)
		}
	}
	result := in.compute()
	if len(in.modifiers) > 0 {
		panic("an unknown modifier")
	}
	if result.Type() != llvm.Void {
		a.write(in.operands[0], result)
	}
}

// runIf runs an instruction that only sets registers, and keeps their old values unless the predicate holds.
func (a *assembly) runIf(predicate, text string) {
	name, negated := strings.CutPrefix(predicate, "!")
	holds, before := a.registers[name].Xor(a.Bool(negated)), maps.Clone(a.registers)
	statement := strings.TrimSpace(text[len(predicate):])
	opcode, _, _ := strings.Cut(statement, ".")
	if ptxEffects[opcode] != nil || strings.Contains(statement, ".cc") {
		panic("a guarded effect")
	}
	a.run(statement)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now := a.registers[name]; now != before[name] {
			a.registers[name] = holds.Pick(now, before[name])
		}
	}
}

// pieces returns the registers of an operand such as "{low, high}", or nil.
func pieces(operand string) []string {
	inner, ok := strings.CutPrefix(strings.TrimSpace(operand), "{")
	if !ok {
		return nil
	}
	return strings.Split(strings.TrimSuffix(inner, "}"), ",")
}

func sizeInBits(t *llvm.Type) int { return t.Scalar().Bits * int(max(t.Len, 1)) }

func (a *assembly) write(operand string, v value) {
	v = v.As(llvm.Int(sizeInBits(v.Type())))
	names := pieces(operand)
	if names == nil {
		a.registers[strings.TrimSpace(operand)] = v
	}
	for i, name := range names {
		width := v.Width() / len(names)
		a.write(name, v.Right(i*width).To(llvm.Int(width)))
	}
}

func (a *assembly) read(operand string, t ptxType) value {
	operand = strings.TrimSpace(operand)
	bits := llvm.Int(sizeInBits(t.Type))
	v, known := a.registers[operand]
	switch names := pieces(operand); {
	case known && v.Type().IsPointer():
		v = v.Cast(llvm.OpPtrToInt, bits)
	case known:
	case names != nil:
		v = a.Int(bits, 0)
		for i, name := range names {
			width := bits.Bits / len(names)
			v = v.Or(a.read(name, ptxType{llvm.Int(width), true}).To(bits).Left(i * width))
		}
	case operand == "WARP_SZ":
		v = a.I32(simdWidth)
	case strings.HasPrefix(operand, "%"):
		v = specialRegisters[strings.ReplaceAll(operand[1:], "_", ".")](a.call)
	default:
		v = a.literal(operand, t.Type)
	}
	return v.To(bits).As(t.Type).Signed(!t.unsigned)
}

func (a *assembly) literal(text string, t *llvm.Type) value {
	base, lower := 0, strings.TrimSuffix(strings.ToLower(text), "u")
	if strings.HasPrefix(lower, "0f") || strings.HasPrefix(lower, "0d") {
		base, lower = 16, lower[2:]
	} else if t.IsFloat() {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			panic(err)
		}
		return a.Of(llvm.ConstFloat(t, x)).Bits()
	}
	n, ok := new(big.Int).SetString(lower, base)
	if !ok {
		panic("an unknown operand")
	}
	return a.Of(llvm.ConstBigInt(llvm.I64, n))
}

// address reads an operand such as "[$1+4]".
func (a *assembly) address(operand string) value {
	base, offset, _ := strings.Cut(strings.Trim(operand, "[] \t\n"), "+")
	pointer := a.registers[strings.TrimSpace(base)]
	if pointer.Type() == llvm.I64 {
		pointer = pointer.Cast(llvm.OpIntToPtr, llvm.Ptr)
	}
	return pointer.At(llvm.I8, a.literal(cmp.Or(strings.TrimSpace(offset), "0"), llvm.I64))
}

// take removes the modifiers that are among these, and returns the last. Any that nothing takes refuses the instruction.
func (in *ptxInstruction) take(names ...string) (found string) {
	in.modifiers = slices.DeleteFunc(in.modifiers, func(modifier string) bool {
		if !slices.Contains(names, modifier) {
			return false
		}
		found = modifier
		return true
	})
	return found
}

func (in *ptxInstruction) has(modifier string) bool { return in.take(modifier) != "" }

// source reads operand i in the instruction's last type.
func (in *ptxInstruction) source(i int) value {
	return in.read(in.operands[i], in.types[len(in.types)-1])
}

func (in *ptxInstruction) sources() (all []value) {
	for i := 1; i < len(in.operands); i++ {
		all = append(all, in.source(i))
	}
	return all
}

func (in *ptxInstruction) word(i int) value { return in.read(in.operands[i], ptxTypes["u32"]) }

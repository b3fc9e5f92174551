// Package dis prints a SPIR-V module in the assembly language of SPIRV-Tools.
package dis

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

// opcodeColumn is where opcodes start, with results to their left.
const opcodeColumn = 15

// disputed are the instructions whose result some releases of the assembler refuse.
var disputed = []spec.Op{spec.OpReadPipeBlockingALTERA, spec.OpWritePipeBlockingALTERA, spec.OpCompositeConstructContinuedINTEL}

type printer struct {
	out     *bufio.Writer
	rawID   bool
	names   map[uint32]string
	numbers map[uint32]numberType // of number types, and of the values that have them
	imports map[uint32]imported
	defined map[uint32]bool
	line    line
}

// Write lists the module. If the module is cut short, it lists the whole instructions and then fails.
func Write(w io.Writer, module []byte, rawID bool) error {
	s, err := scan.New(bytes.NewReader(module))
	if err != nil {
		return err
	}
	p := &printer{out: bufio.NewWriter(w), rawID: rawID,
		numbers: map[uint32]numberType{}, imports: map[uint32]imported{}, defined: map[uint32]bool{}}
	if !rawID {
		p.names = readableNames(module)
	}
	h := s.Header
	fmt.Fprintf(p.out, "; SPIR-V\n; Version: %s\n; Generator: %d; %d\n; Bound: %d\n; Schema: %d\n",
		h.VersionName(), h.Generator>>16, h.Generator&0xffff, h.Bound, h.Schema)
	for in := range s.Instructions() {
		p.instruction(in)
	}
	if err := p.out.Flush(); err != nil {
		return err
	}
	return s.Err()
}

func (p *printer) instruction(in scan.Instruction) {
	form := in.Op.Form()
	if form == nil {
		p.writeWords(in)
		p.out.WriteByte('\n')
		return
	}
	l := &p.line
	*l = line{printer: p, in: in, rest: in.Operands, text: append(l.text[:0], form.Name...), exact: !slices.Contains(disputed, in.Op)}
	l.operands(form.Operands)
	l.giveUp(len(l.rest) > 0)
	if p.rawID && !l.exact {
		// The assembler would refuse or alter the text, so it gets the words, and the reader a comment.
		p.writeWords(in)
		p.out.WriteString(" ; ")
		p.writeText(l.result, bytes.ReplaceAll(bytes.ReplaceAll(l.text, []byte("\n"), []byte(`\n`)), []byte("\r"), []byte(`\r`)), 0)
		return
	}
	p.remember(in, l)
	p.writeText(l.result, l.text, opcodeColumn)
}

func (p *printer) writeText(result string, text []byte, column int) {
	if result != "" {
		result += " = "
	}
	for range column - len(result) {
		p.out.WriteByte(' ')
	}
	p.out.WriteString(result)
	p.out.Write(text)
	p.out.WriteByte('\n')
}

func (p *printer) writeWords(in scan.Instruction) {
	fmt.Fprintf(p.out, "%*sOpUnknown(%d, %d)", opcodeColumn, "", in.Op, len(in.Operands)+1)
	for _, word := range in.Operands {
		fmt.Fprintf(p.out, " %d", word)
	}
}

// remember notes what later instructions need. Like the assembler, it learns nothing from bare words.
func (p *printer) remember(in scan.Instruction, l *line) {
	if l.resultID != 0 {
		p.defined[l.resultID] = true
	}
	if t, ok := numberTypeOf(in); ok {
		p.numbers[l.resultID] = t
	} else if t := p.numbers[l.typeID]; t.isType {
		t.isType = false
		p.numbers[l.resultID] = t
	}
	if in.Op == spec.OpExtInstImport {
		p.imports[l.resultID] = importOf(in.Text(1))
	}
}

func (p *printer) id(id uint32) string {
	if name, ok := p.names[id]; ok {
		return name
	}
	return "%" + strconv.FormatUint(uint64(id), 10)
}

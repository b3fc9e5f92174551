package jit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

func upload[T any](d *kiln.Device, data []byte) any {
	return must(kiln.View[T](must(kiln.Upload(d, data))))
}

var uploaders = map[ir.Type]func(*kiln.Device, []byte) any{
	ir.Bool: upload[bool], ir.I8: upload[int8], ir.I16: upload[int16], ir.I32: upload[int32], ir.I64: upload[int64],
	ir.U8: upload[uint8], ir.U16: upload[uint16], ir.U32: upload[uint32], ir.U64: upload[uint64],
	ir.F16: upload[gpu.Float16], ir.BF16: upload[gpu.BFloat16], ir.F32: upload[float32], ir.F64: upload[float64],
	ir.F8E4M3: upload[gpu.Float8E4M3], ir.F8E5M2: upload[gpu.Float8E5M2],
}

// apply runs an optest kernel, and returns its output.
func apply(t *testing.T, d *kiln.Device, cases []optest.Case, lanes int, rows []optest.Row) []byte {
	t.Helper()
	typ := cases[0].Operand
	in, up := optest.Columns(typ, rows), uploaders[typ]
	out := must(kiln.Alloc[uint64](d, len(cases)*len(rows)))
	k := must(jit.Compile(must(optest.Kernel(cases, lanes))))
	if err := k.Launch(d, []int{len(rows) / lanes}, up(d, in[0]), up(d, in[1]), up(d, in[2]), out); err != nil {
		t.Fatal(err)
	}
	return must(must(kiln.View[byte](out)).Download())
}

var inexact = []ir.Op{ir.OpDiv, ir.OpRecip, ir.OpSqrt, ir.OpRsqrt, ir.OpExp, ir.OpExp2, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos, ir.OpTanh, ir.OpPow}

// tolerance is in ulps.
func tolerance(c optest.Case) float64 {
	switch {
	case !c.Operand.IsFloat() || !slices.Contains(inexact, c.Op):
		return 0
	case c.Operand.Bits() < 32:
		return 0.51
	}
	return 3
}

// judgeFor allows Vulkan to flush denormals.
func judgeFor(d *kiln.Device) func(optest.Case, optest.Row, uint64) float64 {
	if d.Info().Driver == "vulkan" {
		return optest.ErrorIfFlushed
	}
	return optest.Error
}

// shapes returns the lanes to try. Long vectors of floats are left to one type, since each lane
// of an elementary function is a routine of its own, and drivers compile those slowly.
func shapes(t ir.Type) []int {
	switch {
	case os.Getenv("KILN_ALL_LANES") != "":
		return []int{1, 2, 3, 4, 5, 6, 8}
	case t == ir.F32:
		return []int{1, 6}
	case t.IsFloat():
		return []int{1, 2}
	case t.IsSigned():
		return []int{1, 3}
	}
	return []int{1, 8}
}

func TestOperators(t *testing.T) {
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		for _, typ := range optest.Types {
			cases, rows := optest.Cases(typ), optest.Rows(typ, 200)
			var judged []byte
			for _, lanes := range shapes(typ) {
				t.Run(typ.Vector(lanes).String(), func(t *testing.T) {
					out := apply(t, d, cases, lanes, rows)
					if slices.Equal(out, judged) {
						return
					}
					judged = out
					for _, worst := range optest.Measure(cases, rows, out, judgeFor(d)) {
						if worst.Ulps > tolerance(worst.Case) {
							t.Error(worst)
						}
					}
				})
			}
		}
	})
}

func TestOperatorsPassTheJudges(t *testing.T) {
	for name, command := range map[string][]string{
		abi.TargetSPIRV: {"spirv-val", "--target-env", "vulkan1.2"},
		abi.TargetPTX:   {"ptxas", "-arch=sm_90", "-O0", "-o", os.DevNull},
	} {
		t.Run(name, func(t *testing.T) {
			tool, file := judge.Tool(t, command[0]), filepath.Join(t.TempDir(), "module")
			for _, typ := range optest.Types {
				for _, lanes := range shapes(typ) {
					for _, p := range must(models.Programs(must(optest.Kernel(optest.Cases(typ), lanes)), name)) {
						if err := os.WriteFile(file, p.Code, 0o600); err != nil {
							t.Fatal(err)
						}
						if out, err := exec.Command(tool, append(command[1:], file)...).CombinedOutput(); err != nil {
							t.Errorf("%v, requiring %v: %v\n%s", typ.Vector(lanes), p.Requires, err, out)
						}
					}
				}
			}
		})
	}
}

// TestErrorTable prints, with -v, the table of floating-point errors in the documentation.
func TestErrorTable(t *testing.T) {
	random := 1000
	if testing.Verbose() {
		random = 20_000
	}
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		var table strings.Builder
		fmt.Fprintf(&table, "%s\n| type |", d.Info().Model)
		for _, op := range inexact {
			fmt.Fprintf(&table, " %v |", op)
		}
		fmt.Fprintf(&table, " denormals |\n|%s\n", strings.Repeat("---|", len(inexact)+2))
		for _, typ := range []ir.Type{ir.F32, ir.F64} {
			// The same kernel as in TestOperators, so that it is compiled once.
			cases, rows := optest.Cases(typ), optest.Rows(typ, random)
			out := apply(t, d, cases, 1, rows)
			measure := func(op ir.Op, judge func(optest.Case, optest.Row, uint64) float64) optest.Worst {
				n := slices.IndexFunc(cases, func(c optest.Case) bool { return c.Op == op })
				return optest.Measure(cases[n:n+1], rows, out[8*n*len(rows):], judge)[0]
			}
			fmt.Fprintf(&table, "| %v |", typ)
			for _, op := range inexact {
				worst := measure(op, judgeFor(d))
				fmt.Fprintf(&table, " %.2g |", max(worst.Ulps, 0.5))
				if worst.Ulps > tolerance(worst.Case) {
					t.Error(worst)
				}
			}
			fmt.Fprintf(&table, " %s |\n", map[bool]string{true: "kept", false: "flushed"}[measure(ir.OpMul, optest.Error).Ulps == 0])
		}
		t.Log(table.String())
	})
}

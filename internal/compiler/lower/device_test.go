package lower

import (
	"encoding/binary"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

var everything = Target{Name: "test", Native: func(*ir.Kernel, *ir.Value) bool { return true }}

func mustLower(t testing.TB, k *ir.Kernel) *Result {
	t.Helper()
	r, err := Kernel(k, everything)
	if err != nil {
		t.Fatalf("%v\n%v", err, k)
	}
	return r
}

// finish ends a kernel that a test has built.
func finish(t testing.TB, b *ir.Builder) *ir.Kernel {
	t.Helper()
	b.Return()
	if err := ir.Verify(b.Kernel); err != nil {
		t.Fatal(err)
	}
	return b.Kernel
}

const launchNumber, programNumber = 7, 3

// dispatch runs some of a launch's groups as a driver would. It changes the status and the buffers.
func dispatch(r *Result, l interp.Launch, status []byte, base, groups [3]int) error {
	block := make([]byte, r.Program.Size)
	binary.LittleEndian.PutUint32(block[abi.LaunchOffset:], launchNumber)
	binary.LittleEndian.PutUint32(block[abi.ProgramOffset:], programNumber)
	r.Program.SetExtent(block, l.Extent)
	r.Program.SetBase(block, base)
	args := []interp.Arg{{Bytes: status}, {Bytes: status}}
	for i := len(args); i < r.Header; i++ {
		var bits [8]byte
		copy(bits[:r.Kernel.Params[i].Value.Type.Size()], block[r.Offsets[i]:])
		args = append(args, interp.Arg{Bits: binary.LittleEndian.Uint64(bits[:])})
	}
	return interp.Run(r.Kernel, interp.Launch{Extent: groups, Args: append(args, l.Args...), Lanes: l.Lanes, DirtyShared: true})
}

func outcome(r *Result, l interp.Launch, status []byte) irtrial.Outcome {
	output, fault := abi.ReadReport(status, func(program uint32) (string, []abi.Site) {
		if program != programNumber {
			return "", nil
		}
		return r.Kernel.Name, r.Program.Sites
	})
	return irtrial.Outcome{Args: l.Args, Output: output, Fault: fault}
}

// launch runs a lowered kernel on copies of the arguments, in two dispatches where there are groups enough.
func launch(r *Result, l interp.Launch) (irtrial.Outcome, error) {
	l, status := irtrial.Fresh(l), make([]byte, abi.StatusSize)
	first := r.Program.Groups(l.Extent)
	second := first
	first[0] /= 2
	second[0] -= first[0]
	err := dispatch(r, l, status, [3]int{}, first)
	if err == nil {
		err = dispatch(r, l, status, [3]int{first[0]}, second)
	}
	return outcome(r, l, status), err
}

// agree requires a lowered kernel to do what its source does, and returns that.
func agree(t *testing.T, k *ir.Kernel, r *Result, l interp.Launch, exact bool) irtrial.Outcome {
	t.Helper()
	want, err := irtrial.Run(k, l)
	if err != nil {
		t.Fatalf("the source: %v\n%v", err, k)
	}
	got, err := launch(r, l)
	if err == nil {
		err = got.Differs(want, exact)
	}
	if err != nil {
		t.Fatalf("extent %v: %v\n%v\n%v", l.Extent, err, k, r.Kernel)
	}
	return got
}

func count(k *ir.Kernel, op ir.Op) (n int) {
	for v := range k.Body.All() {
		if v.Op == op {
			n++
		}
	}
	return n
}

// at checks an index as Go does, and returns it.
func at(b *ir.Builder, m *ir.Memory, i *ir.Value) *ir.Value {
	i = b.Convert(ir.I64, i)
	b.Check(b.Lt(b.Convert(ir.U64, i), b.Convert(ir.U64, b.Len(m))), "index out of range [{}] with length {}", i, b.Len(m))
	return i
}

func line(n int) *ir.Pos { return &ir.Pos{File: "p/k.go", Line: n, Col: 1} }

func launchOf(extent int, args ...interp.Arg) interp.Launch {
	return interp.Launch{Extent: [3]int{extent, 1, 1}, Args: args, Lanes: 4}
}

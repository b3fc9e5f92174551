package randkernel

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/ir"
)

// A Failure is the first stage at which a kernel differs from Go.
type Failure struct {
	Seed     uint64
	Executor kerneltest.Executor
	Err      error
}

func (f *Failure) Error() string {
	return fmt.Sprintf("seed %d: %s is at fault: %v", f.Seed, f.Executor.Stage, f.Err)
}

// Stages returns the interpreter before and after lowering, which come ahead of devices.
func Stages() []kerneltest.Executor {
	return []kerneltest.Executor{kerneltest.Interpreter(32), kerneltest.Lowered(8)}
}

// Counts has a number for each name.
type Counts map[string]int

func (c *Counts) add(more Counts) {
	if *c == nil {
		*c = Counts{}
	}
	for name, n := range more {
		(*c)[name] += n
	}
}

// PrepareMetal compiles a batch at once. Kernels that the front end refused are left for Try to report.
func PrepareMetal(m *kerneltest.Metal, kernels []Kernel) error {
	var all []*ir.Kernel
	for _, k := range kernels {
		if compiled, err := kerneltest.Parse("kernel", k.IR); err == nil {
			all = append(all, compiled)
		}
	}
	return m.Prepare(all...)
}

// A Tally counts what a run exercised. Its zero value is ready.
type Tally struct {
	Kernels, Faulting int
	Refused           int    // rightly
	Agreed            Counts // kernels, for each executor
	Constructs        Counts // that the generator chose
	Operations        Counts // in the front end's output
}

// Try gives a kernel to the executors in turn, until one differs from Go. It passes over those
// that lack something which the kernel needs.
func (t *Tally) Try(k *Kernel, executors []kerneltest.Executor) *Failure {
	t.Add(&Tally{Kernels: 1, Faulting: min(1, len(k.Trial.Faults)), Constructs: k.Uses})
	compiled, err := kerneltest.Parse("kernel", k.IR)
	if k.Refusal != "" && k.Refusable {
		t.Refused++
		return nil
	}
	if k.Refusal != "" {
		err = errors.New(k.Refusal)
	}
	if err != nil {
		return &Failure{k.Seed, Stages()[0], err}
	}
	for v := range compiled.Body.All() {
		t.Operations[v.Op.String()]++
	}
	for _, e := range executors {
		if err := e.Try(compiled, k.Trial); err == nil {
			t.Agreed[e.Name]++
		} else if !errors.Is(err, driver.ErrUnsupported) {
			return &Failure{k.Seed, e, err}
		}
	}
	return nil
}

// Add counts what another run exercised too.
func (t *Tally) Add(other *Tally) {
	t.Kernels, t.Faulting = t.Kernels+other.Kernels, t.Faulting+other.Faulting
	t.Refused += other.Refused
	t.Agreed.add(other.Agreed)
	t.Constructs.add(other.Constructs)
	t.Operations.add(other.Operations)
}

// Print writes the counts.
func (t *Tally) Print(w io.Writer) {
	section := func(title string, counts Counts) {
		fmt.Fprintln(w, title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(w, "%10d  %s\n", counts[name], name)
		}
	}
	section("Constructs generated:", t.Constructs)
	section("Instructions from the front end:", t.Operations)
	section(fmt.Sprintf("Of %d kernels, %d fault in Go and %d are rightly refused. These agreed with Go:", t.Kernels, t.Faulting, t.Refused), t.Agreed)
}

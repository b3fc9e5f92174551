package gotests

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

var (
	chosen  = flag.String("programs", "", "try the programs whose paths match this `regexp`, and not a sample")
	largest = flag.Int("largest", 3000, "run on the GPU drivers' devices only the programs of up to so many operations, since lavapipe compiles slowly")
	patient = flag.Bool("patient", false, "give each run hours, and give the interpreter the programs that run long")
)

const (
	sampleStep = 12  // the sample has one program in so many
	batchSize  = 150 // programs that are loaded together, and so share the cost of the standard library
)

func TestPrograms(t *testing.T) {
	pattern, err := regexp.Compile(*chosen)
	if err != nil {
		t.Fatal(err)
	}
	if *patient {
		kerneltest.Patience = 4 * time.Hour
	}
	var programs []program
	for i, p := range findPrograms(t) {
		if *chosen == "" && i%sampleStep == 0 || *chosen != "" && pattern.MatchString(p.name) {
			programs = append(programs, p)
		}
	}
	devices, closeAll, err := kerneltest.Devices()
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll()
	r := &run{devices: devices, counts: map[string]int{}}
	for batch := range slices.Chunk(programs, batchSize) {
		for _, m := range modes {
			if len(batch) > 0 {
				batch = r.tryBatch(t, batch, m)
			}
		}
	}
	for _, outcome := range slices.Sorted(maps.Keys(r.counts)) {
		t.Logf("%5d %s", r.counts[outcome], outcome)
	}
	t.Logf("%5d in all", len(programs))
	if *chosen == "" && r.counts[agrees] < len(programs)/4 {
		t.Errorf("only %d of %d programs ran", r.counts[agrees], len(programs))
	}
}

const (
	agrees    = "agree with Go"
	exhausted = "fault: the heap or stack is used up"
)

type run struct {
	devices []kerneltest.Executor
	counts  map[string]int // by outcome
}

// A mode is a way to make a kernel of a program. The programs that one does not suit go on to the next.
type mode struct {
	name, directive string
	whole           bool
}

var modes = []mode{
	{},
	{", with the package's variables as the thread's", "", true},
	{", with those and the largest heap and stack", "heap=256K stack=256K", true},
}

// tryBatch returns the programs that are left for the next mode. It halves a batch that cannot be loaded, to find the one that is to blame.
func (r *run) tryBatch(t *testing.T, batch []program, m mode) (left []program) {
	packages, err := load(t.TempDir(), batch, m)
	if err != nil && len(batch) > 1 {
		return append(r.tryBatch(t, batch[:len(batch)/2], m), r.tryBatch(t, batch[len(batch)/2:], m)...)
	}
	if err != nil {
		t.Errorf("%s: %v", batch[0].name, err)
		return nil
	}
	for i, p := range batch {
		pkg := packages[folder(i)]
		if !m.whole && (len(pkg.Errors) > 0 || printsEarly[p.name]) {
			left = append(left, p)
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			outcome := r.try(t, &p, pkg, m)
			if outcome == exhausted && m.directive == "" {
				left = append(left, p)
				return
			}
			if strings.HasPrefix(outcome, agrees) {
				outcome += m.name
			}
			t.Log(outcome)
			r.counts[outcome]++
		})
	}
	return left
}

func folder(i int) string { return fmt.Sprint("p", i) }

// load compiles each program as a package of a module in dir. A crash of the front end is an error.
func load(dir string, batch []program, m mode) (byFolder map[string]*frontend.Package, err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("panic: %v\n%s", crash, debug.Stack())
		}
	}()
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module programs\ngo 1.26\n"), 0o666); err != nil {
		return nil, err
	}
	config := frontend.Config{Dir: dir, Programs: m.whole, Env: []string{"GOWORK=off", "GOPROXY=off"}, Overlay: map[string][]byte{}}
	for i, p := range batch {
		config.Overlay[filepath.Join(dir, folder(i), "main.go")] = []byte(p.kernel(m))
	}
	packages, err := frontend.Load(config, "./...")
	byFolder = map[string]*frontend.Package{}
	for _, pkg := range packages {
		byFolder[path.Base(pkg.Path)] = pkg
	}
	return byFolder, err
}

// try returns the outcome for one program.
func (r *run) try(t *testing.T, p *program, pkg *frontend.Package, m mode) string {
	if len(pkg.Errors) > 0 {
		t.Log(pkg.Errors[0].Pos.Line, pkg.Errors[0].Message)
		return "refused: " + cause(pkg.Errors)
	}
	k := pkg.Kernels[0].Instances[0].IR
	if reason := unfit[p.name]; reason != "" {
		return "not run: " + reason
	}
	executors, outcome := append([]kerneltest.Executor{kerneltest.Interpreter(32), kerneltest.Lowered(8)}, kerneltest.MachineCode(32)...), agrees
	switch {
	case slices.Contains(longRunning, p.name) && !*patient:
		executors, outcome = kerneltest.MachineCode(32), agrees+" as machine code, and run too long for the interpreter"
		if *chosen != "" {
			executors = append(executors, r.devices...)
		}
	case k.NumValues() <= *largest:
		executors = append(executors, r.devices...)
	default:
		t.Log(k.NumValues(), "operations")
		outcome += " on the CPU, and are too large for -largest"
	}
	for _, e := range executors {
		err := compare(e, k, p.output)
		if *patient {
			t.Log(e.Stage, "has ended")
		}
		if errors.Is(err, kerneltest.ErrHung) {
			panic(p.name + ": " + err.Error()) // nothing can stop it
		}
		if errors.Is(err, driver.ErrUnsupported) {
			t.Log(err)
			return "agree in the interpreter, and a device lacks what they need"
		}
		if errors.Is(err, errExhausted) {
			return exhausted
		}
		if err != nil {
			t.Errorf("%s is at fault: %v", e.Stage, err)
			return "differ from Go"
		}
	}
	return outcome
}

var errExhausted = errors.New("out of memory")

// compare also checks the order of the lines, which a trial leaves open.
func compare(e kerneltest.Executor, k *ir.Kernel, output string) error {
	run := e.Run
	e.Run = func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
		got, err := run(k, l)
		if err == nil && got.Fault != nil && strings.Contains(got.Fault.Message, "is used up") {
			err = errExhausted
		}
		if err == nil && got.Fault == nil && got.Output != output {
			err = fmt.Errorf("printed %q, but Go prints %q", got.Output, output)
		}
		return got, err
	}
	return e.Try(k, &trial.Trial{Launch: trial.Launch{Extent: [3]int{1, 1, 1}, Memory: make([]byte, 8)}, Output: output})
}

// printsEarly names the programs whose initialisers print. For a plain kernel, the host runs those.
var printsEarly = map[string]bool{"fixedbugs/issue22326.go": true, "fixedbugs/issue43444.go": true, "fixedbugs/issue66575.go": true}

var longRunning = []string{"abi/fibish.go", "abi/fibish_closure.go", "abi/uglyfib.go", "copy.go", "divmod.go"}

// unfit names the programs that compile, but whose expected output says nothing about a kernel.
var unfit = map[string]string{
	"fixedbugs/issue5856.go": "a deferred call exits during a panic, and on a device the panic ends the launch first",
}

// causes are parts of messages. A program counts for the first that any of its refusals has.
var causes = []struct{ name, pattern string }{
	{"goroutines or channels", "goroutine|channel"},
	{"a package that needs the host", `^(runtime|reflect|os|fmt|sync|syscall|time|testing|log|debug|exec|signal)\.|belongs to package|depends on`},
	{"a package variable", "package variable"},
	{"reading formatted text", "cannot read|cannot format"},
	{"a form of defer", "defer"},
	{"unsafe", "unsafe|number to a pointer|another layout|cast"},
	{"a limit of size", "inlined|KiB|limit"},
}

func cause(refusals []*frontend.Diagnostic) string {
	var messages strings.Builder
	for _, d := range refusals {
		fmt.Fprintln(&messages, d.Message)
	}
	for _, c := range causes {
		if regexp.MustCompile("(?m)" + c.pattern).MatchString(messages.String()) {
			return c.name
		}
	}
	return "another cause"
}

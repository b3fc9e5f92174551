package variables

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/test/variables/dep.v1"
	"github.com/gokiln/kiln/kilntest"
)

const n = 16

type launcher func(kiln.Queue, int, *kiln.Buffer[int]) error

func inGo(kernel func(int, []int)) []int {
	want := make([]int, n)
	for i := range want {
		kernel(i, want)
	}
	return want
}

// agrees launches a kernel after each change, and compares it with Go.
func agrees(t *testing.T, kernel func(int, []int), launch launcher, changes ...func()) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		out := kilntest.Upload(t, dev, make([]int, n))
		for _, change := range changes {
			change()
			kilntest.Must(t, launch(dev, n, out))
			kilntest.Equal(t, kilntest.Download(t, out), inGo(kernel))
			runtime.GC()
		}
	})
}

func unchanged() {}

func TestScalars(t *testing.T) {
	agrees(t, scalars, launchScalars, unchanged, func() { gain++ }, func() { window[2] -= 9 })
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		out := kilntest.Upload(t, dev, make([]int, 4))
		*offset++
		kilntest.Must(t, launchGrouped(dev, kiln.Groups(1), out))
		kilntest.Equal(t, kilntest.Download(t, out), []int{*offset + 3, *offset + 2, *offset + 1, *offset})
	})
}

func TestWhatVariablesPointTo(t *testing.T) {
	shared := []uint8{1, 2, 3, 4, 5, 6, 7}
	agrees(t, nested, launchNested,
		func() { config.title, config.weights, config.rows, config.byName, chosen = "", nil, nil, nil, nil },
		func() { config.title, config.weights = "accurate", []float32{1, 2, 3}[:1] },
		func() { config.weights[:3][2]++ },
		func() { config.rows = [][]uint8{shared[1:3:4], nil, shared[3:], {}, shared[:2:2]} },
		func() { shared[4]++; config.ready.Add(1) },
		func() { config.title, config.byName = "other", map[string]int{} },
		func() { nodes[1] = node{name: "ab", n: 5, next: &node{name: "c", next: &nodes[1]}}; chosen = &nodes[1] },
		func() { chosen.next.n++; inner = &nodes[2].n },
	)
}

func TestVariablesOfADependency(t *testing.T) {
	list := []int{5, 6, 7}
	agrees(t, dependency, launchDependency, unchanged, func() { dep.Exported[1]++ }, func() { dep.Set(list, fmt.Sprint(list)) }, func() { list[2]++ })
}

func TestMaps(t *testing.T) {
	home, stops := place{level: -1, name: "home", scale: 1}, []int{4, 5}
	agrees(t, lookups, launchLookups,
		func() { prices, visited, routes, heavy = nil, nil, nil, nil },
		func() { prices, visited = map[string]int{"h": 2, "fgh": 7, "": 1}, map[int32]struct{}{} },
		func() { prices["h"]++ },
		func() { delete(prices, "fgh"); prices["gh"] = 7 },
		func() {
			for k := range int32(3000) {
				visited[3*k-7] = struct{}{}
			}
		},
		func() { routes = map[place]map[int8][]int{home: {-2: stops, 0: nil}, {name: "home", scale: 1}: nil} },
		func() { stops[1]++ },
		func() { routes[home][-1] = stops[1:] },
		func() { heavy = map[[20]int][40]int32{{19: 3}: {39: 9}, {19: 4}: {39: 11}} },
		func() { dep.Register("yz", uint16(stops[1])) },
		func() { clear(prices) },
	)
}

// The first launch finds the Replacer as its initialiser left it, and later ones with the tables that the host has built.
func TestAReplacer(t *testing.T) { agrees(t, replaced, launchReplaced, unchanged, unchanged) }

func TestInterfacesAndFunctions(t *testing.T) {
	wide := &strip{[]int{1, 2}}
	agrees(t, dynamic, launchDynamic,
		func() { figure, activation = square{2}, double },
		func() { figure, activation = wide, activations()[0] },
		func() { wide.cells[0]++; seed.Write([]byte{1}) },
		func() { figure, activation = &square{5}, activations()[1] },
		func() { figure = nil },
	)
	agrees(t, copied, launchCopied, func() { settings.log = nil }, func() { settings.log = t.Output() }, func() { settings.level++ })
	agrees(t, identity, launchIdentity, func() { errLast = errors.New("odd") }, func() { errLast = errOdd })
	agrees(t, captured, launchCaptured, unchanged, func() { setScale(5) }, func() { setScale(-2) })
}

func TestConstants(t *testing.T) {
	agrees(t, constants, launchConstants, unchanged)
	agrees(t, onHeap, launchOnHeap, unchanged)
	agrees(t, lastBits, launchLastBits, unchanged)
}

func TestAMapThatIsFilledInTheOrderOfAnother(t *testing.T) {
	agrees(t, ranked, launchRanked, unchanged)
}

func TestAChangeBehindAnUnsafePointerFailsTheLaunch(t *testing.T) {
	agrees(t, swapped, launchSwapped, unchanged)
	fails := func(name string) {
		kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
			err := launchSwapped(dev, n, kilntest.Upload(t, dev, make([]int, n)))
			if err == nil || !strings.Contains(err.Error(), "package variable "+name+" is not as") {
				t.Errorf("got %v, want an error about %s", err, name)
			}
		})
	}
	latest.Store(new(7))
	fails("latest")
	latest.Store(nil)
	(*[2]int)(secret)[1]++
	fails("secret")
	(*[2]int)(secret)[1]--
}

func TestValuesThatTheKernelCannotTakeFailTheLaunch(t *testing.T) {
	agrees(t, quiet, launchQuiet, unchanged, func() { gain++ })
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		out := kilntest.Upload(t, dev, make([]int, n))
		verbose, activation = true, func(x int) int { return x }
		defer func() { verbose, activation = false, double }()
		if err := launchQuiet(dev, n, out); err == nil || !strings.Contains(err.Error(), "package variable verbose is not as") {
			t.Errorf("got %v, want an error about verbose", err)
		}
		if err := launchDynamic(dev, n, out); err == nil || !strings.Contains(err.Error(), "package variable activation holds the function") {
			t.Errorf("got %v, want an error about activation", err)
		}
	})
}

func TestAGraphKeepsTheValuesThatItWasRecordedWith(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		a, b := kilntest.Upload(t, dev, make([]int, n)), kilntest.Upload(t, dev, make([]int, n))
		config.weights = []float32{1, 2}
		wantA, wantB := inGo(scalars), inGo(nested)
		graph, err := kiln.Record(dev, func(q kiln.Queue) error { return errors.Join(launchScalars(q, n, a), launchNested(q, n, b)) })
		kilntest.Must(t, err)
		defer graph.Close()
		for range 3 {
			kilntest.Must(t, graph.Launch(dev))
			kilntest.Equal(t, kilntest.Download(t, a), wantA)
			kilntest.Equal(t, kilntest.Download(t, b), wantB)
			gain++
			config.weights[0]++
			kilntest.Must(t, launchNested(dev, n, b))
			kilntest.Equal(t, kilntest.Download(t, b), inGo(nested))
			runtime.GC()
		}
	})
}

func TestUnchangedVariablesAllocateNothing(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		out := kilntest.Upload(t, dev, make([]int, n))
		allocations := func(launch launcher) float64 {
			return testing.AllocsPerRun(200, func() { kilntest.Must(t, launch(dev, 0, out)) })
		}
		plain := allocations(launchPlain)
		for i, launch := range []launcher{launchScalars, launchNested, launchConstants, launchCaptured} {
			if got := allocations(launch); got > plain {
				t.Errorf("launcher %d: %v allocations, and %v without variables", i, got, plain)
			}
		}
		if got := dev.Memory().Buffers; got != 1 {
			t.Errorf("the device counts %d buffers, want 1", got)
		}
	})
}

func TestFaultsSayWhere(t *testing.T) {
	line := func(mark string) int {
		before, _, _ := strings.Cut(kernelSource, "// fault: "+mark)
		return 1 + strings.Count(before, "\n")
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		where := make([]int, 300*20)
		where[13*300+170] = -1
		kilntest.Must(t, launchFaulty(dev, gpu.XY{X: 300, Y: 20}, kilntest.Upload(t, dev, where), kilntest.Upload(t, dev, where)))
		want := fmt.Sprintf("kiln: kernel faulty: kernels_test.go:%d: index out of range [-1] (at index 170,13)"+
			"\n\tvariables.tracer.at is called by variables.viaTracer at kernels_test.go:%d"+
			"\n\tvariables.viaTracer is called by variables.faulty at kernels_test.go:%d", line("inner"), line("middle"), line("outer"))
		if err := dev.Sync(t.Context()); err == nil || err.Error() != want {
			t.Errorf("got %v\nwant %s", err, want)
		}

		where[(1*3+2)*8+1*4+3] = -1
		kilntest.Must(t, launchFaultyGroup(dev, kiln.Groups(3, 2), kilntest.Upload(t, dev, where)))
		fault, ok := errors.AsType[*kiln.Fault](dev.Sync(t.Context()))
		if !ok || !fault.Grouped || fault.Group != [3]int{2, 1, 0} || fault.Thread != [3]int{3, 1, 0} || fault.Calls != "" {
			t.Errorf("got %v, want a fault in thread 3,1,0 of group 2,1,0", fault)
		}

		kilntest.Must(t, launchFaultyLiteral(dev, 1, nil))
		want = fmt.Sprintf("kiln: kernel faultyLiteral: kernels_test.go:%d: index out of range [0] with length 0 (at index 0)"+
			"\n\ta function in variables.faultyLiteral is called by variables.faultyLiteral at kernels_test.go:%[1]d", line("literal"))
		if err := dev.Sync(t.Context()); err == nil || err.Error() != want {
			t.Errorf("got %v\nwant %s", err, want)
		}
	})
}

func BenchmarkLaunch(b *testing.B) {
	dev, err := kiln.Open()
	if err != nil {
		b.Fatal(err)
	}
	defer dev.Close()
	for name, launch := range map[string]launcher{"none": launchPlain, "constant": launchConstants, "inline": launchScalars, "uploaded": launchNested} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				launch(dev, 0, nil) // with no indices, only the host's work is left
			}
		})
	}
}

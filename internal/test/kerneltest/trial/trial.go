package trial

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

// A Trial is a launch and what Go made of it.
type Trial struct {
	Name      string
	Launch    Launch
	Tolerance Tolerance
	Memory    []byte      // afterwards
	Faults    []abi.Fault // of every index or group that has one: a device may report any
	Output    string
}

// An Outcome is what another way of running made of a launch.
type Outcome struct {
	Memory []byte
	Fault  *abi.Fault
	Output string
}

// Run runs the case as plain Go, with subgroups of that many lanes.
func (c *Case) Run(lanes int) *Trial {
	launch, memory, values := c.pack()
	t := &Trial{Name: c.Name, Launch: launch, Tolerance: c.Tolerance, Memory: memory, Output: c.Output}
	args := append([]reflect.Value{{}}, values...)
	for unit := range c.Extent[0] * c.Extent[1] * c.Extent[2] {
		err := cputhread.Catch(func() error { return c.runUnit(unit, lanes, args) })
		if fault, ok := errors.AsType[*abi.Fault](err); ok {
			if !fault.Grouped {
				index := []int{unit % c.Extent[0], unit / c.Extent[0] % c.Extent[1], unit / c.Extent[0] / c.Extent[1]}
				fault.Place = abi.AtIndex(index...)
			}
			t.Faults = append(t.Faults, *fault)
		}
		if err != nil && c.Waits {
			break
		}
	}
	return t
}

func (c *Case) runUnit(unit, lanes int, args []reflect.Value) error {
	x, y, z := unit%c.Extent[0], unit/c.Extent[0]%c.Extent[1], unit/c.Extent[0]/c.Extent[1]
	switch c.kernel.Type().In(0) {
	case reflect.TypeFor[gpu.Thread]():
		grid := cputhread.Grid{Groups: c.Extent, Size: c.Group, Lanes: lanes}
		return cputhread.Run(grid, unit, unit+1, func(t gpu.Thread) {
			c.kernel.Call(append([]reflect.Value{reflect.ValueOf(t)}, args[1:]...))
		})
	case reflect.TypeFor[gpu.XYZ]():
		args[0] = reflect.ValueOf(gpu.XYZ{X: x, Y: y, Z: z})
	case reflect.TypeFor[gpu.XY]():
		args[0] = reflect.ValueOf(gpu.XY{X: x, Y: y})
	default:
		args[0] = reflect.ValueOf(x)
	}
	c.kernel.Call(args)
	return nil
}

// Check returns how an outcome differs from Go's, or nil.
func (t *Trial) Check(got *Outcome) error {
	if err := errors.Join(t.checkFault(got.Fault), t.checkOutside(got.Memory)); err != nil || got.Fault != nil {
		return err
	}
	if !slices.Equal(slices.Sorted(strings.Lines(got.Output)), slices.Sorted(strings.Lines(t.Output))) {
		return fmt.Errorf("printed %q, but Go prints %q", got.Output, t.Output)
	}
	return t.checkBuffers(got.Memory)
}

func (t *Trial) checkFault(got *abi.Fault) error {
	switch {
	case got == nil && len(t.Faults) == 0:
		return nil
	case got == nil:
		return fmt.Errorf("no fault, but Go has %q", describe(t.Faults[0]))
	case len(t.Faults) == 0:
		return fmt.Errorf("fault %q, but Go has none", describe(*got))
	case !slices.ContainsFunc(t.Faults, func(f abi.Fault) bool { return describe(f) == describe(*got) }):
		return fmt.Errorf("fault %q, but Go has %q", describe(*got), describe(t.Faults[0]))
	}
	return nil
}

var callPlace = regexp.MustCompile(`\S+\n`)

// describe gives what two reports of one fault must agree on. Go stops a group at its first fault, so
// another thread's would not be listed; and its runtime has its own names for inlined function literals.
func describe(f abi.Fault) string {
	return fmt.Sprintf("%s:%d: %s, at index %v of group %v, through %q", f.File, f.Line, f.Message, f.Index, f.Group, callPlace.FindAllString(f.Calls, -1))
}

// checkOutside looks at the guards, which not even a launch that faults may write.
func (t *Trial) checkOutside(got []byte) error {
	outside := slices.Clone(got)
	for _, a := range t.Launch.Args {
		copy(outside[a.Offset:a.End()], t.Launch.Memory[a.Offset:])
	}
	for i, b := range outside {
		if b != t.Launch.Memory[i] {
			return fmt.Errorf("byte %d of memory was written, and is in no buffer", i)
		}
	}
	return nil
}

const shownDifferences = 6

func (t *Trial) checkBuffers(got []byte) error {
	var shown []string
	count := 0
	for n, a := range t.Launch.Args {
		if bytes.Equal(got[a.Offset:a.End()], t.Memory[a.Offset:a.End()]) {
			continue
		}
		for i := range a.Len {
			for j, f := range a.Fields {
				at := a.Offset + i*a.Stride + f.Offset
				x, y := bitsOf(got[at:][:f.Kind.Size]), bitsOf(t.Memory[at:][:f.Kind.Size])
				if f.Kind.agree(x, y, t.Tolerance) {
					continue
				}
				if count++; count <= shownDifferences {
					shown = append(shown, fmt.Sprintf("argument %d (%s), element %d, number %d: %s, but Go has %s",
						n, a.Name, i, j, f.Kind.format(x), f.Kind.format(y)))
				}
			}
		}
	}
	if count > 0 {
		return fmt.Errorf("%d numbers differ:\n\t%s", count, strings.Join(shown, "\n\t"))
	}
	return nil
}

package main

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/gokiln/kiln"
)

var (
	seed         = flag.Uint64("seed", 1, "draws the shapes of the sweeps")
	shapePattern = patternFlag("shapes", "of the rows that sweep over shapes, time only the lines that match this `regexp`")
)

// A shape is one line of a sweep. Its exported fields reach the row's Python peer, through common.shapes.
type shape interface{ title() string }

// shapeLists has what the peer of each sweep is told.
var shapeLists = map[string]func() any{}

// registerSweep registers a row that times some shapes, of which list may draw some at random.
func registerSweep[S shape](name string, list func(random *rand.Rand) []S, run func(t *trial, s S) error) {
	chosen := func() []S {
		return slices.DeleteFunc(list(rand.New(rand.NewPCG(*seed, 0))), func(s S) bool { return !(*shapePattern).MatchString(s.title()) })
	}
	shapeLists[name] = func() any {
		pairs := [][2]any{}
		for _, s := range chosen() {
			pairs = append(pairs, [2]any{s.title(), s})
		}
		return pairs
	}
	register(name, func(t *trial) (err error) {
		t.inputs = map[reflect.Type]any{}
		for _, s := range chosen() {
			err = errors.Join(err, run(t, s))
		}
		return err
	})
}

// sweepInput returns the first n values of element. It must be the same function for all of a sweep's shapes,
// which share one buffer of each type, since filling it takes far longer than timing a shape.
func sweepInput[T any](t *trial, n int, element func(i int) T) (*kiln.Buffer[T], error) {
	b, _ := t.inputs[reflect.TypeFor[T]()].(*kiln.Buffer[T])
	if b.Len() < n {
		longer, err := kiln.Upload(t.dev, tabulate(n, element))
		if err := errors.Join(err, b.Close()); err != nil {
			return nil, err
		}
		b, t.inputs[reflect.TypeFor[T]()] = longer, longer
	}
	return b.Slice(0, n), nil
}

// writeShapes leaves each sweep's shapes beside the peers.
func writeShapes(dir string) error {
	for name, list := range shapeLists {
		text, err := json.Marshal(list())
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name+".json"), text, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logUniform draws a size from lo to hi, with each doubling equally likely.
func logUniform(random *rand.Rand, lo, hi int) int {
	return int(float64(lo) * math.Pow(float64(hi)/float64(lo), random.Float64()))
}

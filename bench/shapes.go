package main

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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
		for _, s := range chosen() {
			err = errors.Join(err, run(t, s))
		}
		return err
	})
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

package engine

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A shaped kernel takes a number, a buffer that it reads and one that it writes. It notes what it is compiled for.
type shaped struct {
	*program
	compiled []abi.Shape
	fail     error
}

func loadShaped(d *Device) *shaped {
	const number, src, dst = 40, 48, 64
	d.traits.Info.Software = false
	k := &shaped{}
	k.program = must(d.Load(&driver.Kernel{Name: "k", Compile: func(t abi.Target) (*abi.Program, error) {
		if t.Shape.Known() {
			k.compiled = append(k.compiled, t.Shape)
		}
		return &abi.Program{Axes: 1, Group: [3]int{256, 1, 1}, Tile: [3]int{256, 1, 1}, Size: 80, Inline: 80, Shapes: abi.Shapes{
			Integers: []abi.Field{{Offset: number, Size: 4}, {Offset: src + abi.BufferLength, Size: 8}},
			Buffers:  []abi.BufferField{{Offset: src, Stride: 4}, {Offset: dst, Stride: 4, Written: true}},
		}}, k.fail
	}})).(*program)
	return k
}

func shapedArgs(number byte, src, dst uint64) []byte {
	return abi.AppendBuffer(abi.AppendBuffer(append(make([]byte, 40), number), src, 100), dst, 100)
}

// isSpecialized reports whether a launch gets a variant, and lets any compiler that it starts finish.
func (k *shaped) isSpecialized(extent int, args []byte) bool {
	defer synctest.Wait()
	return k.best(&[3]int{extent, 1, 1}, args, false) != k.program
}

func TestHotShapeGetsItsOwnCode(t *testing.T) {
	onFake(t, func(t *testing.T, _ *fake, d *Device, _ *Queue) {
		k, args := loadShaped(d), shapedArgs(7, 1024, 2052)
		for i, want := range []bool{false, false, true} {
			if k.isSpecialized(hotWork, args) != want {
				t.Errorf("launch %d: want specialised code: %v", i, want)
			}
		}
		want := abi.Shape{Extent: [3]int{hotWork, 1, 1}, Integers: []abi.Fixed{{Offset: 40, Bits: 7}, {Offset: 56, Bits: 100}},
			Aligned: []int{48}, Apart: true, MaxGroups: d.traits.MaxGroups}
		if !reflect.DeepEqual(k.compiled, []abi.Shape{want}) {
			t.Errorf("compiled for %+v, want %+v", k.compiled, want)
		}
		if !k.isSpecialized(hotWork, shapedArgs(7, 4096, 4)) {
			t.Error("other addresses with the same shape get the general code")
		}
		for name, other := range map[string][]byte{
			"another number": shapedArgs(8, 1024, 2052), "another alignment": shapedArgs(7, 1028, 2052), "an overlap": shapedArgs(7, 1024, 1420),
		} {
			if k.isSpecialized(hotWork, other) {
				t.Errorf("%s gets code that is not for it", name)
			}
		}
		if k.isSpecialized(hotWork+1, args) {
			t.Error("another extent gets code that is not for it")
		}
	})
}

func TestGraphWaitsForTheCodeOfALargeLaunch(t *testing.T) {
	onFake(t, func(t *testing.T, _ *fake, d *Device, _ *Queue) {
		k := loadShaped(d)
		for extent, want := range map[int]bool{leastRecorded - 1: false, leastRecorded: true} {
			launch := &driver.Launch{Program: k.program, Extent: [3]int{extent, 1, 1}, Args: shapedArgs(7, 0, 1024)}
			g := must(d.NewGraph([]driver.Command{{Launch: launch}})).(*graph)
			if got := g.launches[0].program != k.program; got != want {
				t.Errorf("%d indices have specialised code: %v, want %v", extent, got, want)
			}
		}
	})
}

func TestSmallLaunchesAreNotWatched(t *testing.T) {
	onFake(t, func(t *testing.T, _ *fake, d *Device, _ *Queue) {
		k := loadShaped(d)
		for range 2 * hotWork / leastWatched {
			k.isSpecialized(leastWatched-1, shapedArgs(7, 0, 0))
		}
		if len(k.compiled) > 0 {
			t.Errorf("compiled for %+v", k.compiled)
		}
	})
}

func TestChangingNumberIsLeftOut(t *testing.T) {
	onFake(t, func(t *testing.T, _ *fake, d *Device, _ *Queue) {
		k := loadShaped(d)
		for step := range byte(100) {
			k.isSpecialized(hotWork, shapedArgs(step, 1024, 2048))
		}
		if len(k.compiled) != 1 || !slices.Equal(k.compiled[0].Integers, []abi.Fixed{{Offset: 56, Bits: 100}}) || !k.isSpecialized(hotWork, shapedArgs(200, 1024, 2048)) {
			t.Errorf("compiled for %+v", k.compiled)
		}
	})
}

func TestCompilingIsBounded(t *testing.T) {
	for _, fail := range []error{nil, errors.New("no code")} {
		onFake(t, func(t *testing.T, _ *fake, d *Device, _ *Queue) {
			k := loadShaped(d)
			k.fail = fail
			for i := range 3000 {
				if k.isSpecialized(hotWork+i/500, shapedArgs(byte(i/3), 1024+uint64(i/1000), 2048)) && fail != nil {
					t.Fatal("code that could not be compiled is used")
				}
			}
			if n := len(k.compiled); n != maxExact+maxCommon {
				t.Errorf("compiled %d times", n)
			}
			k.Free()
		})
	}
}

func TestWatchingAllocatesNothing(t *testing.T) {
	_, d, _ := openFake(t)
	k, args := loadShaped(d), shapedArgs(0, 1024, 2048)
	if n := testing.AllocsPerRun(100, func() {
		args[40]++
		k.best(&[3]int{leastWatched, 1, 1}, args, false)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

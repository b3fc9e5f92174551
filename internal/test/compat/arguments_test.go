package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/ptx"
	"github.com/gokiln/kiln/spirv"
)

// A host that was written to read the stored JSON must find all the same fields in today's.
func TestArgumentJSONKeepsItsFields(t *testing.T) {
	k := storedKernel(t, "Saxpy.kir")
	address, errAddress := spirv.Compile(k, spirv.Options{})
	descriptor, errDescriptor := spirv.Compile(k, spirv.Options{ABI: spirv.Descriptor})
	cuda, errCUDA := ptx.Compile(k, ptx.Options{})
	builder, errBuilder := metal.NewBuilder(metal.Options{})
	if err := errors.Join(errAddress, errDescriptor, errCUDA, errBuilder); err != nil {
		t.Fatal(err)
	}
	errKernel := builder.AddKernel(k)
	library, errLibrary := builder.Library("Saxpy")
	if err := errors.Join(errKernel, errLibrary); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string][]byte{"address": address.JSON, "descriptor": descriptor.JSON, "ptx": cuda.JSON, "metal": library.JSON} {
		var old, now any
		if err := errors.Join(json.Unmarshal(stored(t, name+".json"), &old), json.Unmarshal(text, &now)); err != nil {
			t.Fatal(err)
		}
		compareJSON(t, name, old, now)
	}
}

// compareJSON lets offsets, sizes and requirements change, since hosts read those, but not the
// format's number or the words that describe a parameter.
func compareJSON(t *testing.T, path string, old, now any) {
	if reflect.TypeOf(old) != reflect.TypeOf(now) {
		t.Errorf("%s was %v, and is %v", path, old, now)
		return
	}
	switch old := old.(type) {
	case map[string]any:
		for key, value := range old {
			compareJSON(t, path+"."+key, value, now.(map[string]any)[key])
		}
	case []any:
		now := now.([]any)
		if strings.HasSuffix(path, ".parameters") && len(now) != len(old) {
			t.Errorf("%s had %d entries, and has %d", path, len(old), len(now))
		}
		for i := range min(len(old), len(now)) {
			compareJSON(t, fmt.Sprintf("%s[%d]", path, i), old[i], now[i])
		}
	default:
		_, isNumber := old.(float64)
		if old != now && (strings.HasSuffix(path, ".format") || !isNumber && strings.Contains(path, ".parameters")) {
			t.Errorf("%s was %v, and is %v", path, old, now)
		}
	}
}

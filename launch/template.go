package launch

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// A Template is a kernel that is marked ondemand. It has no IR of its own: the packages whose calls
// give it types and functions [Provide] its instances.
type Template struct {
	Package, Name string
	Version       string // a digest of its source

	found sync.Map // from a choice to its *Instance
}

// A choice is the types and functions of one launch, in a form that is quick to look up.
type choice struct {
	types     reflect.Type
	functions [stored.MaxFunctions]uintptr
}

// An Instance is a template with its types and functions fixed.
type Instance struct {
	Key string // see [stored.InstanceKey]
	// Functions has those that their names and signatures do not tell apart, and nil for the others.
	Functions []any
	Writes    string // has a "w" for each buffer that it writes, and an "r" for each other one

	Kernel *Kernel
	Number int // in Kernel

	version string
}

var provided struct {
	sync.Mutex
	byKey map[string][]*Instance
}

// Provide makes the instances in k known to their template, which had the given version.
// In a command, mainPath is its import path, which the linker may have replaced with "main".
func Provide(k *Kernel, version, mainPath string, instances ...Instance) struct{} {
	_, k.launcher, _, _ = runtime.Caller(1)
	provided.Lock()
	defer provided.Unlock()
	if provided.byKey == nil {
		provided.byKey = map[string][]*Instance{}
	}
	for number := range instances {
		instance := &instances[number]
		instance.Kernel, instance.Number, instance.version = k, number, version
		for _, key := range slices.Compact([]string{instance.Key, stored.KeyInCommand(instance.Key, mainPath)}) {
			key = k.Package + "." + k.Name + key
			provided.byKey[key] = append(provided.byKey[key], instance)
		}
	}
	return struct{}{}
}

// Find returns the instance for some functions, and for the type arguments that are the parameters
// of F, a function type. If there is none, it returns one whose launch says so.
func Find[F any](t *Template, functions ...any) *Instance {
	c := choice{types: reflect.TypeFor[F]()}
	for i, f := range functions {
		c.functions[i] = reflect.ValueOf(f).Pointer()
	}
	return t.find(c, len(functions))
}

func (t *Template) find(c choice, functions int) *Instance {
	if known, ok := t.found.Load(c); ok {
		return known.(*Instance)
	}
	instance, err := t.search(slices.Collect(c.types.Ins()), c.functions[:functions])
	if err != nil {
		missing := &Kernel{Package: t.Package, Name: t.Name}
		missing.once.Do(func() { missing.err = err })
		return &Instance{Kernel: missing}
	}
	t.found.Store(c, instance)
	return instance
}

func (t *Template) search(types []reflect.Type, functions []uintptr) (*Instance, error) {
	var typeKeys, names, shown []string
	for _, typ := range types {
		typeKeys, shown = append(typeKeys, stored.TypeKey(typ)), append(shown, typ.String())
	}
	for _, code := range functions {
		if code == 0 {
			return nil, errors.New("the function is nil")
		}
		name := runtime.FuncForPC(code).Name()
		names, shown = append(names, name), append(shown, name[strings.LastIndexByte(name, '/')+1:])
	}
	provided.Lock()
	candidates := provided.byKey[t.Package+"."+t.Name+stored.InstanceKey(typeKeys, names)]
	provided.Unlock()

	what := strings.Join(shown, " and ")
	err := fmt.Errorf(`no instance was generated for %s: run "kiln gen" in the package whose call names them`, what)
	// The last to be initialised is the nearest to the user's own code.
	for _, instance := range slices.Backward(candidates) {
		switch {
		case !instance.has(functions):
		case instance.version == t.Version:
			return instance, nil
		default:
			err = fmt.Errorf(`%s is stale: its instance for %s is from another version of %s; run "kiln gen"`, instance.Kernel.launcher, what, t.Package)
		}
	}
	return nil, err
}

func (i *Instance) has(functions []uintptr) bool {
	for n, f := range i.Functions {
		if f != nil && reflect.ValueOf(f).Pointer() != functions[n] {
			return false
		}
	}
	return true
}

// Access returns what the instance may do to one of its buffers, counted from 0.
func (i *Instance) Access(buffer int) Access {
	return buffer < len(i.Writes) && i.Writes[buffer] == 'w'
}

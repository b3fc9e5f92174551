package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/metallib"
)

type argumentEntry struct {
	Position     int64  `json:"position"`
	Name         string `json:"name"`
	Kind         string `json:"kind"` // "buffer", "texture", "thread_position_in_grid" and so on
	Type         string `json:"type"`
	Slot         *int64 `json:"slot,omitempty"`
	Access       string `json:"access,omitempty"`
	AddressSpace string `json:"address_space,omitempty"`
	Size         int64  `json:"size,omitempty"`
	Alignment    int64  `json:"alignment,omitempty"`
}

func (e argumentEntry) String() string {
	kind := plain(e.Kind)
	if e.Slot != nil {
		kind += fmt.Sprintf(" %d", *e.Slot)
	}
	return fmt.Sprintf("%d%s: ", e.Position, when(e.Name != "", " "+plain(e.Name))) + phrases(kind, when(e.Type != "", plain(e.Type)),
		e.AddressSpace, e.Access, when(e.Size > 0, fmt.Sprintf("size %d, alignment %d", e.Size, e.Alignment)))
}

// maxModuleSize bounds the modules that are parsed, since one takes many times its size in memory.
const maxModuleSize = 16 << 20

var errLargeModule = errors.New("the module is larger than the limit of 16 MiB")

// An argumentFinder parses each module of a library once, and forgets it after its last function.
type argumentFinder struct {
	users  map[*metallib.Blob]int
	parsed map[*metallib.Blob]*parsedModule
}

type parsedModule struct {
	entryPoints map[string]entryPoint
	err         error
}

type entryPoint struct {
	params    []*llvm.Param
	arguments []llvm.Value
}

func newArgumentFinder(l *metallib.Library) *argumentFinder {
	a := &argumentFinder{map[*metallib.Blob]int{}, map[*metallib.Blob]*parsedModule{}}
	for _, f := range l.Functions {
		a.users[f.Module]++
	}
	return a
}

// of returns a function's arguments. AIR describes none for plain functions.
func (a *argumentFinder) of(f *metallib.Function) ([]argumentEntry, error) {
	if f.Module == nil {
		return nil, nil
	}
	m := a.parsed[f.Module]
	if m == nil {
		m = new(parsedModule)
		m.entryPoints, m.err = readEntryPoints(f.Module)
		a.parsed[f.Module] = m
	}
	a.users[f.Module]--
	if a.users[f.Module] == 0 {
		delete(a.parsed, f.Module)
	}
	e := m.entryPoints[f.Name]
	delete(m.entryPoints, f.Name) // so that repeating a name cannot multiply the listing
	var arguments []argumentEntry
	for i, op := range e.arguments {
		if n, ok := op.(*llvm.Node); ok && n != nil {
			argument := argumentOf(int64(i), n.Ops)
			// Before AIR 2.5 only the parameter's type has the address space.
			if at := argument.Position; argument.AddressSpace == "" && strings.HasSuffix(argument.Kind, "buffer") && at >= 0 && at < int64(len(e.params)) {
				argument.AddressSpace = addressSpaces[int64(e.params[at].Typ.AddrSpace)]
			}
			arguments = append(arguments, argument)
		}
	}
	return arguments, m.err
}

// readEntryPoints reads the nodes {function, results, arguments} of air.kernel, air.vertex and their kin.
func readEntryPoints(module *metallib.Blob) (map[string]entryPoint, error) {
	if module.Size() > maxModuleSize {
		return nil, errLargeModule
	}
	data, err := module.Bytes()
	if err != nil {
		return nil, err
	}
	m, err := bitcode.Read("module", data)
	if err != nil {
		return nil, err
	}
	found := map[string]entryPoint{}
	for _, named := range m.NamedMetadata {
		for _, n := range named.Nodes {
			if n == nil || len(n.Ops) < 3 || !strings.HasPrefix(named.Name, "air.") {
				continue
			}
			f, isFunction := n.Ops[0].(*llvm.Function)
			if list, _ := n.Ops[2].(*llvm.Node); isFunction && list != nil {
				found[f.Name] = entryPoint{f.Params, list.Ops}
			}
		}
	}
	return found, nil
}

var (
	accesses      = []string{"air.read", "air.write", "air.read_write", "air.sample"}
	addressSpaces = map[int64]string{1: "device", 2: "constant", 3: "threadgroup"}
)

// argumentOf reads a position, a kind, and then keys of which some are followed by a value.
func argumentOf(index int64, ops []llvm.Value) argumentEntry {
	const mostOperands = 64 // more than Apple writes; many arguments could share one long node
	ops = ops[:min(len(ops), mostOperands)]
	text := func(i int) string {
		s, _ := ops[min(i, len(ops)-1)].(llvm.MDString)
		return shortened(string(s))
	}
	number := func(i int) *int64 {
		if n, ok := ops[min(i, len(ops)-1)].(*llvm.IntConst); ok {
			return new(n.V)
		}
		return nil
	}
	e := argumentEntry{Position: index}
	for i := range ops {
		switch key, value := text(i), *cmp.Or(number(i+1), new(int64)); {
		case i == 0 && number(0) != nil:
			e.Position = *number(0)
		case key == "air.function_constant": // comes before the kind, when a constant enables the argument
		case e.Kind == "":
			e.Kind = strings.TrimPrefix(key, "air.")
		case key == "air.arg_name":
			e.Name = text(i + 1)
		case key == "air.arg_type_name":
			e.Type = text(i + 1)
		case key == "air.location_index":
			e.Slot = number(i + 1)
		case key == "air.address_space":
			e.AddressSpace = addressSpaces[value]
		case key == "air.arg_type_size":
			e.Size = value
		case key == "air.arg_type_align_size":
			e.Alignment = value
		case slices.Contains(accesses, key):
			e.Access = strings.TrimPrefix(key, "air.")
		}
	}
	return e
}

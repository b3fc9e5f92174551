package launch

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

// Variables are pointers to the package variables that a kernel uses.
type Variables []any

// A stock is what was stored for a kernel, and its code.
type stock struct {
	sources  *stored.Sources
	launcher string // the generated file
	variants []driver.Kernel
	source   func(number int) (*ir.Kernel, error)
	maps     variables.MapCopier
}

// A reader gives the launches of one instance their package variables.
type reader func() (*reading, error)

// A chooser is the state behind a reader.
type chooser struct {
	latest atomic.Pointer[reading]

	mu    sync.Mutex
	forms []*form // those that have not been ruled out, the fastest first
}

// A form is compiled code, and the variables that it uses.
type form struct {
	variables.Uses
	kernel    *driver.Kernel
	source    func() (*ir.Kernel, error)
	constants []variables.Root
	watched   []variables.Root // the constants that each launch compares
	live      []variables.Root
}

// A reading is the variables at one time, and the form that suits them.
type reading struct {
	*form
	image           host.Image
	constants, live *variables.Snapshot
}

func (r *reading) current() bool { return r.constants.Current() && r.live.Current() }

// read allocates nothing unless a variable has changed.
func (r *chooser) read() (*reading, error) {
	if latest := r.latest.Load(); latest != nil && latest.current() {
		return latest, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	latest, now := r.latest.Load(), &reading{}
	if latest != nil && latest.current() { // another launch has just read them
		return latest, nil
	}
	// A fingerprint misses some writes, as to a slice's spare capacity, so any write rules a form out if another is left.
	if latest != nil && latest.form == r.forms[0] && !latest.constants.Current() && len(r.forms) > 1 {
		r.forms = r.forms[1:]
	}
	if latest != nil && latest.form == r.forms[0] && latest.constants.Current() {
		now.form, now.constants = latest.form, latest.constants
	} else if err := r.choose(now); err != nil {
		return nil, err
	}
	if err := now.capture(); err != nil {
		return nil, err
	}
	r.latest.Store(now)
	return now, nil
}

// choose finds the first form whose constants are the program's.
func (r *chooser) choose(now *reading) error {
	for {
		f := r.forms[0]
		differing := f.differing()
		if differing < 0 {
			now.form, now.constants = f, variables.Watch(&f.ConstantLayout, f.watched)
			return nil
		}
		if len(r.forms) == 1 {
			return fmt.Errorf("package variable %s is not as its source first sets it, and the kernel could be compiled only for that value; "+
				`run "kiln gen" if the source has changed, or else pass the value as an argument`, f.Constants[differing].Name)
		}
		r.forms = r.forms[1:]
	}
}

// differing returns the number of a constant that has another value in the program, or -1.
func (f *form) differing() int {
	for i, root := range f.constants {
		if variables.Fingerprint(&f.ConstantLayout, variables.Host{Layout: &f.ConstantLayout}, root.At, root.Type) != f.Constants[i].Fingerprint {
			return i
		}
	}
	return -1
}

func (r *reading) capture() (err error) {
	roots := slices.Clone(r.form.live)
	for i := range roots {
		if r.Live[i].Captured {
			roots[i].At = variables.CapturedBy(roots[i].At)
		}
	}
	r.live, err = variables.Capture(&r.LiveLayout, roots, r.Size)
	if err != nil {
		return err
	}
	r.image = host.Image{Inline: r.Inline, Record: r.record}
	if len(roots) > 0 {
		r.image.Data = r.live.Image
	}
	return nil
}

// readers returns a reader for each instance.
func (pointers Variables) readers(k stock) ([]reader, error) {
	all, doubts := k.sources.Variables, checkWitnesses(k.sources, k.launcher)
	if len(all.Names) != len(pointers) {
		return nil, errMismatch
	}
	var err error
	rootOf := func(v variables.Variable, l *variables.Layout, sized bool) variables.Root {
		pointer := reflect.ValueOf(pointers[slices.Index(all.Names, stored.Name{Package: v.Package, Key: v.Name})])
		// A variable that is reached through the linker shows no size.
		if size := int64(pointer.Type().Elem().Size()); sized && size != 0 && size != l.Types[v.Type].HostSize {
			err = fmt.Errorf(`the launcher is stale: package variable %s has another type; run "kiln gen"`, v.Name)
		}
		return variables.Root{Name: v.Name, At: pointer.UnsafePointer(), Type: v.Type}
	}
	readers := make([]reader, len(all.Forms))
	for i, forms := range all.Forms {
		var stale error
		r := &chooser{}
		readers[i] = r.read
		for _, described := range forms {
			if stale = doubts.ruleOut(described); stale != nil {
				continue
			}
			f := &form{Uses: described.Uses, kernel: &k.variants[described.Number]}
			f.LiveLayout.CopyMap = k.maps
			f.source = sync.OnceValues(func() (*ir.Kernel, error) { return k.source(described.Number) })
			for _, c := range f.Constants {
				root, doubted := rootOf(c.Variable, &f.ConstantLayout, true), doubts.watch[stored.Name{Package: c.Package, Key: c.Name}]
				f.constants = append(f.constants, root)
				if c.Watched || doubted || !all.HasWitness(c.Package, c.Name) {
					f.watched = append(f.watched, root)
				}
			}
			for _, v := range f.Live {
				root := rootOf(v.Variable, &f.LiveLayout, !v.Captured)
				root.Offset = v.Offset
				f.live = append(f.live, root)
			}
			r.forms = append(r.forms, f)
		}
		if len(r.forms) == 0 {
			return nil, stale
		}
	}
	return readers, err
}

// CopyMap is named by the launchers that need it, so that other programs do not link it.
func CopyMap(l *variables.Layout, at unsafe.Pointer, m *variables.MapLayout) (unsafe.Pointer, func() bool) {
	return variables.CopyMap(l, at, m)
}

// readsVariables is false on a host whose Go lays out values otherwise than a kernel, and which only runs Go code.
const readsVariables = unsafe.Sizeof(uintptr(0)) == 8

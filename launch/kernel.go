// Package launch is called by the code that "kiln gen" writes, and by nothing else.
// Its API may change with the format's number. Programs use package kiln and their launchers.
package launch

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

// A generated file names the constant of its own format, so that it does not compile with a Kiln
// that cannot run it. An older format's constant is the advice that Go's compiler then prints.
const (
	Format1 = "this launcher is from an older Kiln: run 'go tool kiln gen'"
	Format2 = 2
)

// A Kernel is what "kiln gen" made of one function.
type Kernel struct {
	Format        int
	Package, Name string
	IR            *string // the kernel's archive
	Lines         *Lines

	// These bring in code that few kernels need, so that only programs which launch those link it.
	Tiles     func()                                        // [Tiles], if the kernel has any
	Variables interface{ readers(stock) ([]reader, error) } // [Variables], if it uses any
	Maps      variables.MapCopier                           // [CopyMap], if those lead to a map that launches read

	launcher string // the generated file, for instances of a [Template]
	once     sync.Once
	variants []driver.Kernel // for each set of type arguments and fixed values
	readers  []reader        // for each of those, if there are Variables
	err      error
}

// Tiles links the compiler of tiles.
func Tiles() { tiles.Link() }

// Lines gives line numbers to the IR of all kernels in one generated file.
type Lines struct {
	Table *string

	once  sync.Once
	lines stored.Lines
	err   error
}

func (l *Lines) decode() (stored.Lines, error) {
	l.once.Do(func() { l.lines, l.err = stored.DecodeLines(*l.Table) })
	return l.lines, l.err
}

// variant returns what a launch runs. If there is an error too, the kernel only has its name.
func (k *Kernel) variant(number int) (*driver.Kernel, *host.Image, error) {
	k.once.Do(k.prepareOnce)
	err := k.err
	switch {
	case err != nil:
	case k.readers == nil && number < len(k.variants):
		return &k.variants[number], nil, nil
	case number < len(k.readers):
		var now *reading
		now, err = k.readers[number]()
		if err == nil {
			return now.kernel, &now.image, nil
		}
	default:
		err = errMismatch
	}
	return &driver.Kernel{Package: k.Package, Name: k.Name}, nil, err
}

var errMismatch = errors.New(`the stored IR is not this launcher's; run "kiln gen"`)

func (k *Kernel) prepareOnce() { k.err = k.prepare(cmp.Or(k.launcher, launcherFile())) }

// prepare runs at the first launch. The IR stays packed until a device misses its code in the cache.
func (k *Kernel) prepare(launcher string) error {
	if k.Format != stored.Format {
		return fmt.Errorf(`the launcher has format %d, and this version of Kiln runs format %d: run "kiln gen"`, k.Format, stored.Format)
	}
	archive, err := stored.Open(*k.IR)
	if err != nil {
		return err
	}
	sources, err := archive.Sources()
	if err != nil {
		return err
	}
	all, err := k.Lines.decode()
	if err != nil {
		return err
	}
	lines := sources.Lines(all)
	if err := checkSources(sources, launcher, lines); err != nil {
		return err
	}
	digest := sync.OnceValue(func() []byte {
		sum := sha256.New()
		io.WriteString(sum, *k.IR)
		sum.Write(lines.Encode())
		return sum.Sum(nil)
	})
	if k.Tiles != nil {
		k.Tiles()
	}
	k.variants = make([]driver.Kernel, archive.Instances())
	for i := range k.variants {
		code := &target.Kernel{
			Digest: func() [sha256.Size]byte {
				return sha256.Sum256(append(binary.AppendUvarint(nil, uint64(i)), digest()...))
			},
			Source: func() (*ir.Kernel, error) { return archive.Instance(i, lines) },
		}
		k.variants[i] = driver.Kernel{Package: k.Package, Name: k.Name, Compile: code.Compile, Inspect: code.Inspect, Fuser: code}
	}
	if sources.Variables == nil || !readsVariables {
		return nil
	}
	if k.Variables == nil {
		return errMismatch
	}
	source := func(i int) (*ir.Kernel, error) { return archive.Instance(i, lines) }
	k.readers, err = k.Variables.readers(stock{sources, launcher, k.variants, source, k.Maps})
	return err
}

// launcherFile returns the path of the generated file that called this package.
func launcherFile() string {
	chain := make([]uintptr, 16)
	frames := runtime.CallersFrames(chain[:runtime.Callers(1, chain)])
	const self = "github.com/gokiln/kiln/launch."
	for {
		frame, more := frames.Next()
		if frame.Function == self+"Elements" || frame.Function == self+"Groups" || !more {
			frame, _ = frames.Next()
			return frame.File
		}
	}
}

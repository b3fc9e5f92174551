package metal

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/emit"
	"github.com/gokiln/kiln/internal/backend/metal/pass"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/verify"
	"github.com/gokiln/kiln/metallib"
)

// A Builder collects the functions of a library. The same calls always give the same bytes.
type Builder struct {
	config       pass.Config
	warn         func(error)
	functions    []*metallib.Function
	descriptions []function
}

// NewBuilder returns an empty builder, or an error if the release of macOS is unknown.
func NewBuilder(opts Options) (*Builder, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return &Builder{config: config, warn: opts.Warn}, nil
}

// AddKernel verifies, optimises and translates a kernel, which it does not change.
// A kernel that passes one of Metal's limits, is an *ir.Error.
func (b *Builder) AddKernel(k *ir.Kernel) error {
	if err := ir.Verify(k); err != nil {
		return err
	}
	emitted, err := emit.Kernel(k, emit.Options{Fences: b.config.Language.Compare(air.Fences) >= 0, Matrices: true})
	if limit, ok := errors.AsType[*emit.LimitError](err); ok {
		return limit.Refusal
	}
	if err != nil {
		return err
	}
	if v := emitted.Float64; v != nil && b.warn != nil {
		b.warn(&ir.Error{Pos: v.Pos, Message: "kernel " + k.Name + " computes in float64, which Metal does in software, at about 100 instructions for each operation"})
	}
	config := b.config
	config.Kernels = nil
	if err := b.compile(emitted.Module, config, pass.ForKilnIR); err != nil {
		return err
	}
	b.descriptions[len(b.descriptions)-1].Launch = emitted.Manifest
	return nil
}

// AddModule verifies a module, takes it to AIR in place, and adds its kernels, or else its plain functions.
// A module that already describes its kernels in AIR's metadata is added as it is.
func (b *Builder) AddModule(m *llvm.Module) error {
	if err := verify.Check(m); err != nil {
		return err
	}
	if len(m.Named("air.kernel")) > 0 {
		return b.addFinished(m)
	}
	if !slices.ContainsFunc(m.Functions, func(f *llvm.Function) bool { return !f.IsDeclaration() }) && len(b.config.Kernels) == 0 {
		return air.Errorf(m, nil, "the module defines no function")
	}
	return b.compile(m, b.config, pass.All)
}

func (b *Builder) compile(m *llvm.Module, config pass.Config, steps []pass.Pass) error {
	return runPasses(m, config, steps, func() error {
		if err := errors.Join(verify.Check(m), CheckModule(m)); err != nil {
			return err
		}
		return b.store(m, nil)
	})
}

func (b *Builder) addFinished(m *llvm.Module) error {
	if err := CheckModule(m); err != nil {
		return err
	}
	if version, _ := air.Versions(m); version.Compare(b.config.AIR) > 0 {
		return air.Errorf(m, nil, "the module is already AIR %v, which is too new for macOS %v", version, b.config.MacOS)
	}
	kernels := m.Named("air.kernel")
	for _, name := range b.config.Kernels {
		if !slices.ContainsFunc(kernels, func(n *llvm.Node) bool { return air.Entry{Node: n}.Function().Name == name }) {
			return air.Errorf(m, nil, "the module is already AIR, and has no kernel called %q", name)
		}
	}
	return b.store(m, b.config.Kernels)
}

// store adds each kernel, or only those named, with a module of its own. Plain functions share one.
func (b *Builder) store(m *llvm.Module, only []string) error {
	kernels := m.Named("air.kernel")
	if len(kernels) == 0 {
		plain := slices.DeleteFunc(slices.Clone(m.Functions), func(f *llvm.Function) bool { return !pass.IsExported(f) || f.Name == "" })
		if len(plain) == 0 {
			return air.Errorf(m, nil, "the module has no kernel, and no function that is visible outside it")
		}
		return b.add(m, metallib.Plain, plain, function{Kind: "plain"})
	}
	for _, n := range kernels {
		entry, own := air.Entry{Node: n}, m
		if len(only) > 0 && !slices.Contains(only, entry.Function().Name) {
			continue
		}
		if len(kernels) > 1 {
			own = pass.Extract(m, entry)
		}
		own.SourceFilename = entry.Function().Name // as Apple has it, and free of paths
		if err := b.add(own, metallib.Kernel, []*llvm.Function{entry.Function()}, describe(own, entry)); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) add(m *llvm.Module, kind metallib.FunctionType, entries []*llvm.Function, description function) error {
	code, err := bitcode.Write(m)
	if err != nil {
		return err
	}
	blob := metallib.NewModule(code)
	version, language := air.Versions(m)
	for _, f := range entries {
		description.Name = f.Name
		b.descriptions = append(b.descriptions, description)
		b.functions = append(b.functions, &metallib.Function{Name: f.Name, Type: kind, AIR: version, Language: language, Module: blob})
	}
	return nil
}

// A Library is the output.
type Library struct {
	// Bytes is the .metallib file.
	Bytes []byte
	// JSON says how to bind each argument of each kernel.
	JSON []byte
}

// Library returns what has been added. One of only plain functions is a dynamic library,
// and name is the file name by which its clients will look for it.
func (b *Builder) Library(name string) (*Library, error) {
	l, err := metallib.New(b.config.MacOS, b.functions...)
	if err != nil {
		return nil, err
	}
	if len(b.functions) > 0 && !slices.ContainsFunc(b.functions, func(f *metallib.Function) bool { return f.Type != metallib.Plain }) {
		if err := makeDynamic(l, name); err != nil {
			return nil, err
		}
	}
	var out Library
	if out.Bytes, err = l.Bytes(); err != nil {
		return nil, err
	}
	out.JSON, err = b.json()
	return &out, err
}

func makeDynamic(l *metallib.Library, name string) error {
	path := "@loader_path/" + name + "\x00"
	if len(path) >= 1<<16 {
		return errors.New("the library's name is too long")
	}
	tags := append(binary.LittleEndian.AppendUint16([]byte("NAME"), uint16(len(path))), path+"ENDT"...)
	l.Type, l.Sections = metallib.Dynamic, []*metallib.Section{{Name: "HDYN", Data: metallib.NewBlob(tags)}}
	return l.DeriveUUID()
}

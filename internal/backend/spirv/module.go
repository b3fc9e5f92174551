package spirv

import (
	"encoding/binary"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// An id names a SPIR-V result. Ids and literals are both words, and instructions mix them.
type id = uint32

const (
	version15 = 0x00010500
	version16 = 0x00010600
	// The specification's universal limits.
	maxBound    = 1<<22 - 1
	maxNesting  = 1023
	maxOperands = 1<<16 - 2
	maxName     = 1 << 10
)

// A section is a run of instructions.
type section []uint32

//go:noinline
func (s *section) add(op spec.Op, operands ...uint32) {
	*s = append(append(*s, uint32(len(operands)+1)<<16|uint32(op)), operands...)
}

// A module collects the sections apart, so that code can ask for a type or a constant at any time.
type module struct {
	version      uint32
	bound        id
	capabilities map[spec.Capability]bool
	extensions   map[string]bool
	requires     map[string]bool // abi's features
	glsl         id
	interned     map[declaration]id
	scalars      [ir.F8E5M2 + 1]id
	globals      []id // the entry point's interface

	modes, strings, names, decorations, declarations section
}

// A declaration is a type or a constant, which a module may hold only once.
type declaration struct {
	op       spec.Op
	operands [3]uint32
}

func newModule() module {
	return module{
		version:      version15,
		bound:        1,
		capabilities: map[spec.Capability]bool{spec.CapabilityShader: true},
		extensions:   map[string]bool{},
		requires:     map[string]bool{},
		interned:     map[declaration]id{},
	}
}

func (m *module) newID() id {
	m.bound++
	return m.bound - 1
}

// need records a capability where it is used, with the device feature behind it and any extension.
//
//go:noinline
func (m *module) need(c spec.Capability, feature string, extensions ...string) {
	m.capabilities[c] = true
	m.requires[feature] = true
	for _, e := range extensions {
		m.extensions[e] = true
	}
}

// literal encodes text, which may come from a user's file, as a string operand.
func literal(text string) []uint32 {
	text = strings.ReplaceAll(text[:min(len(text), maxName)], "\x00", "")
	data := append([]byte(strings.ToValidUTF8(text, "")), 0, 0, 0, 0)
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return words
}

func (m *module) name(target id, name string) {
	if name != "" {
		m.names.add(spec.OpName, append([]uint32{target}, literal(name)...)...)
	}
}

//go:noinline
func (m *module) decorate(target id, d spec.Decoration, operands ...uint32) {
	m.decorations.add(spec.OpDecorate, append([]uint32{target, uint32(d)}, operands...)...)
}

// newType declares a type that equals no other, so that it can be decorated.
func (m *module) newType(op spec.Op, operands ...uint32) id {
	t := m.newID()
	m.declarations.add(op, append([]uint32{t}, operands...)...)
	return t
}

func (m *module) internType(op spec.Op, operands ...uint32) id {
	key := declaration{op: op, operands: [3]uint32{2: uint32(len(operands))}}
	copy(key.operands[:], operands)
	if m.interned[key] == 0 {
		m.interned[key] = m.newType(op, operands...)
	}
	return m.interned[key]
}

func (m *module) internConstant(op spec.Op, typ id, words ...uint32) id {
	key := declaration{op: op, operands: [3]uint32{typ}}
	copy(key.operands[1:], words)
	c := m.interned[key]
	if c == 0 {
		c = m.newID()
		m.interned[key] = c
		m.declarations.add(op, append([]uint32{typ, c}, words...)...)
	}
	return c
}

// global declares a variable outside the function.
func (m *module) global(class spec.StorageClass, typ id, name string) id {
	pointer, v := m.pointerType(class, typ), m.newID()
	m.declarations.add(spec.OpVariable, pointer, v, uint32(class))
	m.globals = append(m.globals, v)
	m.name(v, name)
	return v
}

// assemble joins the sections, in the order that the specification fixes, around one function.
func (m *module) assemble(entry id, function ...section) []uint32 {
	out := section{spec.Magic, m.version, 0, m.bound, 0}
	capabilities := slices.Collect(maps.Keys(m.capabilities))
	sort.Slice(capabilities, func(i, j int) bool { return capabilities[i] < capabilities[j] })
	for _, c := range capabilities {
		out.add(spec.OpCapability, uint32(c))
	}
	for _, e := range slices.Sorted(maps.Keys(m.extensions)) {
		out.add(spec.OpExtension, literal(e)...)
	}
	if m.glsl != 0 {
		out.add(spec.OpExtInstImport, append([]uint32{m.glsl}, literal(spec.GLSLName)...)...)
	}
	addressing, model := spec.AddressingModelLogical, spec.MemoryModelGLSL450
	if m.capabilities[spec.CapabilityPhysicalStorageBufferAddresses] {
		addressing = spec.AddressingModelPhysicalStorageBuffer64
	}
	if m.capabilities[spec.CapabilityVulkanMemoryModel] {
		model = spec.MemoryModelVulkan
	}
	out.add(spec.OpMemoryModel, uint32(addressing), uint32(model))
	out.add(spec.OpEntryPoint, slices.Concat([]uint32{uint32(spec.ExecutionModelGLCompute), entry}, literal(entryName), m.globals)...)
	return slices.Concat(append([]section{out, m.modes, m.strings, m.names, m.decorations, m.declarations}, function...)...)
}

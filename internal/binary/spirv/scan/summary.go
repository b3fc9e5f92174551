package scan

import (
	"cmp"
	"io"
	"slices"

	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

// A Summary is what a host must know in order to use a module.
type Summary struct {
	Header
	Capabilities []spec.Capability
	Extensions   []string
	EntryPoints  []EntryPoint
	Bindings     []Binding // by set and number
}

// An EntryPoint is a function that a pipeline can start.
type EntryPoint struct {
	Name      string
	Model     spec.ExecutionModel
	GroupSize []uint32 // three numbers, with specialisation constants at their defaults; nil if not stated as constants

	function uint32
}

// A Binding is a variable that the host binds through a descriptor set.
type Binding struct {
	Set, Number uint32
	Name        string // the variable's, or else its type's
	Kind        string // such as "storage buffer"
	Array       bool
	Length      uint32 // of an array; zero if the module leaves it open
	ReadOnly    bool
}

// An entity gathers what the module says about one id.
type entity struct {
	name                  string
	op                    spec.Op
	operands              [7]uint32 // the first ones of its definition
	members               int       // of a struct
	readOnlyMembers       map[uint32]bool
	set, binding          uint32
	bound                 bool
	bufferBlock, readOnly bool
	groupSize             []uint32
	groupSizeIsIDs        bool
}

type summariser struct {
	Summary
	entities      map[uint32]*entity
	variables     []*entity
	workgroupSize *entity // the built-in constant, which overrides every entry point's own
}

// Summarise reads a module. If that is cut short, it returns what there is and the error.
func Summarise(r io.Reader) (*Summary, error) {
	s, err := New(r)
	if err != nil {
		return nil, err
	}
	m := &summariser{Summary: Summary{Header: s.Header}, entities: map[uint32]*entity{}}
	inFunctions := false
	for in := range s.Instructions() {
		inFunctions = inFunctions || in.Op == spec.OpFunction
		if !inFunctions {
			m.note(in)
		}
	}
	for i, e := range m.EntryPoints {
		m.EntryPoints[i].GroupSize = m.groupSize(m.entity(e.function))
	}
	for _, v := range m.variables {
		if v.bound {
			m.Bindings = append(m.Bindings, m.binding(v))
		}
	}
	slices.SortStableFunc(m.Bindings, func(a, b Binding) int { return cmp.Or(cmp.Compare(a.Set, b.Set), cmp.Compare(a.Number, b.Number)) })
	return &m.Summary, s.Err()
}

func (m *summariser) entity(id uint32) *entity {
	if m.entities[id] == nil {
		m.entities[id] = new(entity)
	}
	return m.entities[id]
}

func (m *summariser) define(id uint32, in Instruction) *entity {
	e := m.entity(id)
	e.op, e.members = in.Op, len(in.Operands)-1
	copy(e.operands[:], in.Operands)
	return e
}

func (m *summariser) note(in Instruction) {
	switch in.Op {
	case spec.OpCapability:
		m.Capabilities = append(m.Capabilities, spec.Capability(in.Word(0)))
	case spec.OpExtension:
		m.Extensions = append(m.Extensions, in.Text(0))
	case spec.OpEntryPoint:
		m.EntryPoints = append(m.EntryPoints, EntryPoint{Name: in.Text(2), Model: spec.ExecutionModel(in.Word(0)), function: in.Word(1)})
	case spec.OpExecutionMode, spec.OpExecutionModeId:
		if mode := spec.ExecutionMode(in.Word(1)); mode == spec.ExecutionModeLocalSize || mode == spec.ExecutionModeLocalSizeId {
			e := m.entity(in.Word(0))
			e.groupSize, e.groupSizeIsIDs = []uint32{in.Word(2), in.Word(3), in.Word(4)}, mode == spec.ExecutionModeLocalSizeId
		}
	case spec.OpName:
		m.entity(in.Word(0)).name = in.Text(1)
	case spec.OpDecorate:
		m.decorate(m.entity(in.Word(0)), spec.Decoration(in.Word(1)), in.Word(2))
	case spec.OpMemberDecorate:
		if spec.Decoration(in.Word(2)) == spec.DecorationNonWritable {
			e := m.entity(in.Word(0))
			if e.readOnlyMembers == nil {
				e.readOnlyMembers = map[uint32]bool{}
			}
			e.readOnlyMembers[in.Word(1)] = true
		}
	case spec.OpTypePointer, spec.OpTypeArray, spec.OpTypeRuntimeArray, spec.OpTypeStruct, spec.OpTypeImage,
		spec.OpTypeSampler, spec.OpTypeSampledImage, spec.OpTypeAccelerationStructureKHR, spec.OpTypeTensorARM:
		m.define(in.Word(0), in)
	case spec.OpConstant, spec.OpSpecConstant, spec.OpConstantComposite, spec.OpSpecConstantComposite:
		m.define(in.Word(1), in)
	case spec.OpVariable, spec.OpUntypedVariableKHR:
		if m.entity(in.Word(1)).op == spec.OpNop {
			m.variables = append(m.variables, m.define(in.Word(1), in))
		}
	}
}

func (m *summariser) decorate(e *entity, decoration spec.Decoration, value uint32) {
	switch decoration {
	case spec.DecorationDescriptorSet:
		e.set = value
	case spec.DecorationBinding:
		e.binding, e.bound = value, true
	case spec.DecorationBufferBlock:
		e.bufferBlock = true
	case spec.DecorationNonWritable:
		e.readOnly = true
	case spec.DecorationBuiltIn:
		if spec.BuiltIn(value) == spec.BuiltInWorkgroupSize {
			m.workgroupSize = e
		}
	}
}

func (m *summariser) constant(id uint32) (value uint32, ok bool) {
	if e := m.entity(id); e.op == spec.OpConstant || e.op == spec.OpSpecConstant {
		return e.operands[2], true
	}
	return 0, false
}

func (m *summariser) groupSize(function *entity) []uint32 {
	ids := function.groupSize
	if w := m.workgroupSize; w != nil && (w.op == spec.OpConstantComposite || w.op == spec.OpSpecConstantComposite) {
		ids = w.operands[2:5]
	} else if !function.groupSizeIsIDs {
		return function.groupSize
	}
	var size []uint32
	for _, id := range ids {
		n, ok := m.constant(id)
		if !ok {
			return nil
		}
		size = append(size, n)
	}
	return size
}

func (m *summariser) binding(variable *entity) Binding {
	b := Binding{Set: variable.set, Number: variable.binding}
	t := m.entity(m.entity(variable.operands[0]).operands[2])
	if variable.op == spec.OpUntypedVariableKHR {
		t = m.entity(variable.operands[3])
	}
	const maxDimensions = 16 // a malformed array type may contain itself
	for i := 0; i < maxDimensions && (t.op == spec.OpTypeArray || t.op == spec.OpTypeRuntimeArray); i++ {
		length, _ := m.constant(t.operands[2])
		if b.Array {
			length *= b.Length
		}
		b.Array, b.Length, t = true, length, m.entity(t.operands[1])
	}
	b.Name, b.Kind = cmp.Or(variable.name, t.name), m.descriptorKind(spec.StorageClass(variable.operands[2]), t)
	b.ReadOnly = variable.readOnly || t.op == spec.OpTypeStruct && t.members > 0 && len(t.readOnlyMembers) == t.members
	return b
}

func (m *summariser) descriptorKind(class spec.StorageClass, t *entity) string {
	image := t
	if t.op == spec.OpTypeSampledImage {
		image = m.entity(t.operands[1])
	}
	dim, storage := spec.Dim(image.operands[2]), image.operands[6] == 2
	switch isImage := image.op == spec.OpTypeImage; {
	case class == spec.StorageClassStorageBuffer || t.bufferBlock:
		return "storage buffer"
	case class == spec.StorageClassUniform:
		return "uniform buffer"
	case isImage && dim == spec.DimSubpassData:
		return "input attachment"
	case isImage && dim == spec.DimBuffer && storage:
		return "storage texel buffer"
	case isImage && dim == spec.DimBuffer:
		return "uniform texel buffer"
	case t.op == spec.OpTypeSampledImage:
		return "combined image sampler"
	case isImage && storage:
		return "storage image"
	case isImage:
		return "sampled image"
	case t.op == spec.OpTypeSampler:
		return "sampler"
	case t.op == spec.OpTypeAccelerationStructureKHR:
		return "acceleration structure"
	case t.op == spec.OpTypeTensorARM:
		return "tensor"
	}
	return class.String()
}

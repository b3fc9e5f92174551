package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

// typ returns the type that holds a t. Every integer is unsigned, because opcodes carry the sign.
// A small float is held as its bits, so that moving one needs nothing of the device.
func (m *module) typ(t ir.Type) id {
	if t.Lanes() > 1 {
		return m.internType(spec.OpTypeVector, m.typ(t.Scalar()), uint32(t.Lanes()))
	}
	if m.scalars[t] == 0 {
		switch t {
		case ir.Bool:
			m.scalars[t] = m.internType(spec.OpTypeBool)
		case ir.F32, ir.F64:
			m.scalars[t] = m.floatType(t)
		default:
			m.scalars[t] = m.intType(t.Bits())
		}
	}
	return m.scalars[t]
}

func (m *module) intType(bits int) id {
	switch bits {
	case 8:
		m.need(spec.CapabilityInt8, abi.FeatureInt8)
	case 16:
		m.need(spec.CapabilityInt16, abi.FeatureInt16)
	case 64:
		m.need(spec.CapabilityInt64, abi.FeatureInt64)
	}
	return m.internType(spec.OpTypeInt, uint32(bits), 0)
}

// floatType returns the device's own type for a scalar float.
func (m *module) floatType(t ir.Type) id {
	switch t {
	case ir.F16:
		m.need(spec.CapabilityFloat16, abi.FeatureFloat16)
	case ir.F64:
		m.need(spec.CapabilityFloat64, abi.FeatureFloat64)
	case ir.BF16:
		m.need(spec.CapabilityBFloat16TypeKHR, abi.FeatureBFloat16, "SPV_KHR_bfloat16")
		return m.internType(spec.OpTypeFloat, 16, uint32(spec.FPEncodingBFloat16KHR))
	case ir.F8E4M3, ir.F8E5M2:
		m.need(spec.CapabilityFloat8EXT, abi.FeatureFloat8, "SPV_EXT_float8")
		return m.internType(spec.OpTypeFloat, 8, uint32(backend.Either(t == ir.F8E4M3, spec.FPEncodingFloat8E4M3EXT, spec.FPEncodingFloat8E5M2EXT)))
	}
	return m.internType(spec.OpTypeFloat, uint32(t.Bits()))
}

func (m *module) pointerType(class spec.StorageClass, to id) id {
	return m.internType(spec.OpTypePointer, uint32(class), to)
}

func (m *module) arrayType(elem id, count int64) id {
	return m.internType(spec.OpTypeArray, elem, m.word(uint32(count)))
}

// blockType returns the interface block whose one member has the given type.
func (m *module) blockType(member id) id {
	key := declaration{op: spec.OpTypeStruct, operands: [3]uint32{member, 0, 1}}
	if m.interned[key] == 0 {
		m.decorate(m.internType(spec.OpTypeStruct, member), spec.DecorationBlock)
		m.decorations.add(spec.OpMemberDecorate, m.interned[key], 0, uint32(spec.DecorationOffset), 0)
	}
	return m.interned[key]
}

// constantBlockType is blockType for memory that nothing writes during the launch. A driver may move its loads past stores and barriers.
func (m *module) constantBlockType(member id) id {
	key := declaration{op: spec.OpTypeStruct, operands: [3]uint32{member, uint32(spec.DecorationNonWritable), 1}}
	if m.interned[key] == 0 {
		block := m.newType(spec.OpTypeStruct, member)
		m.decorate(block, spec.DecorationBlock)
		m.decorations.add(spec.OpMemberDecorate, block, 0, uint32(spec.DecorationOffset), 0)
		m.decorations.add(spec.OpMemberDecorate, block, 0, uint32(spec.DecorationNonWritable))
		m.interned[key] = block
	}
	return m.interned[key]
}

// runtimeArrayType returns the tightly packed array of t, of any length.
func (m *module) runtimeArrayType(t ir.Type) id {
	elem := m.typ(t)
	before := m.bound
	array := m.internType(spec.OpTypeRuntimeArray, elem)
	if array >= before {
		m.decorate(array, spec.DecorationArrayStride, uint32(t.Size()))
	}
	return array
}

// constant returns the scalar of type t that has the low bits of bits.
func (m *module) constant(t ir.Type, bits uint64) id {
	switch {
	case t == ir.Bool:
		return m.internConstant(backend.Either(bits != 0, spec.OpConstantTrue, spec.OpConstantFalse), m.typ(t))
	case t.Bits() == 64:
		return m.internConstant(spec.OpConstant, m.typ(t), uint32(bits), uint32(bits>>32))
	}
	return m.internConstant(spec.OpConstant, m.typ(t), uint32(bits&(1<<t.Bits()-1)))
}

func (m *module) word(n uint32) id { return m.constant(ir.U32, uint64(n)) }

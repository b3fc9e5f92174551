package engine

import (
	"encoding/binary"
	"math"

	"github.com/gokiln/kiln/internal/abi"
)

// A TensorMapper is a Backend that runs programs with [abi.Roles].
type TensorMapper interface {
	// MapTensor returns the driver's description of a tensor, and the address of its first element.
	MapTensor(t Tensor) (description [abi.MapDescription]byte, origin uint64, err error)
}

// A Tensor is all that the description of an [abi.TensorMap] depends on.
type Tensor struct {
	ElemSize      int
	Box           [2]int
	Stride, Spare int64 // in elements
}

// tensorMaps keeps the latest maps, as the parameters have them, so that most launches make none.
type tensorMaps map[mapKey]*[abi.MapBytes]byte

type mapKey struct {
	Tensor
	turned bool
}

// addRoles completes the dispatch, whose own parameters are block, if the program has roles.
// Of a persistent one it starts only the groups that can run at once.
func (e *encoder) addRoles(p *program, block []byte) error {
	if p.Roles == nil {
		return nil
	}
	d := &e.dispatch
	args := append(block, make([]byte, p.MapsOffset()-len(block))...)
	for i := range p.Roles.Maps {
		m, err := e.tensorMap(keyFor(&p.Roles.Maps[i], block))
		if err != nil {
			return err
		}
		args = append(args, m[:]...)
	}
	started := 1
	for _, n := range d.Groups {
		args = binary.LittleEndian.AppendUint32(args, uint32(n))
		started = min(started*min(n, abi.TensorSide), p.Roles.Resident*e.device.traits.Info.Processors)
	}
	d.Args = args
	if started > 0 {
		d.Groups = [3]int{started, 1, 1}
	}
	return nil
}

// keyFor works out which tensor suits a launch. Its stride is negative if the copy engine has none.
func keyFor(m *abi.TensorMap, args []byte) mapKey {
	const chunkBytes, mostStride = 16, 1 << 36
	key, rows, cols := mapKey{Tensor: Tensor{ElemSize: m.ElemSize, Box: m.Box}}, 0, 1
	if m.TurnedBox != [2]int{} && m.Stride[cols].Of(args) != 1 && m.Stride[rows].Of(args) == 1 {
		key.Box, key.turned, rows, cols = m.TurnedBox, true, cols, rows
	}
	chunk := int64(chunkBytes / m.ElemSize)
	key.Stride = m.Stride[rows].Of(args)
	if key.Stride <= 0 || key.Stride >= mostStride || key.Stride%chunk != 0 {
		key.Stride = math.MinInt64
	} else if m.Ragged {
		key.Spare = m.Size[cols].Of(args) & (chunk - 1)
	}
	return key
}

func (e *encoder) tensorMap(key mapKey) (*[abi.MapBytes]byte, error) {
	const mostKept = 256
	if m := e.maps[key]; m != nil {
		return m, nil
	}
	m, le := new([abi.MapBytes]byte), binary.LittleEndian
	if key.Stride > 0 {
		description, origin, err := e.device.backend.(TensorMapper).MapTensor(key.Tensor)
		if err != nil {
			return nil, err
		}
		copy(m[:], description[:])
		le.PutUint64(m[abi.MapOrigin:], origin)
	}
	le.PutUint64(m[abi.MapStride:], uint64(key.Stride))
	le.PutUint64(m[abi.MapSpare:], uint64(key.Spare))
	if key.turned {
		m[abi.MapTurned] = 1
	}
	if e.maps == nil || len(e.maps) == mostKept {
		e.maps = tensorMaps{}
	}
	e.maps[key] = m
	return m, nil
}

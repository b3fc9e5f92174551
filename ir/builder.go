package ir

// A Builder appends instructions to a kernel. It checks nothing as it goes: mistakes are
// found by the verifier, which names the instruction.
type Builder struct {
	Kernel *Kernel
	Block  *Block // where instructions go
	Pos    *Pos   // the place given to them
}

// NewElementKernel starts a kernel that runs once for each index in rank dimensions.
func NewElementKernel(name string, rank int) *Builder {
	return start(&Kernel{Name: name, Rank: rank})
}

// NewGroupKernel starts a kernel whose groups have x*y*z threads.
func NewGroupKernel(name string, x, y, z int) *Builder {
	return start(&Kernel{Name: name, Group: [3]int{x, y, z}})
}

func start(k *Kernel) *Builder {
	k.Body = &Block{}
	return &Builder{Kernel: k, Block: k.Body}
}

// Finish ends the body with a return if it has no terminator, and verifies the kernel.
func (b *Builder) Finish() (*Kernel, error) {
	if k := b.Kernel; k != nil && k.Body != nil && k.Body.Terminator() == nil {
		b.Block = k.Body
		b.Return()
	}
	if err := Verify(b.Kernel); err != nil {
		return nil, err
	}
	return b.Kernel, nil
}

// Emit appends any instruction. The other methods are shorthands for it.
//
//go:noinline
func (b *Builder) Emit(v Value) *Value {
	// The compiler calls this from hundreds of places, and inlining it would make each program larger.
	if v.Pos == nil {
		v.Pos = b.Pos
	}
	added := b.Kernel.New(v)
	b.Block.Values = append(b.Block.Values, added)
	return added
}

// Scalar adds a parameter that is passed by value.
//
//go:noinline
func (b *Builder) Scalar(name string, t Type) *Value {
	v := b.Kernel.New(Value{Op: OpParam, Type: t})
	b.Kernel.Params = append(b.Kernel.Params, Param{Name: name, Value: v})
	return v
}

// Input adds a buffer parameter that the kernel only reads.
func (b *Builder) Input(name string, elem Type) *Memory {
	m := b.Output(name, elem)
	m.ReadOnly = true
	return m
}

// Output adds a buffer parameter that the kernel may read and write.
func (b *Builder) Output(name string, elem Type) *Memory {
	m := &Memory{Name: name, Space: Buffer, Elem: elem, Stride: int64(elem.Size())}
	b.Kernel.Params = append(b.Kernel.Params, Param{Name: name, Mem: m})
	return m
}

// Shared adds an array that the threads of a group share. It starts as zeros.
func (b *Builder) Shared(name string, elem Type, count int) *Memory {
	return b.array(name, Shared, elem, count)
}

// Private adds an array that each thread has for itself. Its contents are unspecified until stored.
func (b *Builder) Private(name string, elem Type, count int) *Memory {
	return b.array(name, Private, elem, count)
}

// Table adds a constant array with the little-endian contents data.
func (b *Builder) Table(name string, elem Type, data []byte) *Memory {
	m := b.array(name, Constant, elem, len(data)/max(elem.Size(), 1))
	m.Data = data
	return m
}

func (b *Builder) array(name string, space Space, elem Type, count int) *Memory {
	m := &Memory{Name: name, Space: space, Elem: elem, Stride: int64(elem.Size()), Count: int64(count)}
	b.Kernel.Arrays = append(b.Kernel.Arrays, m)
	return m
}

// orEmpty lets a nil memory reach the verifier.
func (m *Memory) orEmpty() *Memory {
	if m == nil {
		return &Memory{}
	}
	return m
}

// Load reads element i.
func (b *Builder) Load(m *Memory, i *Value) *Value { return b.LoadAs(m.orEmpty().Elem, m, i) }

// LoadAs reads a t that starts at element i: with a vector type, several elements at once.
func (b *Builder) LoadAs(t Type, m *Memory, i *Value) *Value {
	return b.Emit(Value{Op: OpLoad, Type: t, Mem: m, Scale: m.orEmpty().Stride, Args: []*Value{i}})
}

// Store writes v, a scalar or a vector, starting at element i.
//
//go:noinline
func (b *Builder) Store(m *Memory, i, v *Value) {
	b.Emit(Value{Op: OpStore, Mem: m, Scale: m.orEmpty().Stride, Args: []*Value{i, v}})
}

// Atomic applies one of the atomic operations to element i, with the ordering [Ordered].
func (b *Builder) Atomic(op Op, m *Memory, i *Value, operands ...*Value) *Value {
	t := m.orEmpty().Elem
	if op == OpAtomicStore {
		t = Void
	}
	return b.Emit(Value{Op: op, Type: t, Mem: m, Scale: m.orEmpty().Stride, Args: append([]*Value{i}, operands...)})
}

// Len returns the number of elements in m, as an i64.
func (b *Builder) Len(m *Memory) *Value {
	if m != nil && m.Space != Buffer {
		return b.Int(I64, m.Count)
	}
	return b.Emit(Value{Op: OpLen, Type: I64, Mem: m})
}

// Index returns an element kernel's index along an axis, as an i64.
func (b *Builder) Index(axis int) *Value { return b.position(OpIndex, I64, axis) }

// Extent returns an element kernel's extent along an axis, as an i64.
func (b *Builder) Extent(axis int) *Value { return b.position(OpExtent, I64, axis) }

// Local returns the thread's place in its group, as a u32.
func (b *Builder) Local(axis int) *Value { return b.position(OpLocal, U32, axis) }

// Group returns the group's place in the grid, as a u32.
func (b *Builder) Group(axis int) *Value { return b.position(OpGroup, U32, axis) }

// Groups returns the size of the grid, as a u32.
func (b *Builder) Groups(axis int) *Value { return b.position(OpGroups, U32, axis) }

// Lane returns the thread's place in its subgroup, as a u32.
func (b *Builder) Lane() *Value { return b.position(OpLane, U32, 0) }

// Lanes returns the size of a full subgroup, as a u32.
func (b *Builder) Lanes() *Value { return b.position(OpLanes, U32, 0) }

// Subgroup returns the subgroup's place in its group, as a u32.
func (b *Builder) Subgroup() *Value { return b.position(OpSubgroup, U32, 0) }

// Subgroups returns the number of subgroups in the group, as a u32.
func (b *Builder) Subgroups() *Value { return b.position(OpSubgroups, U32, 0) }

//go:noinline
func (b *Builder) position(op Op, t Type, axis int) *Value {
	return b.Emit(Value{Op: op, Type: t, Imm: uint64(axis)})
}

// Barrier waits for all threads of the group.
//
//go:noinline
func (b *Builder) Barrier() { b.Emit(Value{Op: OpBarrier}) }

// Check ends the launch with a fault unless ok holds. Each "{}" in message shows one operand.
//
//go:noinline
func (b *Builder) Check(ok *Value, message string, operands ...*Value) {
	b.Emit(Value{Op: OpCheck, Text: message, Args: append([]*Value{ok}, operands...)})
}

// Print writes text to the host's standard error. Each "{}" in it shows one operand.
func (b *Builder) Print(text string, operands ...*Value) {
	b.Emit(Value{Op: OpPrint, Text: text, Args: operands})
}

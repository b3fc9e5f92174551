package ir

import "slices"

// Clone returns a copy of a valid kernel, with the same IDs. The two share only what is never
// changed: places, and the Data and Floats of memories.
func (k *Kernel) Clone() *Kernel {
	out := *k
	c := cloner{values: make([]*Value, k.values), memories: map[*Memory]*Memory{}}
	out.constants = make(map[constant]*Value, len(k.constants))
	for key, v := range k.constants {
		out.constants[key] = c.value(v)
	}
	out.Params = slices.Clone(k.Params)
	for i, p := range k.Params {
		out.Params[i].Value, out.Params[i].Mem = c.value(p.Value), c.memory(p.Mem)
	}
	out.Arrays = mapped(k.Arrays, c.memory)
	out.Body = c.block(k.Body)
	return &out
}

type cloner struct {
	values   []*Value // by ID
	memories map[*Memory]*Memory
}

func (c *cloner) value(v *Value) *Value {
	if v == nil {
		return nil
	}
	if c.values[v.ID] == nil {
		out := *v
		c.values[v.ID] = &out
		out.Args, out.Results = mapped(v.Args, c.value), mapped(v.Results, c.value)
		out.Mem, out.Owner, out.Blocks = c.memory(v.Mem), c.value(v.Owner), mapped(v.Blocks, c.block)
	}
	return c.values[v.ID]
}

func (c *cloner) memory(m *Memory) *Memory {
	if m != nil && c.memories[m] == nil {
		c.memories[m] = new(*m)
	}
	return c.memories[m]
}

func (c *cloner) block(b *Block) *Block {
	return &Block{Params: mapped(b.Params, c.value), Values: mapped(b.Values, c.value)}
}

func mapped[T, U any](items []T, f func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

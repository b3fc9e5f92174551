// Package memprof reads and attaches MemProf metadata, with which LLVM marks an allocation as cold
// or not by the calls that led to it.
//
// Each call in a profiled context has !callsite: the id of its own frame, then one more for each
// level of inlining. An allocating call whose contexts differ also has !memprof, which lists them.
// If they all agree, it has the attribute "memprof" instead.
package memprof

import (
	"errors"
	"fmt"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// The tags that LLVM gives to contexts. Any other text is valid, and counts as NotCold.
const (
	Cold    = "cold"
	NotCold = "notcold"
	Hot     = "hot"
)

// A Context is one calling context of an allocation: a MemInfoBlock.
type Context struct {
	Stack    []uint64 // frame ids, innermost first, as far as is needed to settle the tag
	Tag      string
	MoreTags []string // only up to LLVM 19
	Sizes    []Size   // only from LLVM 19
}

// A Size is how much one full context allocated in the profiled run.
type Size struct {
	FullContext uint64 // see [ContextID]; LLVM 19 does not give it
	Bytes       uint64
}

// Callsite returns the ids in a call's !callsite, or nil if it has none.
func Callsite(call *llvm.Instr) ([]uint64, error) {
	n := call.Metadata.Get("callsite")
	if n == nil {
		return nil, nil
	}
	return integers(n)
}

var errStack = errors.New("malformed MemProf metadata: expected a list of one or more integers")

func integers(v llvm.Value) ([]uint64, error) {
	n, _ := v.(*llvm.Node)
	if !n.Is(llvm.MDTuple) || len(n.Ops) == 0 {
		return nil, errStack
	}
	ids := make([]uint64, len(n.Ops))
	for i, op := range n.Ops {
		c, ok := op.(*llvm.IntConst)
		if !ok {
			return nil, errStack
		}
		ids[i] = c.Uint64()
	}
	return ids, nil
}

// Contexts returns the contexts in a call's !memprof, in the form of any LLVM release, or nil if it has none.
func Contexts(call *llvm.Instr) ([]Context, error) {
	n := call.Metadata.Get("memprof")
	if n == nil {
		return nil, nil
	}
	if len(n.Ops) == 0 {
		return nil, errors.New("malformed MemProf metadata: !memprof has no MemInfoBlock")
	}
	contexts := make([]Context, len(n.Ops))
	for i, op := range n.Ops {
		if err := contexts[i].read(op); err != nil {
			return nil, err
		}
	}
	return contexts, nil
}

var errBlock = errors.New("malformed MemProf metadata: a MemInfoBlock must be a call stack, a tag, and then tags or sizes")

func (c *Context) read(v llvm.Value) (err error) {
	block, _ := v.(*llvm.Node)
	if block == nil || len(block.Ops) < 2 {
		return errBlock
	}
	c.Stack, err = integers(block.Ops[0])
	if err != nil {
		return err
	}
	tag, ok := block.Ops[1].(llvm.MDString)
	c.Tag = string(tag)
	if !ok {
		return errBlock
	}
	for _, op := range block.Ops[2:] {
		switch op := op.(type) {
		case llvm.MDString:
			c.MoreTags = append(c.MoreTags, string(op))
		case *llvm.IntConst:
			c.Sizes = append(c.Sizes, Size{Bytes: op.Uint64()})
		default:
			pair, _ := integers(op)
			if len(pair) != 2 {
				return errBlock
			}
			c.Sizes = append(c.Sizes, Size{pair[0], pair[1]})
		}
	}
	return nil
}

func integerTuple(ids ...uint64) *llvm.Node {
	n := llvm.Tuple()
	for _, id := range ids {
		n.Ops = append(n.Ops, llvm.ConstInt(llvm.I64, int64(id)))
	}
	return n
}

var errNotCall = errors.New("MemProf metadata can be attached only to calls")

// SetCallsite gives a call its !callsite. No ids remove it.
func SetCallsite(call *llvm.Instr, ids []uint64) error {
	if !call.Op.IsCall() {
		return errNotCall
	}
	var n *llvm.Node
	if len(ids) > 0 {
		n = integerTuple(ids...)
	}
	call.Metadata.Set("callsite", n)
	return nil
}

// SetContexts gives a call its !memprof. No contexts remove it. Each stack should begin with the
// call's own [Callsite]. Sizes are written as LLVM 22 has them.
func SetContexts(call *llvm.Instr, contexts []Context) error {
	if !call.Op.IsCall() {
		return errNotCall
	}
	var list *llvm.Node
	if len(contexts) > 0 {
		list = llvm.Tuple()
	}
	for i, c := range contexts {
		switch {
		case len(c.Stack) == 0:
			return fmt.Errorf("context %d has an empty stack", i)
		case len(c.MoreTags) > 0 && len(c.Sizes) > 0:
			return fmt.Errorf("context %d has both sizes and further tags, which LLVM 15 and 22 each refuse", i)
		}
		block := llvm.Tuple(integerTuple(c.Stack...), llvm.MDString(c.Tag))
		for _, tag := range c.MoreTags {
			block.Ops = append(block.Ops, llvm.MDString(tag))
		}
		for _, size := range c.Sizes {
			block.Ops = append(block.Ops, integerTuple(size.FullContext, size.Bytes))
		}
		list.Ops = append(list.Ops, block)
	}
	call.Metadata.Set("memprof", list)
	return nil
}

// An Allocation is a call that has !memprof or the "memprof" attribute.
type Allocation struct {
	Call     *llvm.Instr
	Hint     string    // the attribute: the tag of all contexts, "ambiguous", or empty
	Contexts []Context // from the metadata
}

// Allocations returns the allocations of m, in order.
func Allocations(m *llvm.Module) ([]Allocation, error) {
	var all []Allocation
	for _, f := range m.Functions {
		for in := range f.Instrs() {
			contexts, err := Contexts(in)
			if err == nil && contexts != nil && in.Call == nil {
				err = errNotCall
			}
			if err != nil {
				return nil, placed(m, in, err)
			}
			if in.Call == nil {
				continue
			}
			if hint, hinted := in.Call.Attrs.Func.Lookup("memprof"); hinted || contexts != nil {
				all = append(all, Allocation{in, hint, contexts})
			}
		}
	}
	return all, nil
}

func placed(m *llvm.Module, in *llvm.Instr, err error) error {
	err = fmt.Errorf("in @%s: %w", spell.Safe(in.Block.Func.Name), err)
	if place := m.Source.Place(in.Pos); place != "" {
		return fmt.Errorf("%s: %w", place, err)
	}
	return err
}

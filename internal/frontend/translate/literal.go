package translate

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"math"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
)

// An initialiser that is only data goes straight into its table's bytes, and emits no code. Its slices, pointers
// and interface values share one object for each type, as all strings of an initialiser share one. So neither the
// translation nor an access by a kernel grows with the number of rows.

// A filler writes one literal.
type filler struct {
	*translator
	info  *types.Info
	pools map[*shape]*object
}

// A spot is a place in an object that is being filled.
type spot struct {
	*object
	offset int64
	slot   int
}

func (t *translator) fillFromLiteral(obj *object, s *shape, e ast.Expr, info *types.Info) {
	obj.data = make([]byte, obj.size)
	f := &filler{t, info, map[*shape]*object{}}
	f.fill(spot{object: obj}, s, e)
}

func (at spot) put(offset int64, size int, bits uint64) {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], bits)
	copy(at.data[at.offset+offset:], bytes[:size])
}

func (f *filler) fill(at spot, s *shape, e ast.Expr) {
	if types.IsInterface(s.typ) {
		f.box(at, e)
		return
	}
	literal := source.LiteralIn(e)
	if literal == nil {
		f.constant(at, s, source.Constant(f.info, e))
		return
	}
	switch s.typ.Underlying().(type) {
	case *types.Pointer:
		f.pooled(at, f.elemOf(s.typ), literal)
	case *types.Slice:
		var length int64
		for i := range source.Elements(f.info, literal, s.typ) {
			length = max(length, i+1)
		}
		elem := f.elemOf(s.typ)
		if to, ok := f.reserve(at, elem, length); ok {
			f.elements(to, s.typ, elem, literal)
		}
		at.put(referenceSize, 8, uint64(length))
		at.put(referenceSize+8, 8, uint64(length))
	case *types.Array:
		f.elements(at, s.typ, s.elem, literal)
	default:
		for i, element := range source.Elements(f.info, literal, s.typ) {
			if part := s.fields[i]; part.name != "_" {
				f.fill(spot{at.object, at.offset + part.offset, at.slot + part.slot}, part.shape, element)
			}
		}
	}
}

func (f *filler) pooled(at spot, elem *shape, literal *ast.CompositeLit) {
	if to, ok := f.reserve(at, elem, 1); ok {
		f.fill(to, elem, literal)
	}
}

// box puts a value in the pool of its type. The interface value names that pool's proxy (escape.go), and the place there.
func (f *filler) box(at spot, e ast.Expr) {
	typ := source.DynamicType(f.info, e)
	if typ == nil {
		return
	}
	s := f.shape(typ)
	to, ok := f.extend(s, 1)
	if !ok {
		return
	}
	f.refer(at, lookup(&to.proxies, site{name: "pooled"}, func() *object {
		proxy := f.newObject("")
		proxy.permanent, proxy.pooled, proxy.dynamic, proxy.storage, proxy.held = true, true, typ, to.object, []*object{to.object}
		return proxy
	}), to.offset)
	f.fill(to, s, e)
}

func (f *filler) elements(at spot, typ types.Type, elem *shape, literal *ast.CompositeLit) {
	for i, element := range source.Elements(f.info, literal, typ) {
		f.fill(spot{at.object, at.offset + i*elem.size, at.slot}, elem, element)
	}
}

// reserve makes room for some elements in their pool, and writes a reference to them.
func (f *filler) reserve(at spot, elem *shape, count int64) (to spot, ok bool) {
	if to, ok = f.extend(elem, count); ok {
		f.refer(at, to.object, to.offset)
	}
	return to, ok
}

func (f *filler) extend(elem *shape, count int64) (to spot, ok bool) {
	pool := lookup(&f.pools, elem, func() *object {
		obj := f.allocate(f.shape(types.NewArray(elem.typ, 0)), "")
		obj.data = []byte{}
		return obj
	})
	size := times(elem.size, count)
	if !f.withinLimits(pool.size+size, size) {
		return spot{}, false
	}
	to = spot{object: pool, offset: pool.size}
	pool.data = append(pool.data, make([]byte, size)...)
	pool.size += size
	return to, true
}

func (f *filler) refer(at spot, to *object, offset int64) {
	at.put(0, 8, uint64(offset))
	at.put(tagOffset, 4, uint64(to.id))
	f.add(lookup(&at.cells, at.slot, fresh[cell]), []target{{object: to}})
}

func (f *filler) constant(at spot, s *shape, c constant.Value) {
	switch {
	case c == nil:
	case isString(s.typ):
		text := constant.StringVal(c)
		pool, offset := f.pooledText(text)
		f.refer(at, pool, offset)
		at.put(referenceSize, 8, uint64(len(text)))
	case isComplex(s.typ):
		part := s.fields[0].scalar
		at.put(0, part.Size(), constantBits(part, constant.Real(c)))
		at.put(s.size/2, part.Size(), constantBits(part, constant.Imag(c)))
	case !represents(s.scalar, c): // go/types has not seen every row
		f.refuse(fmt.Sprintf("it holds %s, which is no %s", c, s.typ), "")
	default:
		at.put(0, s.scalar.Size(), constantBits(s.scalar, c))
	}
}

// represents reports whether a constant is a value of the type, but for rounding.
func represents(typ ir.Type, c constant.Value) bool {
	switch whole := constant.ToInt(c); {
	case typ == ir.Bool:
		return true
	case typ.IsFloat():
		x, _ := constant.Float64Val(constant.ToFloat(c))
		return constant.ToFloat(c).Kind() == constant.Float && !math.IsInf(x, 0) && (typ != ir.F32 || !math.IsInf(float64(float32(x)), 0))
	case whole.Kind() != constant.Int:
		return false
	case !typ.IsSigned():
		return constant.Sign(whole) >= 0 && constant.BitLen(whole) <= typ.Bits()
	default:
		n, exact := constant.Int64Val(whole)
		return exact && n>>(typ.Bits()-1) == n>>63
	}
}

// pooledText returns where a constant string of the current initialiser is.
func (t *translator) pooledText(s string) (*object, int64) {
	e := t.initialising
	if e.text == nil {
		e.text, e.texts = t.newObject(""), map[string]int64{}
		e.text.permanent = true
		e.text.holdText("")
	}
	offset, known := e.texts[s]
	if !known && t.withinLimits(e.text.size+int64(len(s)), 0) {
		offset, e.texts[s] = e.text.size, e.text.size
		e.text.data, e.text.size = append(e.text.data, s...), e.text.size+int64(len(s))
		if m := t.lifeOf(e.text).memory; m != nil {
			m.Data, m.Count = e.text.data, e.text.size
		}
	}
	return e.text, offset
}

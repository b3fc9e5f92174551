package variables

import (
	"encoding/binary"
	"hash/fnv"
	"hash/maphash"
	"math/bits"
	"reflect"
	"unsafe"
)

// A kernel's maps are hash tables with chains, which package support of the front end declares. A live map is
// first copied to such a table in the host's memory. From there on it is a pointer like any other.

// A MapLayout describes a map's type. The Elem of that type is the table's.
type MapLayout struct {
	Key, Value Slot
	Hashed     []Field // the integers and strings that count for a key's hash, in order
	Links      int64   // the offset in an entry of the fields that follow the value
	EntrySize  int64
}

// A Slot is the key or the value of an entry, on the host.
type Slot struct{ Offset, Size, Align int64 }

// The hash of a key starts at 0. Each part multiplies it by HashFactor, and adds itself, or its FNV-1a if it is a string.
const (
	HashFactor   = 0x01000193
	spreadFactor = 0x9E3779B97F4A7C15
)

type table struct {
	entries              []uint64 // but the length counts entries
	buckets, free, count int32
}

type links struct {
	first, next int32 // count from 1
	hash        uint32
	used        bool
}

// A MapCopier returns the table for the map at an address, and a function that reports whether the map still has that content.
// Only programs whose kernels read live maps link one, since it takes much of package reflect.
type MapCopier func(l *Layout, at unsafe.Pointer, m *MapLayout) (table unsafe.Pointer, current func() bool)

// CopyMap is the MapCopier.
func CopyMap(l *Layout, at unsafe.Pointer, m *MapLayout) (unsafe.Pointer, func() bool) {
	source := newMapReader(at, m)
	n := source.Len()
	room := make([]uint64, (int64(n)*m.EntrySize+7)/8) // an entry is larger than a word, so there are n and more
	t := &table{entries: room[:n:n], buckets: 1 << bits.Len(uint(n)) / 2, count: int32(n)}
	entry := func(i int32) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(&room[0]), int64(i)*m.EntrySize) }
	linksOf := func(i int32) *links { return (*links)(unsafe.Add(entry(i), m.Links)) }
	var filled int32
	sum := source.each(func(pair []byte) {
		if filled == t.count { // only in a race
			return
		}
		copy(unsafe.Slice((*byte)(entry(filled)), len(pair)), pair)
		own := linksOf(filled)
		own.hash, own.used = m.hash(l, entry(filled)), true
		bucket := linksOf(int32(own.hash) & (t.buckets - 1))
		filled++
		own.next, bucket.first = bucket.first, filled
	})
	return unsafe.Pointer(t), func() bool { return source.Len() == n && newMapReader(at, m).each(func([]byte) {}) == sum }
}

func (m *MapLayout) hash(l *Layout, key unsafe.Pointer) uint32 {
	var sum uint64
	for _, part := range m.Hashed {
		var word [8]byte
		at := unsafe.Add(key, part.HostOffset)
		if t := &l.Types[part.Type]; t.Kind == Bytes {
			copy(word[:], unsafe.Slice((*byte)(at), t.HostSize))
		} else {
			text := fnv.New32a()
			text.Write([]byte(*(*string)(at)))
			binary.LittleEndian.PutUint32(word[:], text.Sum32())
		}
		sum = sum*HashFactor + binary.LittleEndian.Uint64(word[:])
	}
	return uint32(sum * spreadFactor >> 32)
}

// A mapReader sees a map as one of arrays of integers, since a launcher may have no name for its type.
// Go lays a map out by the size and alignment of its keys and values, and a walk over it hashes nothing.
type mapReader struct {
	reflect.Value
	layout *MapLayout
}

func newMapReader(at unsafe.Pointer, m *MapLayout) mapReader {
	return mapReader{reflect.NewAt(reflect.MapOf(m.Key.standIn(), m.Value.standIn()), at).Elem(), m}
}

func (s Slot) standIn() reflect.Type {
	words := [...]any{1: uint8(0), 2: uint16(0), 4: uint32(0), 8: uint64(0)}
	return reflect.ArrayOf(int(s.Size/s.Align), reflect.TypeOf(words[s.Align]))
}

var pairSeed = maphash.MakeSeed()

// each visits every key and value, as the start of an entry. It returns a checksum of them that does not depend on their order.
func (r mapReader) each(visit func(pair []byte)) (sum uint64) {
	room := unsafe.Pointer(&make([]uint64, r.layout.Links/8+1)[0])
	key := reflect.NewAt(r.Type().Key(), room).Elem()
	value := reflect.NewAt(r.Type().Elem(), unsafe.Add(room, r.layout.Value.Offset)).Elem()
	pair := unsafe.Slice((*byte)(room), r.layout.Links)
	for next := r.MapRange(); next.Next(); {
		key.SetIterKey(next)
		value.SetIterValue(next)
		visit(pair)
		sum += maphash.Bytes(pairSeed, pair)
	}
	return sum
}

package support

// A Map is a hash table with chains. An entry never moves to another index, so a loop over the
// indices can go on while the map changes. Indices in chains count from 1, so that 0 can end one.
// Package variables of the ABI builds these on the host, for the maps that launches read.
type Map[K comparable, V any] struct {
	entries []entry[K, V]
	buckets int32 // the largest power of two up to len(entries)
	free    int32 // the chain of deleted entries
	count   int32
}

type entry[K comparable, V any] struct {
	key   K
	value V
	first int32 // of the bucket that has this entry's index
	next  int32
	hash  uint32
	used  bool
}

// hash is the same for equal keys. The translation knows it by name.
func hash[K comparable](K) uint64 { return 0 }

// HashString is FNV-1a, with the multiplier for 32 bits, which devices have an instruction for.
func HashString(s string) uint64 {
	sum := uint32(2166136261)
	for i := range len(s) {
		sum = (sum ^ uint32(s[i])) * 16777619
	}
	return uint64(sum)
}

func spread[K comparable](key K) uint32 { return uint32(hash(key) * 0x9E3779B97F4A7C15 >> 32) }

// find returns a key's index in the chains, or 0.
func (m *Map[K, V]) find(key K, hash uint32) int32 {
	if same := key; key != same { // NaN; it also panics, as Go's maps do, on an interface value that cannot be compared
		return 0
	}
	if m == nil || m.count == 0 {
		return 0
	}
	i := m.bucket(hash).first
	for i != 0 && (m.entries[i-1].hash != hash || m.entries[i-1].key != key) {
		i = m.entries[i-1].next
	}
	return i
}

func (m *Map[K, V]) bucket(hash uint32) *entry[K, V] { return &m.entries[hash&uint32(m.buckets-1)] }

func (m *Map[K, V]) link(i int32) {
	e := &m.entries[i-1]
	bucket := m.bucket(e.hash)
	e.next, bucket.first = bucket.first, i
}

// Len is len(m).
func (m *Map[K, V]) Len() int {
	if m == nil {
		return 0
	}
	return int(m.count)
}

// Get is m[key].
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if i := m.find(key, spread(key)); i != 0 {
		return m.entries[i-1].value, true
	}
	return value, false
}

// Set is m[key] = value.
func (m *Map[K, V]) Set(key K, value V) {
	hash := spread(key)
	i := m.find(key, hash)
	if i == 0 {
		i = m.vacant()
		m.entries[i-1].hash, m.entries[i-1].used = hash, true
		m.link(i)
		m.count++
	}
	e := &m.entries[i-1]
	e.key, e.value = key, value // the key too, since -0 equals 0
}

// vacant returns an entry that is in no chain.
func (m *Map[K, V]) vacant() int32 {
	if i := m.free; i != 0 {
		m.free = m.entries[i-1].next
		return i
	}
	m.entries = append(m.entries, entry[K, V]{})
	n := int32(len(m.entries))
	if n&(n-1) == 0 {
		m.buckets = n
		for i := range n {
			m.entries[i].first = 0
		}
		for i := range n - 1 {
			m.link(i + 1)
		}
	}
	return n
}

// Delete is delete(m, key).
func (m *Map[K, V]) Delete(key K) {
	hash := spread(key)
	i := m.find(key, hash)
	if i == 0 {
		return
	}
	before := &m.bucket(hash).first
	for *before != i {
		before = &m.entries[*before-1].next
	}
	e := &m.entries[i-1]
	*before = e.next
	e.used, e.next, m.free = false, m.free, i
	m.count--
}

// Clear is clear(m).
func (m *Map[K, V]) Clear() {
	if m != nil {
		m.entries, m.free, m.count = m.entries[:0], 0, 0
	}
}

// Next is one step of ranging over m. It starts at *position, and moves that on.
func (m *Map[K, V]) Next(position *int) (ok bool, key K, value V) {
	for m != nil && *position < len(m.entries) {
		e := &m.entries[*position]
		*position++
		if e.used {
			return true, e.key, e.value
		}
	}
	return false, key, value
}

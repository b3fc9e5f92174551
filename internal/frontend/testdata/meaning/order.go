package meaning

type machine struct {
	stack [8]int64
	n     int64
	rest  []int64
}

func (m *machine) pop() int64  { m.n--; return m.stack[m.n] }
func (m *machine) next() int64 { m.n++; m.rest = m.rest[1:]; return m.n }

func (m machine) plus(n int64) int64    { return m.n*7 + n }
func (m *machine) both() (int64, int64) { return m.n, m.next() }

func weigh(list ...int64) (sum int64) {
	for _, n := range list {
		sum = sum*31 + n
	}
	return sum
}

func number(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// Order reads variables in statements whose calls change them, where the specification leaves the order to the compiler.
//
//kiln:kernel
func Order(i int, out []int64) {
	var room [32]int64
	for j := range room {
		room[j] = int64(j * j)
	}
	m := &machine{[8]int64{1, 2, 3, int64(i)}, 4, room[:]}
	m.stack[m.n] = m.pop() + m.pop()
	a, b := m.both()
	var c, d = m.n, m.next()
	e := m.n*100 + m.next() + m.n
	f := weigh(m.n, weigh(m.n), m.next(), m.n)
	g := m.plus(m.next())
	h := []int64{m.n, m.next()}
	k := [2]int64{m.n, 1}[i%2] + int64(len(m.rest)) + m.rest[1:][0] + m.rest[0] + m.next()
	m.rest[0] += m.next()
	p := struct{ x, y int64 }{m.n, m.next()}
	m.n, a = a, m.n+m.next()
	out[i] = weigh(m.stack[2], m.stack[4], a, b, c, d, e, f, g, h[0], k, p.x, weigh(room[:]...))
}

//kiln:kernel
func OrderAcrossBlocks(i int, out []int64) {
	m := machine{rest: make([]int64, 32)}
	a := m.n + number(i%2 == 0 && m.next() > 0)
	b, _ := m.n, i%3 == 0 || m.next() > 0
	c := number(m.n == 1 && m.next() > 0)
	for m.n < m.next() && m.n < 9 {
		c += 10
	}
	switch m.n {
	case m.next():
		c += 100
	}
	out[i] = weigh(a, b, c, m.n)
}

func (m *machine) spoil() int64 {
	for j := range m.stack {
		m.stack[j] += 100
	}
	m.n += 1000
	return 1
}

type (
	amount  int64
	pair    [2]int64
	wrapped struct{ *machine }
)

func (a amount) plus(n int64) int64 { return int64(a)*7 + n }
func (p pair) plus(n int64) int64   { return p[0]*7 + p[1] + n }
func bump(a *amount) int64          { *a += 50; return 2 }
func swap(w *wrapped, m *machine) int64 {
	w.machine = m
	return 3
}

// OrderOfEarlierReads uses values that an earlier statement has read, beside calls that change where they came from.
//
//kiln:kernel
func OrderOfEarlierReads(i int, out []int64) {
	m, other := &machine{stack: [8]int64{1, 2, 3, int64(i)}}, &machine{n: 77}
	var sum int64
	for _, v := range m.stack[:3] {
		sum = sum*3 + int64(int32(v)) + m.spoil()
	}
	for _, v := range &m.stack {
		sum += weigh(v, m.spoil())
	}
	for _, v := range m.stack[:2] {
		v, m.n = m.stack[uint8(v)%3], number(uint8(v) > 9)
		sum += m.n + v
	}
	amounts := [2]amount{4, amount(i)}
	for j, a := range amounts[:] {
		sum += a.plus(bump(&amounts[j]))
	}
	all := [2]wrapped{{m}, {m}}
	for j, w := range all[:] {
		sum += w.n + swap(&all[j], other)
	}
	copied := pair(m.stack[:])
	sum += copied.plus(m.spoil())
	sum += interface{ plus(int64) int64 }(amounts[0]).plus(bump(&amounts[0]))
	late, promoted, updated := wrapped{m}, wrapped{m}, wrapped{m}
	updated.n += swap(&updated, other)
	out[i] = weigh(sum, late.n+swap(&late, other), promoted.plus(swap(&promoted, other)))
}

func stubborn(yield func() bool) { yield(); yield() }

//kiln:kernel
func Stubborn(i int, out []int64) {
	for range stubborn {
		if out[i]++; i == 3 {
			out[i] = 0
			break
		}
	}
}

package marks

import (
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
)

type fillsNothing struct{}

func (fillsNothing) Filled(int) int64 { return 0 }

// A model knows from the start which launches fail, and follows each byte.
type model struct {
	Ledger
	random *rand.Rand
	sets   [3]Set
	spoilt map[*Set][]bool
	queues [2]struct {
		latest  Ticket
		faulted uint64
	}
}

func (m *model) pick(size int64) Range {
	s := &m.sets[m.random.IntN(len(m.sets))]
	lo := m.random.Int64N(int64(len(m.spoilt[s])) - size + 1)
	return Range{s, lo, lo + size}
}

func (m *model) bytes(r Range) []bool { return m.spoilt[r.Set][r.Lo:r.Hi] }

func (m *model) isSpoilt(r Range) (spoilt bool) {
	for _, b := range m.bytes(r) {
		spoilt = spoilt || b
	}
	return spoilt
}

func (m *model) launch() {
	q := &m.queues[m.random.IntN(len(m.queues))]
	q.latest.Number++
	if q.faulted == 0 && m.random.IntN(40) == 0 {
		q.faulted = q.latest.Number
	}
	from, to := m.pick(1+m.random.Int64N(2)), m.pick(1+m.random.Int64N(2))
	m.Launch(q.latest, []Use{{from, false}, {to, true}}, fillsNothing{})
	if q.faulted != 0 || m.isSpoilt(from) || m.isSpoilt(to) {
		for i := range m.bytes(to) {
			m.bytes(to)[i] = true
		}
	}
}

func (m *model) wait(queue int) {
	q := &m.queues[queue]
	if q.faulted == 0 {
		q.latest.Epoch.Pass(q.latest.Number)
		return
	}
	q.latest.Epoch.Fail(q.faulted, new(abi.Fault))
	q.latest.Epoch, q.faulted = new(Epoch), 0
}

// Small buffers stay under maxMarks, and must get exact answers. Large ones may get needless errors.
func TestLedgerAgainstAModel(t *testing.T) {
	for seed := range uint64(400) {
		size, steps := 8, 25
		if seed%2 == 1 {
			size, steps = 100, 600
		}
		m := &model{random: rand.New(rand.NewPCG(seed, 0)), spoilt: map[*Set][]bool{}}
		for i := range m.sets {
			m.spoilt[&m.sets[i]] = make([]bool, size)
		}
		for i := range m.queues {
			m.queues[i].latest.Epoch = new(Epoch)
		}
		for range steps {
			switch r := m.pick(1 + m.random.Int64N(4)); m.random.IntN(12) {
			case 0:
				m.Overwrite(r)
				clear(m.bytes(r))
			case 1, 2:
				src := m.pick(r.Hi - r.Lo)
				m.Copy(r, src)
				copy(m.bytes(r), m.bytes(src))
			case 3:
				m.wait(m.random.IntN(len(m.queues)))
			default:
				m.launch()
			}
		}
		m.wait(0)
		m.wait(1)
		for s, bytes := range m.spoilt {
			for i, want := range bytes {
				got := m.Read(Range{s, int64(i), int64(i + 1)}) != nil
				if want && !got || got && !want && steps < maxMarks {
					t.Fatalf("seed %d: byte %d is reported: %t, want %t", seed, i, got, want)
				}
			}
		}
	}
}

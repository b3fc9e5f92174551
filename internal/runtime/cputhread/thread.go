package cputhread

import "github.com/gokiln/kiln/internal/abi"

// A Thread is one thread of a group, and the underlying type of gpu.Thread.
type Thread struct{ state *thread }

// A status says why a thread gave up its turn.
type status uint8

const (
	unborn status = iota
	atBarrier
	atUniform
	atGather
	wantsMemory
	ended
	statuses
)

var strandedText = [statuses]Error{
	atBarrier: "not all threads of the group reach this barrier",
	atUniform: "not all threads of the group reach this call of Uniform",
	atGather:  "not all lanes of the subgroup reach this operation",
}

type thread struct {
	group    *group
	index    int
	place    [3]int
	worker   *worker
	status   status
	meetings [statuses]uint // how many of each kind it has been to
	stranded Error          // set if the others will not come
	site     site           // of its latest call of Shared
}

// Local returns the thread's place in its group.
func (t Thread) Local() [3]int { return t.state.place }

// Group returns the group's place in the grid.
func (t Thread) Group() [3]int { return t.state.group.place }

// Grid returns the shape of the launch, with Lanes filled in.
func (t Thread) Grid() *Grid { return &t.state.group.Grid }

// Index returns the thread's number in its group, counted with X fastest.
func (t Thread) Index() int { return t.state.index }

// Barrier waits for the whole group, and orders memory.
//
//go:norace
func (t Thread) Barrier() {
	edge := &t.state.group.barriers[t.state.turn(atBarrier)]
	edge.release()
	t.state.wait(atBarrier)
	edge.acquire()
}

// Uniform waits for the whole group, and returns the first thread's word.
//
//go:norace
func (t Thread) Uniform(word uint64) uint64 {
	slot := &t.state.group.uniform[t.state.turn(atUniform)]
	if t.state.index == 0 {
		*slot = word
	}
	t.state.wait(atUniform)
	return *slot
}

// Words holds a word from each lane of a subgroup, until the thread's next Gather.
type Words struct{ words []uint64 }

// Len returns the number of lanes, which is lower in a subgroup that is not full.
func (w Words) Len() int { return len(w.words) }

// At returns one lane's word.
//
//go:norace
func (w Words) At(lane int) uint64 { return w.words[lane] }

// Gather waits for the whole subgroup, and returns what each lane passed.
//
//go:norace
func (t Thread) Gather(word uint64) Words {
	g, i := t.state.group, t.state.index
	words := g.gathered[t.state.turn(atGather)]
	words[i] = word
	t.state.wait(atGather)
	lo := i &^ (g.Lanes - 1)
	return Words{words[lo:min(lo+g.Lanes, len(words))]}
}

// turn counts a meeting, and returns which of its two slots to use.
//
//go:norace
func (t *thread) turn(kind status) uint {
	t.meetings[kind]++
	return t.meetings[kind] % 2
}

// unwinding is the panic that ends the other threads of a group after a fault.
type unwinding struct{}

//go:norace
func (t *thread) wait(why status) {
	if t.group.fault == nil && t.stranded == "" {
		t.status = why
		t.worker.pause()
	}
	switch {
	case t.group.fault != nil:
		panic(unwinding{})
	case t.stranded != "":
		panic(t.stranded)
	}
}

// main is the thread's whole life, on its worker.
//
//go:norace
func (t *thread) main() {
	defer t.exit()
	t.group.kernel(t)
}

// exit recovers on the thread's own stack, which is the only place to learn the fault's line.
//
//go:norace
func (t *thread) exit() {
	if value := recover(); value != nil && t.group.fault == nil {
		t.group.fault = Describe(value)
		t.group.fault.Place = abi.AtThread(t.group.place, t.place)
	}
	t.status = ended
	t.group.ended.release()
}

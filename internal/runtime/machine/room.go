package machine

import (
	"sync/atomic"

	"github.com/gokiln/kiln/internal/abi"
)

// A Room is memory in which one processor runs whatever code has small frames. Without it, all
// processors would allocate at once at a kernel's first launch, and queue for the heap and for new pages.
type Room struct {
	taken  atomic.Bool
	fitted uint64 // the number of the code that it is laid out for
	run    Run
	state  abi.MachineState
	block  [16 << 10]byte
}

// NewRooms returns rooms whose pages have been touched.
func NewRooms(n int) []Room {
	rooms := make([]Room, n)
	for i := range rooms {
		rooms[i].state = abi.MachineState{}
		clear(rooms[i].block[:])
	}
	return rooms
}

// BeginIn is [Job.Begin] in a room, if that is free and large enough.
func (j *Job) BeginIn(room *Room) *Run {
	c := j.Code
	if c.runSize() > len(room.block) || !room.taken.CompareAndSwap(false, true) {
		return j.Begin()
	}
	if room.fitted != c.number {
		room.fitted, room.run = c.number, Run{room: room}
		clear(room.block[:c.runSize()])
		c.layOut(&room.run, &room.state, room.block[:])
	}
	return j.begin(&room.run)
}

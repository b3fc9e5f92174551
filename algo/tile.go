package algo

import "github.com/gokiln/kiln/gpu"

// The algorithms on users' types keep a tile of elements in shared memory. With what else they
// need, it stays within the 32 KiB that every device has.
const (
	maxTileElement = 96 // bytes
	maxTileItems   = 17
)

// inGroups reports whether the job runs group kernels on elements of type T. Those that are too large
// for a tile get the CPU's loops on every device. A group kernel must still compile for them, so it
// returns at once.
func inGroups[T any](j *job) bool { return j.form != chunked && sizeOf[T]() <= maxTileElement }

// loopSpan returns the elements that one index of a chunked kernel takes. A GPU needs many more indices than a CPU.
func (j *job) loopSpan(onCPU int) int {
	if j.form == chunked {
		return onCPU
	}
	return 32
}

// tileItems returns the elements of a tile for each thread. It is odd, so that threads which walk
// along their own parts reach different banks.
func tileItems[T any]() int {
	switch size := sizeOf[T](); {
	case size <= 4:
		return maxTileItems
	case size <= 8:
		return 11
	case size <= 16:
		return 7
	case size <= 32:
		return 3
	}
	return 1
}

// sharedTile returns room for the items of all threads.
func sharedTile[T any](t gpu.Thread) []T {
	switch tileItems[T]() {
	case maxTileItems:
		return gpu.Shared[[threads * maxTileItems]T](t)[:]
	case 11:
		return gpu.Shared[[threads * 11]T](t)[:]
	case 7:
		return gpu.Shared[[threads * 7]T](t)[:]
	case 3:
		return gpu.Shared[[threads * 3]T](t)[:]
	}
	return gpu.Shared[[threads]T](t)[:]
}

// fillTile sets the first n elements of a tile, and waits for the group. All of a thread's loads
// are on their way before it stores any.
func fillTile[T any](t gpu.Thread, tile []T, n int, load func(at int) T) {
	var loaded [maxTileItems]T
	items, me := tileItems[T](), t.Local().X
	for i := range items {
		if at := i*threads + me; at < n {
			loaded[i] = load(at)
		}
	}
	for i := range items {
		tile[i*threads+me] = loaded[i]
	}
	t.Barrier()
}

// emptyTile waits for the group, and then hands the first n elements of a tile to store.
func emptyTile[T any](t gpu.Thread, tile []T, n int, store func(at int, v T)) {
	t.Barrier()
	for i := range tileItems[T]() {
		if at := i*threads + t.Local().X; at < n {
			store(at, tile[at])
		}
	}
}

package gpu

import "github.com/gokiln/kiln/internal/runtime/cputhread"

// XY is an index or an extent in two dimensions. Neighbouring threads have neighbouring X.
type XY struct{ X, Y int }

// XYZ is an index or an extent in three dimensions. Neighbouring threads have neighbouring X.
type XYZ struct{ X, Y, Z int }

func xyz(axes [3]int) XYZ { return XYZ{axes[0], axes[1], axes[2]} }

// A Thread is the first parameter of a group kernel. Only a launch makes one.
type Thread cputhread.Thread

func (t Thread) host() cputhread.Thread { return cputhread.Thread(t) }

// Global returns the thread's place in the whole launch.
func (t Thread) Global() XYZ {
	group, size, local := t.Group(), t.GroupSize(), t.Local()
	return XYZ{group.X*size.X + local.X, group.Y*size.Y + local.Y, group.Z*size.Z + local.Z}
}

// Local returns the thread's place in its group.
func (t Thread) Local() XYZ { return xyz(t.host().Local()) }

// LocalIndex returns the thread's number in its group, counted with X fastest.
func (t Thread) LocalIndex() int {
	size, local := t.GroupSize(), t.Local()
	return (local.Z*size.Y+local.Y)*size.X + local.X
}

// Group returns the group's place in the grid.
func (t Thread) Group() XYZ { return xyz(t.host().Group()) }

// GroupSize returns the threads in a group, as the kernel's directive gives them.
func (t Thread) GroupSize() XYZ { return xyz(t.host().Grid().Size) }

// Groups returns the groups in the grid.
func (t Thread) Groups() XYZ { return xyz(t.host().Grid().Groups) }

// Lane returns the thread's place in its subgroup.
func (t Thread) Lane() int { return t.host().Index() & (t.Lanes() - 1) }

// Lanes returns the size of a full subgroup: a power of two up to 64, which differs among devices.
func (t Thread) Lanes() int { return t.host().Grid().Lanes }

// Subgroup returns the subgroup's place in its group.
func (t Thread) Subgroup() int { return t.host().Index() / t.Lanes() }

// Subgroups returns the subgroups in the group. The last may not be full.
func (t Thread) Subgroups() int { return (t.threads()-1)/t.Lanes() + 1 }

func (t Thread) threads() int {
	size := t.GroupSize()
	return size.X * size.Y * size.Z
}

// Barrier waits for all threads of the group. What any of them wrote before it, to shared
// memory or to a buffer, all of them see after it.
func (t Thread) Barrier() { t.host().Barrier() }

// Shared returns a T that the threads of a group have in common, and that is zero when the group
// starts. There is one for each chain of calls from the kernel: a helper that is called from two
// places has two, and a loop gets the same one again. T must hold no pointers.
func Shared[T any](t Thread) *T { return cputhread.Shared[T](t.host()) }

// Uniform gives every thread of the group the first thread's v, so that a barrier may depend on
// it. It does not order memory. T must hold no pointers.
func Uniform[T any](t Thread, v T) T { return mapWords(v, t.host().Uniform) }

package host

import "sync/atomic"

// A lease counts the calls that are using something, so that closing it never pulls it from
// under one of them.
type lease struct {
	state atomic.Int64 // twice the number of users, plus 1 once closed
}

// acquire starts a use. It fails once the lease is closed.
func (l *lease) acquire() bool {
	for {
		s := l.state.Load()
		if s&1 != 0 {
			return false
		}
		if l.state.CompareAndSwap(s, s+2) {
			return true
		}
	}
}

// release ends a use, and reports whether it was the last one of a closed lease.
func (l *lease) release() (last bool) { return l.state.Add(-2) == 1 }

// close refuses further uses. The one call that reports true holds a use, and must release it.
func (l *lease) close() bool {
	for {
		s := l.state.Load()
		if s&1 != 0 {
			return false
		}
		if l.state.CompareAndSwap(s, s+3) {
			return true
		}
	}
}

func (l *lease) closed() bool { return l.state.Load()&1 != 0 }

// A gate is a lease whose closer waits for the users to leave.
type gate struct {
	lease
	empty chan struct{}
}

func (g *gate) leave() {
	if g.release() {
		close(g.empty)
	}
}

// shut waits until nobody is inside, and reports whether this call was the one to close the gate.
func (g *gate) shut() bool {
	first := g.close()
	if first {
		g.leave()
	}
	<-g.empty
	return first
}

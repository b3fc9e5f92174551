package host

import (
	"reflect"
	"sync/atomic"
)

// A Ref is embedded by the types of package kiln that are queues.
type Ref struct {
	q      *Queue
	front  *Queue  // that takes q's work first, if it has a tap
	keeper *Keeper // of a scope
	count  *View   // that launches take their extent from
}

// A Queuer is a type that embeds a Ref: a kiln.Queue.
type Queuer interface{ ref() Ref }

func (r Ref) ref() Ref { return r }

// RefTo returns a Ref for q.
func RefTo(q *Queue) Ref { return Ref{q: q} }

// RefOf returns the Ref inside q, which is zero if q is nil or a nil pointer.
func RefOf(q Queuer) Ref {
	if v := reflect.ValueOf(q); q == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return Ref{}
	}
	return q.ref()
}

// QueueOf returns the Queue behind q, or nil if q is nil or a nil pointer. A nil Queue refuses every call.
func QueueOf(q Queuer) *Queue { return RefOf(q).q }

// Through calls work with the Queue behind q. If q is a scope, that keeps the error, or has one already.
func Through(q Queuer, work func(*Queue) error) error {
	r := RefOf(q)
	return r.call(r.q, work)
}

// Give is like Through, for work that gives the queue something to do, which a tap must see.
func Give(q Queuer, work func(*Queue) error) error {
	r := RefOf(q)
	return r.call(r.taker(), work)
}

func (r Ref) call(q *Queue, work func(*Queue) error) error {
	if err := r.keeper.Err(); err != nil {
		return err
	}
	if r.count != nil {
		return r.keeper.Keep(errOnlyLaunches)
	}
	return r.keeper.Keep(work(q))
}

// Admit returns the reason, if there is one, why work on q could not read v, or write it.
func Admit(q Queuer, v *View, writes bool) error {
	r := RefOf(q)
	if r.count != nil {
		return errOnlyLaunches
	}
	return r.q.Admit(v, writes)
}

// A Keeper holds the first error of a scope. A nil one keeps nothing.
type Keeper struct{ first atomic.Pointer[error] }

// KeeperOf returns q's Keeper, or nil.
func KeeperOf(q Queuer) *Keeper { return RefOf(q).keeper }

// Kept returns a Ref for the Queue behind q, whose errors go to k.
func Kept(q Queuer, k *Keeper) Ref {
	r := RefOf(q)
	r.keeper = k
	return r
}

// Err returns the first error.
func (k *Keeper) Err() error {
	if k == nil {
		return nil
	}
	if first := k.first.Load(); first != nil {
		return *first
	}
	return nil
}

// Keep notes err, unless an error came before it, and returns the first.
func (k *Keeper) Keep(err error) error {
	if k == nil {
		return err
	}
	if err != nil {
		k.first.CompareAndSwap(nil, new(err))
	}
	return k.Err()
}

// Guard makes every use of the new buffer v fail once k has an error, since work for it may have been left out.
func (k *Keeper) Guard(v *View) { v.alloc.keeper = k }

// StandIn makes v a buffer of n elements with no memory, in place of one that k's error kept from being made.
func (k *Keeper) StandIn(v *View, d *Device, n, stride int) {
	v.length, v.stride = max(n, 0), int64(stride)
	if d != nil {
		v.alloc = &Allocation{device: d, keeper: k}
		v.alloc.close()
	}
}

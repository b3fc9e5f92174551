package grad

import "github.com/gokiln/kiln"

// Eval queues f, which sets loss from x, and then the gradient by x in dx. It is [Record] and [Backward] for one input.
func Eval[L, T any](q kiln.Queue, loss *kiln.Buffer[L], dx, x *kiln.Buffer[T], f func(q kiln.Queue, loss *kiln.Buffer[L], x *kiln.Buffer[T]) error) error {
	if f == nil {
		return kiln.Fail(q, errNoWork)
	}
	tape, err := Record(q, func(q kiln.Queue) error { return f(q, loss, x) })
	if err != nil {
		return err
	}
	defer tape.Close()
	return Backward(tape, loss, Into(dx, x))
}

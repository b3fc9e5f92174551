// Package grad differentiates kernels in reverse mode. Any launcher will do, and none needs a directive.
//
// [Record] runs some work and keeps what its gradient needs, and [Backward] queues that gradient:
//
//	tape, err := grad.Record(dev, func(q kiln.Queue) error {
//		if err := LaunchError(q, n, weights, samples, errs); err != nil {
//			return err
//		}
//		return algo.Sum(q, loss, errs)
//	})
//	defer tape.Close()
//	err = grad.Backward(tape, loss, grad.Into(dWeights, weights))
//
// A gradient is right, or it is an error that names the line. docs/gradients.md has the rules and the costs.
package grad

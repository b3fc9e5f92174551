package gpu

// WithGradient returns x. To package grad its derivative is that of like, which nothing else computes.
// So a kernel can give the derivative of code that has none, or a poor one:
//
//	y := gpu.WithGradient(fastRoot(x), gpu.Sqrt(x))
//	y := gpu.WithGradient(f(x), x*gpu.StopGradient(slope(x)))
func WithGradient[T Float](x, like T) T { return x }

// StopGradient returns x, which package grad then takes for a constant.
func StopGradient[T Float](x T) T { return WithGradient(x, 0) }

package user

//kiln:kernel
func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

package profile_test

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// Churn takes a time in proportion to rounds.
//
//kiln:kernel
func Churn(i, rounds int, x []uint32) {
	v := x[i]
	for range rounds {
		v = v*v + v>>7 + 1
	}
	x[i] = v
}

//kiln:kernel
func Add(i int, x, y []uint32) { y[i] += x[i] + 1 }

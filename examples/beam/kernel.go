package main

//go:generate go tool kiln gen

// maxStart keeps every number of a chain within an int64.
const maxStart = 1 << 32

// A Chain is how many steps of Collatz's rule lead from Start to 1.
type Chain struct{ Start, Steps int64 }

//kiln:kernel
func Follow(i int, chains []Chain) {
	var steps int64
	for n := chains[i].Start; n > 1; steps++ {
		if n&1 == 0 {
			n >>= 1
		} else {
			n = 3*n + 1
		}
	}
	chains[i].Steps = steps
}

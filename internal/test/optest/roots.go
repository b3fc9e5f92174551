package optest

import "math/big"

// HardRoots returns the float64s from 1 to 4 whose square roots lie nearest to the middle between two floats.
// Each is n² + k, scaled, for an odd n of 54 bits and a k within reach of zero.
func HardRoots(reach int64) (xs []float64) {
	for k := -reach; k <= reach; k++ {
		if k&7 != 7 { // an odd square leaves 1
			continue
		}
		for _, zeros := range []int{54, 55} {
			// Each step makes one more of the last bits of n² + k zero.
			n := int64(1)
			for bit := 3; bit < zeros; bit++ {
				n += (n*n + k) & (1 << bit) >> 1
			}
			half := int64(1) << (zeros - 1)
			for _, n := range []int64{n, half - n, half + n, 2*half - n} {
				sum := big.NewInt(n)
				x, accuracy := sum.Add(sum.Mul(sum, sum), big.NewInt(k)).Float64()
				if n>>53 == 1 && accuracy == big.Exact {
					xs = append(xs, x*0x1p-106)
				}
			}
		}
	}
	return xs
}

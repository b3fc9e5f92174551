package driver

// SortShort is slices.SortStableFunc for short lists. Each instance of that, or of slices.Sort,
// would add 25 KB to every program that launches kernels.
func SortShort[T any](s []T, compare func(a, b T) int) {
	for i := range s {
		for j := i; j > 0 && compare(s[j-1], s[j]) > 0; j-- {
			s[j-1], s[j] = s[j], s[j-1]
		}
	}
}

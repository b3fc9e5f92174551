package meaning

import "slices"

//kiln:kernel
func Deleting(i int, out []int64) {
	list := []int64{1, 2, 3, 4, 5}
	rest := slices.Delete(list, i%3, i%3+i/8)
	out[i] = weigh(int64(len(rest)), weigh(list...))
}

//kiln:kernel
func Renamed(i int, out []int64) {
//line template.txt:100
	out[i] = 100 / int64(i%2)
}

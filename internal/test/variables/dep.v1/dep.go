// Package dep is a dependency whose variables kernels read. The dot in its path is escaped in the linker's names.
package dep

var (
	Exported = [2]int{1, 2}
	hidden   = []int{10, 20}
	zeroed   struct{ name *string }
	doubles  [100]int
)

func init() {
	for i := range doubles {
		doubles[i] = 2 * i
	}
}

// Set changes the variables that only this package can name.
func Set(list []int, name string) { hidden, zeroed.name = list, &name }

// Sum reads all of the variables.
func Sum(i int) int {
	n := Exported[i%2] + hidden[i%len(hidden)] + doubles[i]
	if zeroed.name != nil {
		n += len(*zeroed.name)
	}
	return n
}

type code struct{ number uint16 }

var codes = map[string]code{"z": {1}}

// Register adds to a map whose type no other package can name.
func Register(name string, number uint16) { codes[name] = code{number} }

// Code reads that map.
func Code(name string) int { return int(codes[name].number) }

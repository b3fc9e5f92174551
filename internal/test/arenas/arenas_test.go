package arenas

import (
	_ "embed"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

type link struct {
	next  *link
	value int
}

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1)*3 + n // deep
}

func lend(n int, outer *[5]int) {
	if inner := *outer; n > 0 {
		lend(n-1, &inner) // lent
		outer[n%5] += inner[0] + n
	}
}

// consume takes an amount of the heap or the stack in one of several ways.
func consume(way, amount int) (sum int) {
	switch way {
	case 0:
		made := make([]int, amount) // made
		made[amount-1] = amount
		return made[amount/2] + made[amount-1]
	case 1:
		var list []int32
		for n := range amount {
			list = append(list, int32(n)) // appended
		}
		return int(list[amount/2])
	case 2:
		var chain *link
		for n := range amount {
			chain = &link{chain, n} // linked
		}
		return chain.value
	case 3:
		return len(strings.Repeat("ab", amount)) // repeated
	case 4:
		return depth(amount)
	}
	var sums [5]int
	lend(amount, &sums)
	return sums[0] + sums[3]
}

//kiln:kernel heap=512 stack=512
func hungry(i int, way int, amounts, out []int) { out[i] = consume(way, amounts[i]) }

//go:embed arenas_test.go
var source string

func TestRunningOutIsAFault(t *testing.T) {
	const indices, greedy, margin = 100, 37, 2048
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		if dev.Info().Name == "go" {
			t.Skip("Go's own heap and stack have no such bounds")
		}
		for way, mark := range []string{"made", "appended", "linked", "repeated", "deep", "lent"} {
			before, _, _ := strings.Cut(source, "// "+mark+"\n")
			line, advice := 1+strings.Count(before, "\n"), []string{"heap=2K", "stack=2K"}[way/4]
			for _, amount := range []int{5, 300, 1 << 40} {
				amounts, want := slices.Repeat([]int{3}, indices), slices.Repeat([]int{-1}, margin+indices+margin)
				amounts[greedy] = amount
				all := kilntest.Upload(t, dev, want)
				kilntest.Must(t, launchHungry(dev, indices, way, kilntest.Upload(t, dev, amounts), all.Slice(margin, margin+indices)))
				err := dev.Sync(t.Context())
				if amount == 5 {
					kilntest.Must(t, err)
					for i := range indices {
						hungry(i, way, amounts, want[margin:])
					}
					kilntest.Equal(t, kilntest.Download(t, all), want)
					continue
				}
				fault, _ := errors.AsType[*kiln.Fault](err)
				if fault == nil || fault.Line != line || !strings.Contains(fault.Message, advice) || !strings.Contains(err.Error(), "37") {
					t.Errorf("%s, %d: got %v, want a fault of index 37 at line %d that advises %s", mark, amount, err, line, advice)
				}
				kilntest.Equal(t, kilntest.Download(t, all.Slice(0, margin)), want[:margin])
				kilntest.Equal(t, kilntest.Download(t, all.Slice(margin+indices, len(want))), want[:margin])
			}
		}
	})
}

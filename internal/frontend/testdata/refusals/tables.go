package refusals

import (
	_ "embed"
	"fmt"
	"os"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/frontend/testdata/refusals/dep"
)

var (
	assigned, setElsewhere, besideLaunch int
	filled, aliased, returned, fine      [4]int
	alias                                = aliased[:]
	deep                                 = [][]int{{1}}
	environment                          = len(os.Args)
	failing                              = fine[len(alias)-1] / fine[0]
	next                                 = func() func() int { n := 0; return func() int { n++; return n } }()
)

//go:embed tables.go
var embedded string

func fill(s []int)      { s[0] = 1 }
func rows() []int       { return returned[:] }
func first(s []int) int { return s[0] }

func later() {
	assigned++
	fill(filled[:])
	alias[1] = 2
	rows()[0] = 3
	for _, row := range deep {
		row[0] = first(fine[:])
	}
}

// host calls a launcher that does not exist, so it has no SSA form.
func host(d *kiln.Device) {
	besideLaunch = 1
	x, _ := kiln.Upload(d, fine[:])
	fmt.Println(fine, first(fine[1:]), len(fine), fine[2])
	LaunchTables(d, 1, x, SettingsArg{})
	view, other := fine[1:], &viaLocal
	fmt.Println(view[0], append([]int{}, view...), slices.Clone(view), string(letters))
	other[0]++
	for _, row := range viaRange {
		row[0]++
	}
}

var launcher = LaunchTables

func takesTwin(SettingsArg) {}

//kiln:kernel
func Tables(i int, x []int) {
	x[0] = assigned // ERROR "assigned may change: it is written \\(tables.go:31\\)"
	x[0] = assigned
	x[0] = filled[i]     // ERROR "filled may change: it is written"
	x[0] = aliased[i]    // ERROR "aliased may change: it is written"
	x[0] = returned[i]   // ERROR "returned may change: it is written"
	x[0] = deep[0][i]    // ERROR "deep may change: it is written"
	x[0] = besideLaunch  // ERROR "besideLaunch may change: it is written"
	x[0] = setElsewhere  // ERROR "named in a file that this build leaves out"
	x[0] = environment   // ERROR "environment cannot be computed at compile time"
	x[0] = failing       // ERROR "failing"
	x[0] = next()        // ERROR "next may change: it is written"
	x[0] = len(embedded) // ERROR "embedded is filled by the Go toolchain; code that is built ahead of time"
	x[0] = fine[i] + dep.Lookup(i) + int(letters[i]) + first(fine[:])
	x[0] = viaLocal[i]        // ERROR "viaLocal may change: it is written"
	x[0] = viaRange[0][i]     // ERROR "viaRange may change: it is written"
	x[0] = viaFunction[i]     // ERROR "viaFunction may change: it is handed"
	x[0] = tallies[i].count() // ERROR "tallies may change: it is written"
	x[0] = boxed.n            // ERROR "boxed may change: it is written"
	x[0] = kept[i]            // ERROR "kept may change: it is handed"
}

type counter interface {
	count() int
	bump()
}

type tally struct {
	n    int
	list []int
}

func (t *tally) count() int      { return t.n }
func (t *tally) bump()           { t.n++ }
func (t *tally) hold(list []int) { t.list = list }

var (
	tallies = []counter{&tally{}}
	boxed   tally
	kept    = []int{1}

	viaLocal, viaFunction [4]int
	viaRange              = [][]int{{1}}
	letters               = []byte("abc")
)

func apply(list []int, f func([]int) int) int { return f(list) }

func laterStill() {
	fmt.Println(letters)
	apply(viaFunction[:], func(list []int) int { list[0]++; return 0 })
}

func throughInterfaces(c counter) {
	tallies[0].bump()
	if c == nil {
		c = &boxed
	}
	c.bump()
	var holder tally
	holder.hold(kept)
	holder.list[0]++
}

// Vector times the device cpu on one core, beside ISPC, OpenBLAS and the same functions as Go code.
// It checks every result, and prints the ratios.
//
//	go run ./bench/vector [-rows regexp] [-twins library]
//
// It builds the ISPC twins if ispc and cc are on the path. On a processor that has AVX-512,
// GODEBUG=cpu.avx512f=off gives the figures for AVX2.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

var (
	rowPattern = flag.String("rows", "", "run only the rows that match this `regexp`")
	twinsPath  = flag.String("twins", "", "the ISPC twins as a shared `library`, in place of building them")
	rounds     = flag.Int("rounds", 25, "how many rounds the best is taken of")
)

//go:embed twins.ispc
var twinsSource string

// A bench is the devices and the peers.
type bench struct {
	cpu, plain *kiln.Device
	twins      *native.Library
	blas       *native.Library
}

// A contestant does a row's work n times, and waits for it.
type contestant func(n int) error

// A race is the contestants of one row, of which only the first is always there, and the check of what they computed.
type race struct {
	kiln, peer, plain contestant
	check             func() error
}

type row struct {
	name     string
	ordinary bool // it counts in the mean
	prepare  func(*bench) (race, error)
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("vector: ", err)
	}
}

func run() error {
	pattern, err := regexp.Compile(*rowPattern)
	if err != nil {
		return err
	}
	b, err := open()
	if err != nil {
		return err
	}
	fmt.Println(b.cpu.Info(), "\nA ratio is the peer's time over Kiln's, on one core: above 1, Kiln is faster.")
	printRow("work", "time", "ISPC or OpenBLAS", "Go")
	var peers, plains []float64
	cores := runtime.GOMAXPROCS(1)
	for _, c := range algoCalls {
		rows = append(rows, c.row())
	}
	for _, r := range rows {
		if !pattern.MatchString(r.name) {
			continue
		}
		times, err := b.measure(r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		printRow(r.name, fmt.Sprintf("%.2f us", times[0]*1e6), ratio(times[1]/times[0]), ratio(times[2]/times[0]))
		if r.ordinary {
			peers, plains = append(peers, times[1]/times[0]), append(plains, times[2]/times[0])
		}
	}
	printRow("geometric mean of element kernels", "", ratio(geometricMean(peers)), ratio(geometricMean(plains)))
	if !pattern.MatchString("cores") {
		return nil
	}
	ours, theirs, err := b.scaling(cores)
	fmt.Printf("%d cores against one: %s for Kiln, and %s for ISPC\n", cores, ratio(ours), ratio(theirs))
	return err
}

func printRow(work, time, peer, plain string) {
	fmt.Printf("%-34s%12s%18s%9s\n", work, time, peer, plain)
}

func ratio(x float64) string {
	if x == 0 || math.IsNaN(x) {
		return "-"
	}
	return fmt.Sprintf("%.2f", x)
}

func geometricMean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += math.Log(x)
	}
	return math.Exp(sum / float64(len(xs)))
}

func open() (b *bench, err error) {
	b = new(bench)
	var plainErr error
	b.cpu, err = kiln.OpenDevice("cpu")
	b.plain, plainErr = kiln.OpenDevice("go")
	if err := errors.Join(err, plainErr); err != nil {
		return nil, err
	}
	wide := slices.Contains(b.cpu.Info().Features, "avx512")
	if twins, err := loadTwins(wide); err == nil {
		b.twins = &twins
	} else {
		log.Print("no ISPC: ", err)
	}
	if blas, err := native.Open("libopenblas.so.0"); err == nil {
		native.Call(blas.Symbol("openblas_set_num_threads"), 1)
		b.blas = &blas
	} else {
		log.Print("no OpenBLAS: ", err)
	}
	return b, nil
}

func loadTwins(wide bool) (native.Library, error) {
	if *twinsPath != "" {
		return native.Open(*twinsPath)
	}
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return native.Library{}, err
	}
	defer os.RemoveAll(dir)
	target := map[bool]string{false: "avx2-i32x8", true: "avx512skx-i32x16"}[wide]
	object, library := filepath.Join(dir, "twins.o"), filepath.Join(dir, "twins.so")
	ispc := exec.Command("ispc", "-O2", "--pic", "--wno-perf", "--target="+target, "-o", object, "-")
	ispc.Stdin = strings.NewReader(twinsSource)
	for _, cmd := range []*exec.Cmd{ispc, exec.Command("cc", "-shared", "-o", library, object)} {
		if out, err := cmd.CombinedOutput(); err != nil {
			return native.Library{}, fmt.Errorf("%w %s", err, out)
		}
	}
	return native.Open(library)
}

func (b *bench) measure(r row) ([]float64, error) {
	race, err := r.prepare(b)
	if err != nil {
		return nil, err
	}
	times, err := best(race.kiln, race.peer, race.plain)
	if err != nil {
		return nil, err
	}
	return times, race.check()
}

// Rounds are short, so that on a busy machine some of them run undisturbed.
// A contestant that is far slower stops after slowRounds have taken that long together.
const (
	roundTime  = time.Millisecond
	slowRounds = 300 * time.Millisecond
)

// best times contestants in turns, and returns each one's least seconds for a call, or 0 for nil.
func best(contestants ...contestant) (seconds []float64, err error) {
	round := func(c contestant, n int) time.Duration {
		start := time.Now()
		if err == nil {
			err = c(n)
		}
		return time.Since(start)
	}
	seconds = make([]float64, len(contestants))
	counts, spent := make([]int, len(contestants)), make([]time.Duration, len(contestants))
	for i, c := range contestants {
		if c != nil {
			round(c, 1) // loads the kernel
			counts[i], seconds[i] = int(roundTime/max(round(c, 1), 1))+1, math.Inf(1)
		}
	}
	for r := range *rounds {
		for i, c := range contestants {
			if c != nil && (spent[i] < slowRounds || r < 5 && i < 2) {
				took := round(c, counts[i])
				seconds[i], spent[i] = min(seconds[i], took.Seconds()/float64(counts[i])), spent[i]+took
			}
		}
	}
	return seconds, err
}

// repeated returns the contestant that makes a call on a device.
func repeated(dev *kiln.Device, call func() error) contestant {
	return func(n int) error {
		for range n {
			if err := call(); err != nil {
				return err
			}
		}
		return dev.Sync(context.Background())
	}
}

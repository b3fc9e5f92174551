package kerneltest

import (
	"bytes"
	"encoding/gob"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

var recordTo = flag.String("record", "", "write the cases, for package selftest, to this `file`")

// TestRecord leaves out the largest cases, and shuffles the rest so that a test which runs out of time has tried some of each kind.
func TestRecord(t *testing.T) {
	const maxText, maxMemory = 64 << 10, 32 << 10
	if *recordTo == "" {
		t.Skip("there is no -record")
	}
	var all []trial.Recorded
	for _, c := range cases() {
		r := trial.Recorded{IR: kernelFor(t, &c).String()}
		for _, lanes := range []int{4, 8, 16, 32, 64} {
			r.Trials = append(r.Trials, trial.WithLanes{Lanes: lanes, Trial: c.Run(lanes)})
		}
		first := r.Trials[0].Trial
		if !slices.ContainsFunc(r.Trials, func(w trial.WithLanes) bool { return !reflect.DeepEqual(w.Trial, first) }) {
			r.Trials = []trial.WithLanes{{Trial: first}}
		}
		if len(r.IR) <= maxText && len(first.Memory) <= maxMemory {
			all = append(all, r)
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	var packed bytes.Buffer
	packer, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err == nil {
		err = errors.Join(gob.NewEncoder(packer).Encode(all), packer.Close(), os.WriteFile(*recordTo, packed.Bytes(), 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d of %d cases, in %d bytes", len(all), len(cases()), packed.Len())
}

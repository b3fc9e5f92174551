package selftest

import (
	"bytes"
	_ "embed"
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

//go:generate go test ../kerneltest -run Record -record ../selftest/recording.zst

// The recording holds its own IR, in a format that stays readable. So it need not follow edits of the test kernels.
//
//go:embed recording.zst
var recording []byte

func recordedChecks(lanes int) (checks []check, err error) {
	unpacked, err := zstd.NewReader(bytes.NewReader(recording))
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()
	var cases []trial.Recorded
	if err := gob.NewDecoder(unpacked).Decode(&cases); err != nil {
		return nil, fmt.Errorf("reading the recording: %w", err)
	}
	for _, c := range cases {
		if i := slices.IndexFunc(c.Trials, func(t trial.WithLanes) bool { return t.Lanes == 0 || t.Lanes == lanes }); i >= 0 {
			t := c.Trials[i].Trial
			checks = append(checks, check{t.Name, func(d *kiln.Device) error { return replay(d, c.IR, t) }})
		}
	}
	return checks, nil
}

func replay(d *kiln.Device, text string, t *trial.Trial) error {
	k, err := kerneltest.Parse(t.Name, text)
	if err != nil {
		return err
	}
	executor := kerneltest.On(host.QueueOf(d).Device())
	return executor.Try(k, t)
}

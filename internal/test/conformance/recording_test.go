package conformance

import (
	"testing"

	"github.com/gokiln/kiln"
)

// deep calls f under that many frames.
func deep(frames int, f func() error) error {
	if frames == 0 {
		return f()
	}
	return deep(frames-1, f)
}

func TestRecordingOntoTheWrongQueue(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x, y, s := upload[int32](d, 1), upload[int32](d, 2), must(d.NewStream())
		g := must(kiln.Record(d, func(q kiln.Queue) error { return launchAdd(q, 1, 1, x) }))
		for _, wrong := range []func(kiln.Queue) error{
			func(q kiln.Queue) error { return launchAdd(q, 1, 1, x) },
			func(q kiln.Queue) error { return deep(200, func() error { return launchAdd(q, 1, 1, x) }) },
			func(kiln.Queue) error { return x.Write([]int32{5}) },
			func(q kiln.Queue) error { return kiln.Copy(q, x, y) },
			func(q kiln.Queue) error { return kiln.Clear(q, x) },
			g.Launch,
		} {
			for _, running := range []kiln.Queue{d, s} {
				_, err := kiln.Record(d, func(kiln.Queue) error {
					says(t, wrong(running), "the queue that Record lends")
					return nil
				})
				says(t, err, "the queue that Record lends")
			}
		}
		ok(t, s.Close())
		holds(t, x, 1)
	})
}

func TestOthersUseTheDeviceDuringARecording(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x, other := upload[int32](d, 0), open(t, "cpu")
		launch := func(kiln.Queue) error { return launchAdd(d, 1, 1, x) }
		g := must(kiln.Record(d, func(q kiln.Queue) error {
			done := make(chan error)
			go func() {
				done <- launch(nil)
				done <- errOf(kiln.Record(other, launch))
			}()
			ok(t, <-done, <-done)
			holds(t, x, 2)
			return launchPeek(q, 1, 0, upload[int32](d, 7), x)
		}))
		ok(t, g.Launch(d))
		holds(t, x, 7)
	})
}

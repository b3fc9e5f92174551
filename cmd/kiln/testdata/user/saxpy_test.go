package user

import (
	"errors"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
)

func TestSaxpy(t *testing.T) {
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			dev, err := kiln.OpenDevice(info.Name)
			if err != nil {
				t.Fatal(err)
			}
			defer dev.Close()
			x, errX := kiln.Upload(dev, []float32{1, 2, 3})
			y, errY := kiln.Upload(dev, []float32{10, 20, 30})
			if err := errors.Join(errX, errY, LaunchSaxpy(dev, 3, 2, x, y)); err != nil {
				t.Fatal(err)
			}
			if got, err := y.Download(); !slices.Equal(got, []float32{12, 24, 36}) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}

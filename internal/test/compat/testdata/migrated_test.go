// These tests run in a user's module, once "kiln gen" has replaced the launchers of format 1.
package user

import (
	"errors"
	"strings"
	"testing"

	"example.com/user/format1"
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

func TestStoredLaunchers(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, y := kilntest.Upload(t, dev, []float32{1, 2, 3}), kilntest.Upload(t, dev, []float32{10, 20, 30})
		kilntest.Must(t, format1.LaunchSaxpy(dev, 3, 2, x, y))
		kilntest.Equal(t, kilntest.Download(t, y), []float32{12, 24, 36})

		kilntest.Must(t, format1.LaunchSaxpy(dev, 4, 2, x, y))
		_, err := y.Download()
		if _, ok := errors.AsType[*kiln.Fault](err); !ok || !strings.Contains(err.Error(), "kernels.go:7: index out of range [3] with length 3") {
			t.Errorf("a launch past the end gave %v", err)
		}

		picture := format1.PictureArg{Width: 2, Pixels: kilntest.Upload(t, dev, make([]uint8, 4))}
		kilntest.Must(t, format1.LaunchPaint(dev, gpu.XY{X: 2, Y: 2}, picture, kilntest.Upload(t, dev, []byte("ak")), [1200]int32{0, 1, 2, 3}))
		kilntest.Equal(t, kilntest.Download(t, picture.Pixels), []byte("alet"))

		whole, real := kilntest.Upload(t, dev, []int32{0}), kilntest.Upload(t, dev, []float32{0})
		kilntest.Must(t, format1.LaunchCount(dev, gpu.XYZ{X: 2, Y: 2, Z: 2}, 2, whole))
		kilntest.Must(t, format1.LaunchCount(dev, gpu.XYZ{X: 2, Y: 2, Z: 2}, 3, real))
		kilntest.Equal(t, kilntest.Download(t, whole), []int32{24})
		kilntest.Equal(t, kilntest.Download(t, real), []float32{36})

		row := kilntest.Upload(t, dev, (&[128]int32{1: 5, 64: 7})[:])
		kilntest.Must(t, format1.LaunchReverse(dev, kiln.Groups(2), row))
		kilntest.Equal(t, kilntest.Download(t, row), (&[128]int32{62: 5, 127: 7})[:])

		a := kilntest.Upload(t, dev, []gpu.Float16{gpu.NewFloat16(1), gpu.NewFloat16(2), gpu.NewFloat16(3), gpu.NewFloat16(4)})
		c := kilntest.Upload(t, dev, make([]float32, 4))
		kilntest.Must(t, format1.LaunchSquare(dev, kiln.Groups(1),
			format1.MatrixArg[float32]{Data: c, Rows: 2, Cols: 2, RowStride: 2, ColStride: 1},
			format1.MatrixArg[gpu.Float16]{Data: a, Rows: 2, Cols: 2, RowStride: 2, ColStride: 1}))
		kilntest.Equal(t, kilntest.Download(t, c), []float32{7, 10, 15, 22})
	})
}

func TestStoredLaunchersCanBeChecked(t *testing.T) {
	t.Setenv("KILN_CHECK", "1")
	t.Run("right", TestStoredLaunchers)
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x := kilntest.Upload(t, dev, []float32{1, 2, 3})
		kilntest.Must(t, format1.LaunchSaxpy(dev, 2, 2, x.Slice(1, 3), x))
		if err := dev.Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "kernels.go:7: index 1 writes") {
			t.Errorf("a race between neighbours gave %v", err)
		}
	})
}

package packed

import (
	"errors"
	"image"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

func same[T any](t *testing.T, b *kiln.Buffer[T], want []T) {
	t.Helper()
	got := kilntest.Download(t, b)
	runtime.GC()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestStrings(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		long := strings.Repeat(" long", 40)
		words := []string{"  héllo", "", " drop", long, long[5:], "   ", "x"}
		hashes := make([]uint32, len(words))
		w, h := kilntest.Upload(t, dev, words), kilntest.Upload(t, dev, hashes)
		kilntest.Must(t, launchTrim(dev, 2, w, h))
		kilntest.Must(t, launchTrim(dev, 5, w.Slice(2, 7), h.Slice(2, 7)))
		for i := range words {
			trim(i, words, hashes)
		}
		same(t, w, words)
		same(t, w.Slice(3, 5), words[3:5])
		same(t, h, hashes)

		kilntest.Must(t, launchTrim(dev, 3, w.Slice(0, 2), h))
		if _, err := w.Download(); err == nil || !strings.Contains(err.Error(), "index out of range [2] with length 2") {
			t.Errorf("an index past a view gives %v", err)
		}
	})
}

func TestRows(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		rows := [][]int32{{1, 2, 3}, nil, {}, {7}, {4, 4, 4, 4, 4}}
		b := kilntest.Upload(t, dev, rows)
		for range 2 {
			kilntest.Must(t, launchPrefixSums(dev, len(rows), b))
			for i := range rows {
				prefixSums(i, rows)
			}
			same(t, b, rows)
			rows = [][]int32{{9, 8}, {1}, nil, nil, {5, 6}}
			kilntest.Must(t, b.Write(rows))
		}
		kilntest.Must(t, launchPrefixSums[float64](dev, 0, nil))
	})
}

func TestStructs(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		count, numbers := new(atomic.Int32), []int16{1, 2, 3, 4, 5}
		records := []record{
			{Name: "first", Parts: [2][]int16{numbers[1:], numbers[:3]}, Total: 100, Shared: count},
			{Kind: 1, Name: "second", Shared: count},
			{Name: "third", Shared: count},
			{},
		}
		b := kilntest.Upload(t, dev, records)
		kilntest.Must(t, launchTally(dev, len(records), b))
		for i := range records {
			tally(i, records)
		}
		same(t, b, records)
		if got := kilntest.Download(t, b); got[0].Shared != got[2].Shared || &got[0].Parts[0][0] != &got[0].Parts[1][1] {
			t.Error("what was shared has come back in two copies")
		}
	})
}

func TestImages(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		whole, want := image.NewRGBA(image.Rect(0, 0, 9, 7)), image.NewRGBA(image.Rect(0, 0, 6, 6))
		for i := range whole.Pix {
			whole.Pix[i] = uint8(i * 7)
		}
		part := whole.SubImage(image.Rect(2, 1, 7, 5)).(*image.RGBA)
		dst := kilntest.Upload(t, dev, []image.RGBA{*want})
		kilntest.Must(t, launchInvert(dev, 20, dst, kilntest.Upload(t, dev, []image.RGBA{*part})))
		for i := range 20 {
			invert(i, want, part)
		}
		same(t, dst, []image.RGBA{*want})
	})
}

func grow(n *node, depth int) {
	n.Children = make([]node, depth)
	for i := range n.Children {
		n.Children[i] = node{Value: 3*n.Value + i, Parent: n}
		grow(&n.Children[i], depth-1)
	}
}

func TestCycles(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		trees, sums := make([]node, 5), make([]int, 5)
		for i := range trees {
			trees[i].Value = i
			grow(&trees[i], i)
			sums[i] = trees[i].sum()
		}
		f := forestArg{kilntest.Upload(t, dev, trees), kilntest.Upload(t, dev, make([]int, 5))}
		kilntest.Must(t, launchSumTrees(dev, 5, f))
		same(t, f.Sums, sums)
		same(t, f.Trees, trees)
	})
}

func open(t *testing.T) *kiln.Device {
	dev, err := kiln.OpenDevice("go")
	kilntest.Must(t, err)
	t.Cleanup(func() { dev.Close() })
	return dev
}

func TestSharedMemoryIsUploadedOnce(t *testing.T) {
	dev, text := open(t), strings.Repeat("suffix", 2000)
	suffixes := make([]string, len(text))
	for i := range suffixes {
		suffixes[i] = text[i:]
	}
	same(t, kilntest.Upload(t, dev, suffixes), suffixes)
	if used := dev.Memory().InUse; used > 20*int64(len(text)) {
		t.Errorf("the suffixes of %d bytes take %d", len(text), used)
	}
}

func TestTimesKeepTheirZones(t *testing.T) {
	times := []time.Time{time.Unix(1e9, 0), time.Unix(5, 0).In(time.FixedZone("east", 3600)), {}}
	for i, got := range kilntest.Download(t, kilntest.Upload(t, open(t), times)) {
		if got.String() != times[i].String() {
			t.Errorf("%v has come back as %v", times[i], got)
		}
	}
}

func TestMisuse(t *testing.T) {
	dev := open(t)
	b := kilntest.Upload(t, dev, []string{"a", "b"})
	_, errView := kiln.View[byte](b)
	_, errAlloc := kiln.Alloc[string](dev, 1)
	_, errMap := kiln.Upload(dev, []*map[int]int{nil})
	for _, err := range []error{errView, errAlloc, errMap, kiln.Copy(dev, b, b)} {
		if !errors.Is(err, kiln.ErrUnsupported) {
			t.Errorf("got %v, want ErrUnsupported", err)
		}
	}
	for want, err := range map[string]error{
		"do not fit":            b.Write([]string{"a", strings.Repeat("b", 100)}),
		"only the whole buffer": b.Slice(0, 1).Write([]string{"c"}),
		"lengths differ":        b.Read(make([]string, 3)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	same(t, b, []string{"a", "b"})
}

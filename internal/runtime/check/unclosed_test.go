package check_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln"
)

func TestUnclosedBuffers(t *testing.T) {
	onEach(t, func(r *rig) {
		var want string
		for range 3 {
			b, err := kiln.Alloc[int32](r.dev, 5)
			want = "kiln: " + here(-1) + ": 3 buffers, of 60 bytes in all, were never closed\n"
			r.must(err)
			defer runtime.KeepAlive(b)
		}

		viewed, err := kiln.Upload(r.dev, []byte{1, 2})
		want += "kiln: " + here(-1) + ": a buffer of 2 bytes was never closed\n"
		r.must(err)
		defer runtime.KeepAlive(viewed)
		r.must(viewed.Slice(0, 1).Close())
		r.must(alloc[byte](r, 9).Close())
		if r.must(r.dev.Close()); r.printed() != want {
			r.Errorf("printed:\n%swant:\n%s", r.printed(), want)
		}
	})
}

func TestCollectedBuffers(t *testing.T) {
	onEach(t, func(r *rig) {
		_, err := kiln.Alloc[int32](r.dev, 5)
		line := "kiln: " + here(-1) + ": a buffer of 20 bytes "
		r.must(err)
		for r.dev.Memory().Buffers > 0 {
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
		want := line + "was left to the garbage collector\n"
		if r.printed() != want {
			r.Errorf("printed:\n%swant:\n%s", r.printed(), want)
		}
		r.must(r.dev.Close())
		if want += line + "was never closed\n"; r.printed() != want {
			r.Errorf("printed:\n%swant:\n%s", r.printed(), want)
		}
	})
}

func TestTheSetting(t *testing.T) {
	t.Setenv("KILN_CHECK", "0")
	r := open(t, "cpu")
	alloc[byte](r, 1)
	if r.must(r.dev.Close()); r.printed() != "" {
		t.Errorf("with KILN_CHECK=0, printed %q", r.printed())
	}
	t.Setenv("KILN_CHECK", "races")
	if _, err := kiln.OpenDevice("cpu"); err == nil || !strings.Contains(err.Error(), "KILN_CHECK") {
		t.Errorf("with a word for a setting, got %v", err)
	}
}

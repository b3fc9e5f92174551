package target_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/ir"
)

func TestTheCacheServesOnlyTheSameKernelAndDevice(t *testing.T) {
	t.Setenv("KILN_CACHE", t.TempDir())
	t.Setenv("KILN_VERIFY", "")
	compiled := 0
	kernel := func(digest byte) *target.Kernel {
		return &target.Kernel{
			Digest: func() [sha256.Size]byte { return [sha256.Size]byte{digest} },
			Source: func() (*ir.Kernel, error) {
				compiled++
				return samples.All()[0].Kernel, nil
			},
		}
	}
	for i, device := range models.Devices {
		first := must(kernel(1).Compile(device))
		again := must(kernel(1).Compile(device))
		must(kernel(2).Compile(device))
		if compiled != 2*(i+1) {
			t.Fatalf("after device %d, it had compiled %d times", i, compiled)
		}
		if fmt.Sprint(*first) != fmt.Sprint(*again) {
			t.Errorf("device %d: the cache gave another program", i)
		}
	}
}

func TestAMistakeOfTheCompilerIsAnError(t *testing.T) {
	t.Setenv("KILN_CACHE", "off")
	k := &target.Kernel{
		Digest: func() (digest [sha256.Size]byte) { return digest },
		Source: func() (*ir.Kernel, error) { panic("planted") },
	}
	if _, err := k.Compile(models.Devices[0]); err == nil || !strings.Contains(err.Error(), "internal error in compiling for ptx: planted") {
		t.Errorf("got %v", err)
	}
}

func TestAMessageThatIsNotUTF8SurvivesASecondRun(t *testing.T) {
	t.Setenv("KILN_CACHE", t.TempDir())
	t.Setenv("KILN_VERIFY", "")
	b := ir.NewElementKernel("odd", 1)
	b.Check(b.Scalar("ok", ir.Bool), "\xff")
	source := must(b.Finish())
	for range 2 {
		k := &target.Kernel{
			Digest: func() (digest [sha256.Size]byte) { return digest },
			Source: func() (*ir.Kernel, error) { return source, nil },
		}
		if text := must(k.Compile(models.Devices[0])).Sites[0].Text; text != "\xff" {
			t.Errorf("the message is %q", text)
		}
	}
}

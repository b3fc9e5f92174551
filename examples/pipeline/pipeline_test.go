package main

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

func TestTransform(t *testing.T) {
	const (
		plain   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		rotated = "nopqrstuvwxyzabcdefghijklmNOPQRSTUVWXYZABCDEFGHIJKLM"
		chunk   = 1001
	)
	src := make([]byte, 20*chunk+7)
	rand.NewChaCha8([32]byte{}).Read(src)
	want := bytes.Clone(src)
	for i, c := range want {
		if at := strings.IndexByte(plain, c); at >= 0 {
			want[i] = rotated[at]
		}
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		for _, n := range []int{0, 1, chunk, 2 * chunk, len(src)} {
			var got bytes.Buffer
			var done int64
			err := transform(t.Context(), dev, &got, bytes.NewReader(src[:n]), chunk, func(n int64) { done = n })
			if err != nil || !bytes.Equal(got.Bytes(), want[:n]) || done != int64(n) {
				t.Errorf("%d bytes: wrong result, with %d reported done: %v", n, done, err)
			}
		}
	})
}

func TestInterruptLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	in := filepath.Join(t.TempDir(), "in")
	if err := os.WriteFile(in, make([]byte, 1000), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := run(ctx, []string{in, filepath.Join(dir, "out")}, 64); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

// Pipeline streams a file of any size through two small buffers on the device, and applies ROT13.
// Ctrl-C stops it, and leaves OUT as it was. KILN_DEVICE chooses the device.
//
//	pipeline [-chunk MiB] [IN OUT]
//
// With no files it streams text of its own, and discards the result.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/internal/outfile"
)

const (
	mib      = 1 << 20
	maxChunk = 1024
)

func main() {
	chunk := flag.Int("chunk", 16, fmt.Sprintf("the size of each buffer, from 1 to %d `MiB`", maxChunk))
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pipeline [-chunk MiB] [IN OUT]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 0 && flag.NArg() != 2 || *chunk < 1 || *chunk > maxChunk {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch err := run(ctx, flag.Args(), *chunk*mib); {
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "pipeline: interrupted; nothing was written")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "pipeline:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, files []string, chunkSize int) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if len(files) == 0 {
		text := strings.NewReader(strings.Repeat("Kiln runs ordinary Go on a GPU.\n", 256*mib/32))
		return withProgress(ctx, dev, io.Discard, text, chunkSize)
	}
	src, err := os.Open(files[0])
	if err != nil {
		return err
	}
	defer src.Close()
	// Closing the file ends a read that waits on a pipe.
	defer context.AfterFunc(ctx, func() { src.Close() })()
	return outfile.Write(files[1], func(dst io.Writer) error {
		return errors.Join(withProgress(ctx, dev, dst, src, chunkSize), ctx.Err())
	})
}

func withProgress(ctx context.Context, dev *kiln.Device, dst io.Writer, src io.Reader, chunkSize int) error {
	start := time.Now()
	var shown time.Time
	var total int64
	show := func() {
		shown = time.Now()
		fmt.Fprintf(os.Stderr, "\r%.1f MiB through %v at %.0f MiB/s ", float64(total)/mib, dev, float64(total)/mib/time.Since(start).Seconds())
	}
	err := transform(ctx, dev, dst, src, chunkSize, func(done int64) {
		if total = done; time.Since(shown) > time.Second/10 {
			show()
		}
	})
	if !shown.IsZero() {
		show()
		fmt.Fprintln(os.Stderr)
	}
	return err
}

package main

import (
	"context"
	"io"

	"github.com/gokiln/kiln"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// Rot13 moves a letter halfway round the alphabet.
//
//kiln:kernel
func Rot13(i int, text []byte) {
	switch lower := text[i] | 0x20; {
	case 'a' <= lower && lower <= 'm':
		text[i] += 13
	case 'n' <= lower && lower <= 'z':
		text[i] -= 13
	}
}

// A lane carries one chunk at a time through the device. There are two, so that one chunk is
// moved while the other is computed.
type lane struct {
	stream *kiln.Stream
	buffer *kiln.Buffer[byte]
	size   int // of the chunk under way
}

// start reads a chunk and queues its work. It leaves size 0 at the end of the input.
func (l *lane) start(src io.Reader, scratch []byte) (err error) {
	if l.size, err = io.ReadFull(src, scratch); err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
		return err
	}
	chunk := l.buffer.Slice(0, l.size)
	if err := kiln.Write(l.stream, chunk, scratch[:l.size]); err != nil {
		return err
	}
	return LaunchRot13(l.stream, l.size, chunk)
}

// finish waits for the chunk under way, and writes it.
func (l *lane) finish(ctx context.Context, dst io.Writer, scratch []byte) error {
	if err := kiln.Read(ctx, l.stream, scratch[:l.size], l.buffer.Slice(0, l.size)); err != nil {
		return err
	}
	_, err := dst.Write(scratch[:l.size])
	return err
}

// transform copies src to dst through the device, and calls progress with the bytes done so far.
func transform(ctx context.Context, dev *kiln.Device, dst io.Writer, src io.Reader, chunkSize int, progress func(int64)) (err error) {
	var lanes [2]lane
	for i := range lanes {
		if lanes[i].stream, err = dev.NewStream(); err != nil {
			return err
		}
		defer lanes[i].stream.Close()
		if lanes[i].buffer, err = kiln.Alloc[byte](dev, chunkSize); err != nil {
			return err
		}
		defer lanes[i].buffer.Close()
	}
	// One slice serves both lanes, since it is free again as soon as a call returns.
	scratch := make([]byte, chunkSize)
	var done int64
	for next, last := &lanes[0], &lanes[1]; ; next, last = last, next {
		if err := next.start(src, scratch); err != nil {
			return err
		}
		if err := last.finish(ctx, dst, scratch); err != nil {
			return err
		}
		done += int64(last.size)
		progress(done)
		if next.size == 0 {
			return nil
		}
	}
}

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	_ "image/jpeg"
	"image/png"
	"io"
	"os"
	"slices"

	"github.com/gokiln/kiln/examples/internal/outfile"
)

const (
	maxPixels = 1 << 28
	upright   = 1 // the EXIF orientation of a picture that needs no turning
)

// load returns the picture at path and its EXIF orientation, or the sample if path is "".
func load(path string) (image.Image, uint16, error) {
	if path == "" {
		return sample(1280, 720), upright, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	var head bytes.Buffer
	config, _, err := image.DecodeConfig(io.TeeReader(file, &head))
	if err != nil {
		return nil, 0, fmt.Errorf("%s: cannot read it as a PNG or JPEG picture: %w", path, err)
	}
	if n := int64(config.Width) * int64(config.Height); n == 0 || n > maxPixels {
		return nil, 0, fmt.Errorf("%s: has %dx%d pixels, and must have from 1 to %d", path, config.Width, config.Height, maxPixels)
	}
	orientation := jpegOrientation(head.Bytes())
	img, _, err := image.Decode(io.MultiReader(&head, file))
	if err != nil {
		return nil, 0, fmt.Errorf("%s: cannot decode the picture: %w", path, err)
	}
	return img, orientation, nil
}

const orientationTag = 0x0112

// jpegOrientation returns how a camera was held, from the start of a file that may be a JPEG.
func jpegOrientation(data []byte) uint16 {
	data, ok := bytes.CutPrefix(data, []byte{0xff, 0xd8})
	for ok && len(data) >= 4 && data[0] == 0xff {
		end := min(2+max(int(binary.BigEndian.Uint16(data[2:])), 2), len(data))
		if tiff, ok := bytes.CutPrefix(data[4:end], []byte("Exif\x00\x00")); ok && data[1] == 0xe1 {
			return tiffOrientation(tiff)
		}
		data = data[end:]
	}
	return upright
}

func tiffOrientation(tiff []byte) uint16 {
	if len(tiff) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(order.Uint32(tiff[4:]), uint32(len(tiff)-2)):]
	count := int(order.Uint16(directory))
	for entries := directory[2:]; count > 0 && len(entries) >= 12; count, entries = count-1, entries[12:] {
		if order.Uint16(entries) == orientationTag {
			return order.Uint16(entries[8:])
		}
	}
	return upright
}

// exif returns EXIF data that holds nothing but an orientation.
func exif(orientation uint16) []byte {
	const short = 3
	data, _ := binary.Append([]byte("MM\x00*\x00\x00\x00\x08"), binary.BigEndian, []uint16{1, orientationTag, short, 0, 1, orientation, 0, 0, 0})
	return data
}

// save writes a PNG, whole or not at all. The pixels stay as the camera stored them, and the
// orientation goes with them, so that viewers turn the result as they turn the original.
func save(path string, img image.Image, orientation uint16) error {
	var encoded bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, img); err != nil {
		return err
	}
	data := encoded.Bytes()
	if orientation != upright {
		const headerEnd = 33 // the signature and the IHDR chunk
		body := append([]byte("eXIf"), exif(orientation)...)
		chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(body)-4)), body...)
		data = slices.Insert(data, headerEnd, binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(body))...)
	}
	return outfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

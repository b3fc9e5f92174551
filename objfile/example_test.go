package objfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"github.com/gokiln/kiln/metallib"
	"github.com/gokiln/kiln/objfile"
)

// Files of every format are a list of objects. [objfile.Open] reads one from disk.
func ExampleNewFile() {
	library, err := metallib.New(metallib.Version{Major: 14})
	if err != nil {
		log.Fatal(err)
	}
	data, err := library.Bytes()
	if err != nil {
		log.Fatal(err)
	}

	file, err := objfile.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		log.Fatal(err)
	}
	for object := range file.All() {
		fmt.Println(object.Format, "at offset", object.Offset)
	}
	// Output: Metal library at offset 0
}

// All goes into sections and containers, and unpacks one member at a time.
func ExampleObject_EntryPoints() {
	file, err := objfile.Open("libcublas.so")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	for object := range file.All() {
		kernels, err := object.EntryPoints()
		if err := errors.Join(object.Err, err); err != nil {
			log.Print(err)
		}
		for _, k := range kernels {
			if k.Resources != nil {
				fmt.Println(object.CPU.Model, k.Name, k.Resources.Registers, k.Resources.SharedMemory)
			}
		}
	}
}

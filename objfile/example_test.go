package objfile_test

import (
	"bytes"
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

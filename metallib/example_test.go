package metallib_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/metallib"
)

func ExampleNew() {
	bitcode := []byte("BC\xc0\xde") // stands for a module of AIR
	lib, err := metallib.New(metallib.Version{Major: 14},
		&metallib.Function{Name: "saxpy", Type: metallib.Kernel, Module: metallib.NewModule(bitcode)})
	if err != nil {
		log.Fatal(err)
	}
	file, err := lib.Bytes()
	if err != nil {
		log.Fatal(err)
	}

	lib, err = metallib.Parse(file)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range lib.Functions {
		fmt.Printf("%v %s: AIR %v, Metal %v, %d bytes\n", f.Type, f.Name, f.AIR, f.Language, f.Module.Size())
	}
	// Output: kernel saxpy: AIR 2.6, Metal 3.1, 32 bytes
}

package bitcode_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/text"
)

func ExampleWrite() {
	m, err := text.Parse("answer.ll", "@answer = constant i32 42")
	if err != nil {
		log.Fatal(err)
	}
	data, err := bitcode.Write(m)
	if err != nil {
		log.Fatal(err)
	}
	back, err := bitcode.Read("answer.bc", data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q %v\n", data[:2], back.Variable("answer").ValueType)
	// Output: "BC" i32
}

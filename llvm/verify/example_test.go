package verify_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

func ExampleModule() {
	m, err := text.Parse("early.ll", `define i32 @f() {
  %a = add i32 %b, 1
  %b = add i32 2, 3
  ret i32 %a
}`)
	if err != nil {
		log.Fatal(err)
	}
	for _, problem := range verify.Module(m, verify.Options{}) {
		fmt.Println(problem.Place, problem.Message)
	}
	// Output: early.ll:2:3 Instruction does not dominate all uses!
}

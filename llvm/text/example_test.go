package text_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln/llvm/text"
)

func ExampleParse() {
	m, err := text.Parse("twice.ll", "define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text.String(m))
	// Output:
	// define i32 @twice(i32 %x) {
	//   %y = add i32 %x, %x
	//   ret i32 %y
	// }
}

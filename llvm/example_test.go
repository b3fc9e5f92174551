package llvm_test

import (
	"fmt"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/text"
)

func ExampleBuilder() {
	m := &llvm.Module{}
	f := m.NewFunction("double", llvm.Func(llvm.Void, llvm.Pointer(llvm.Float, 1), llvm.I32))
	f.Params[0].Name, f.Params[1].Name = "x", "i"

	b := llvm.NewBuilder(m).AtEnd(f.NewBlock("entry"))
	element := b.GEP(llvm.Float, f.Params[0], f.Params[1])
	element.Flags |= llvm.InBounds
	b.Store(b.Op(llvm.OpFMul, b.Load(llvm.Float, element), llvm.ConstFloat(llvm.Float, 2)), element)
	b.Ret()

	fmt.Print(text.String(m))
	// Output:
	// define void @double(float addrspace(1)* %x, i32 %i) {
	// entry:
	//   %0 = getelementptr inbounds float, float addrspace(1)* %x, i32 %i
	//   %1 = load float, float addrspace(1)* %0
	//   %2 = fmul float %1, 2.000000e+00
	//   store float %2, float addrspace(1)* %0
	//   ret void
	// }
}

// This example passes a parameter by reference, and loads it on entry.
func ExampleFunction_Clone() {
	m, err := text.Parse("square.ll", `
define i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  ret i32 %y
}`)
	if err != nil {
		fmt.Println(err)
		return
	}
	old := m.Function("square")
	f, _ := old.Clone(llvm.Func(llvm.I32, llvm.Pointer(llvm.I32, 0)))
	loaded := llvm.NewBuilder(m).Before(f.Blocks[0].Instrs[0]).Load(llvm.I32, f.Params[0])
	f.Replace(map[llvm.Value]llvm.Value{old.Params[0]: loaded})
	m.Functions[0] = f

	fmt.Print(text.String(m))
	// Output:
	// define i32 @square(i32* %x) {
	//   %1 = load i32, i32* %x
	//   %y = mul i32 %1, %1
	//   ret i32 %y
	// }
}

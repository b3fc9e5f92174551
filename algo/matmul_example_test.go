package algo_test

import (
	"fmt"
	"log"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

func ExampleMatMul() {
	dev, err := kiln.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	data := must(kiln.Upload(dev, []float32{1, 2, 3, 4, 5, 6}))
	defer data.Close()
	result := must(kiln.Alloc[float32](dev, 4))
	defer result.Close()
	a := algo.RowMajor(data, 2, 3)
	if err := algo.MatMul(dev, algo.RowMajor(result, 2, 2), a, a.T()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Download())
	// Output: [14 32 32 77] <nil>
}

// Where all scores are equal, each token gets the mean of the values that it may see.
func ExampleAttention() {
	dev, err := kiln.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	const tokens = 3
	values := must(kiln.Upload(dev, []gpu.Float16{gpu.NewFloat16(2), gpu.NewFloat16(4), gpu.NewFloat16(9)}))
	defer values.Close()
	zeros := must(kiln.Alloc[gpu.Float16](dev, tokens))
	defer zeros.Close()
	out := must(kiln.Alloc[gpu.Float16](dev, tokens))
	defer out.Close()
	same := algo.RowMajor(zeros, tokens, 1)
	err = algo.Attention(dev, algo.RowMajor(out, tokens, 1), same, same, algo.RowMajor(values, tokens, 1), algo.AttentionOptions{Causal: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Download())
	// Output: [2 3 5] <nil>
}

package algo

import "github.com/gokiln/kiln"

// Fill sets every element of dst to v.
func Fill[T any](q kiln.Queue, dst *kiln.Buffer[T], v T) error {
	q = kiln.Named(q, "algo.Fill", dst)
	j := start("Fill", q)
	j.admit(as(output, "dst", dst))
	switch wordSize[T]() {
	case 1:
		fillAs[uint8](j, dst, v)
	case 2:
		fillAs[uint16](j, dst, v)
	case 4:
		fillAs[uint32](j, dst, v)
	case 8:
		fillAs[uint64](j, dst, v)
	default:
		fillByDoubling(j, dst, v)
	}
	return j.finish()
}

func fillAs[W word, T any](j *job, dst *kiln.Buffer[T], v T) {
	if words := view[W](j, dst); j.ok() {
		j.note(launchFill(j.q, words.Len(), words, bitsAs[W](v)))
	}
}

func fillByDoubling[T any](j *job, dst *kiln.Buffer[T], v T) {
	if dst.Len() > 0 && j.ok() {
		j.note(kiln.Write(j.q, dst.Slice(0, 1), []T{v}))
	}
	for done := 1; done < dst.Len() && j.ok(); done *= 2 {
		n := min(done, dst.Len()-done)
		j.note(kiln.Copy(j.q, dst.Slice(done, done+n), dst.Slice(0, n)))
	}
}

//kiln:kernel W=uint8,uint16,uint32,uint64
func fill[W word](i int, dst []W, v W) { dst[i] = v }

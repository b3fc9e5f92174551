package algo

import (
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A CSR is a sparse matrix in compressed rows, as SciPy's csr_matrix is. Row r has the Values from
// Offsets[r] up to Offsets[r+1], each in the column that Columns has at the same place.
type CSR[T gpu.Number, I gpu.Integer] struct {
	Offsets, Columns *kiln.Buffer[I]
	Values           *kiln.Buffer[T]
}

// SparseMatVec sets y to the product of m and x. m.Offsets has one element more than y, and is as for
// [ReduceSegments]. A column that x does not have is a fault. It needs "kiln gen".
func SparseMatVec[T gpu.Number, I gpu.Integer](q kiln.Queue, y *kiln.Buffer[T], m CSR[T, I], x *kiln.Buffer[T]) error {
	j := start("SparseMatVec", q)
	j.needLength("m.Offsets", m.Offsets.Len(), y.Len()+1)
	j.needLength("m.Columns", m.Columns.Len(), m.Values.Len())
	j.admit(as(output, "y", y), as(input, "m.Offsets", m.Offsets), as(input, "m.Columns", m.Columns), as(input, "m.Values", m.Values), as(input, "x", x))
	matrix := sparseArg[T, I]{m.Offsets, m.Columns, m.Values}
	j.run(func() error {
		if j.form == chunked {
			return launchSparseRow(q, m.Offsets.Len(), y, matrix, x)
		}
		// A group takes as many rows as fill its tile on average, up to one for each thread.
		mean := ceilDiv(m.Values.Len(), max(y.Len(), 1))
		teamBits := min(bits.Len(uint(max(mean-1, 0)/sparseItems)), bits.Len(threads-1))
		return launchSparseGroup(q, kiln.Groups(ceilDiv(m.Offsets.Len(), threads>>teamBits)), uint8(teamBits), y, matrix, x)
	})
	return j.finish()
}

// sparse is a CSR as kernels see it.
type sparse[T gpu.Number, I gpu.Integer] struct {
	offsets, columns []I
	values           []T
}

// bounds returns those of a row, which are empty past the last one. It is called for the first such place too, to check its offset.
func (m sparse[T, I]) bounds(row int) (lo, hi int) {
	if row < len(m.offsets) {
		checkOffset(row, m.offsets, len(m.values))
	}
	last := len(m.offsets) - 1
	return int(m.offsets[min(row, last)]), int(m.offsets[min(row+1, last)])
}

//kiln:kernel ondemand
func sparseRow[T gpu.Number, I gpu.Integer](row int, y []T, m sparse[T, I], x []T) {
	lo, hi := m.bounds(row)
	if row < len(y) {
		y[row] = m.dot(lo, hi, x)
	}
}

// dot multiplies the entries from lo up to hi by x.
func (m sparse[T, I]) dot(lo, hi int, x []T) (sum T) {
	for k := lo; k < hi; k++ {
		sum += m.values[k] * x[m.columns[k]]
	}
	return sum
}

const (
	sparseItems = 8
	sparseTile  = threads * sparseItems
	sparseShort = 2 * sparseItems // entries in a row that one thread takes alone
)

func anyInGroup(t gpu.Thread, condition bool) bool {
	_, found := acrossSubgroups(t, gpu.SubgroupAny(t, condition), t.Lane() == 0, func(a, b bool) bool { return a || b })
	return gpu.Uniform(t, found)
}

// sparseGroup computes the products of all its rows a tile at a time, so that every thread loads
// neighbours however uneven the rows are. Then a team of threads adds up each row's part of the tile.
//
//kiln:kernel group=256 ondemand
func sparseGroup[T gpu.Number, I gpu.Integer](t gpu.Thread, teamBits uint8, y []T, m sparse[T, I], x []T) {
	products := gpu.Shared[[sparseTile]T](t)
	teamBits %= 16
	me, team, rows := t.Local().X, 1<<teamBits, threads>>teamBits
	firstRow, member := t.Group().X*rows, me&(team-1)
	row := firstRow + me>>teamBits
	lo, hi := m.bounds(row)
	// Neighbouring short rows share their lines of the cache, so a thread for each is quickest.
	if !anyInGroup(t, team > 1 || hi-lo > sparseShort) {
		if row < len(y) {
			y[row] = m.dot(lo, hi, x)
		}
		return
	}
	last := len(m.offsets) - 1
	first, end := gpu.Uniform(t, int(m.offsets[min(firstRow, last)])), gpu.Uniform(t, int(m.offsets[min(firstRow+rows, last)]))

	var sum T
	for ; first < end; first += sparseTile {
		values, columns := upTo(after(m.values, first), end-first), after(m.columns, first)
		var own [sparseItems]T
		for i := range own {
			if at := i*threads + me; at < len(values) {
				own[i] = values[at] * x[columns[at]]
			}
		}
		// A tile that lies inside one long row is added up by the whole group.
		if covers := lo <= first && first+sparseTile <= hi; first+sparseTile < end && anyInGroup(t, covers) {
			total := groupSum(t, fold(own[:], 0, plus[T]))
			if covers && member == 0 {
				sum += total
			}
			continue
		}
		for i, product := range own {
			products[i*threads+me] = product
		}
		t.Barrier()
		for k, stop := uint32(min(max(lo-first, 0), sparseTile)+member), uint32(min(max(hi-first, 0), sparseTile)); k < stop; k += uint32(team) {
			sum += products[k%sparseTile]
		}
		t.Barrier()
	}
	for half := team / 2; half > 0; half /= 2 {
		products[me] = sum
		t.Barrier()
		if member < half {
			sum += products[me+half]
		}
		t.Barrier()
	}
	if member == 0 && row < len(y) {
		y[row] = sum
	}
}

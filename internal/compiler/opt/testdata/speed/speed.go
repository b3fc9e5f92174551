// Package speed holds kernels, written as users write them, whose hot code must come out clean.
package speed

import "github.com/gokiln/kiln/gpu"

//kiln:kernel
func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

//kiln:kernel
func Interior(p gpu.XY, w, h int, src, dst []float32) {
	if p.X == 0 || p.Y == 0 || p.X == w-1 || p.Y == h-1 {
		return
	}
	i := p.Y*w + p.X
	dst[i] = src[i-1] + src[i+1] + src[i-w] + src[i+w] - 4*src[i]
}

//kiln:kernel
func Flat(i, w, h int, src, dst []float32) {
	x, y := i%w, i/w
	if x > 0 && x < w-1 && y > 0 && y < h-1 {
		dst[y*w+x] = src[y*w+x-1] + src[y*w+x+1] + src[(y-1)*w+x] + src[(y+1)*w+x]
	}
}

func clamp(x, lo, hi int) int {
	if x < lo {
		return lo
	}
	if x > hi {
		return hi
	}
	return x
}

type Pixel struct{ R, G, B, A float32 }

//kiln:kernel
func Blur(p gpu.XY, w int, weights []float32, src, dst []Pixel) {
	var sum Pixel
	radius := len(weights) / 2
	for i, weight := range weights {
		c := src[p.Y*w+clamp(p.X+i-radius, 0, w-1)]
		sum = Pixel{sum.R + weight*c.R, sum.G + weight*c.G, sum.B + weight*c.B, sum.A + weight*c.A}
	}
	dst[p.Y*w+p.X] = sum
}

//kiln:kernel
func Convolve(p gpu.XY, w, h, r int, weights, src, dst []float32) {
	var sum float32
	for dy := -r; dy <= r; dy++ {
		for dx := -r; dx <= r; dx++ {
			if x, y := p.X+dx, p.Y+dy; x >= 0 && x < w && y >= 0 && y < h {
				sum += weights[(dy+r)*(2*r+1)+dx+r] * src[y*w+x]
			}
		}
	}
	dst[p.Y*w+p.X] = sum
}

//kiln:kernel
func Sparse(row int, starts, columns []int32, values, x, y []float32) {
	var sum float32
	for k := int(starts[row]); k < int(starts[row+1]); k++ {
		sum += values[k] * x[columns[k]]
	}
	y[row] = sum
}

//kiln:kernel
func Rows(i, n int, a, x, y []float32) {
	var sum float32
	for j, v := range a[i*n : (i+1)*n] {
		sum += v * x[j]
	}
	y[i] = sum
}

//kiln:kernel
func Product(p gpu.XY, n, k int, a, b, c []float32) {
	var sum float32
	for i := range k {
		sum += a[p.Y*k+i] * b[i*n+p.X]
	}
	c[p.Y*n+p.X] = sum
}

const tile = 16

//kiln:kernel group=16x16
func Tiled(t gpu.Thread, m, n, k int, a, b, c []float32) {
	as, bs := gpu.Shared[[tile][tile]float32](t), gpu.Shared[[tile][tile]float32](t)
	x, y, col, row := t.Local().X, t.Local().Y, t.Global().X, t.Global().Y
	var sum float32
	for base := 0; base < k; base += tile {
		as[y][x], bs[y][x] = 0, 0
		if row < m && base+x < k {
			as[y][x] = a[row*k+base+x]
		}
		if col < n && base+y < k {
			bs[y][x] = b[(base+y)*n+col]
		}
		t.Barrier()
		for i := range tile {
			sum += as[y][i] * bs[i][x]
		}
		t.Barrier()
	}
	if row < m && col < n {
		c[row*n+col] = sum
	}
}

//kiln:kernel group=16x16
func Blocked(t gpu.Thread, n int, a, b, c []float32) {
	as, bs := gpu.Shared[[8][64]float32](t), gpu.Shared[[8][64]float32](t)
	x, y := t.Local().X, t.Local().Y
	row, col := t.Group().Y*64, t.Group().X*64
	var sums [4][4]float32
	for base := 0; base < n; base += 8 {
		for i := y*16 + x; i < 8*64; i += 256 {
			as[i%8][i/8] = a[(row+i/8)*n+base+i%8]
			bs[i/64][i%64] = b[(base+i/64)*n+col+i%64]
		}
		t.Barrier()
		for k := range 8 {
			for i := range 4 {
				for j := range 4 {
					sums[i][j] += as[k][y*4+i] * bs[k][x*4+j]
				}
			}
		}
		t.Barrier()
	}
	for i := range sums {
		for j, sum := range sums[i] {
			c[(row+y*4+i)*n+col+x*4+j] = sum
		}
	}
}

//kiln:kernel group=256
func Sum(t gpu.Thread, x, sums []float32) {
	partial, me := gpu.Shared[[256]float32](t), t.Local().X
	var sum float32
	for i := t.Global().X; i < len(x); i += t.Groups().X * 256 {
		sum += x[i]
	}
	partial[me] = sum
	t.Barrier()
	for half := 128; half > 0; half /= 2 {
		if me < half {
			partial[me] += partial[me+half]
		}
		t.Barrier()
	}
	if me == 0 {
		sums[t.Group().X] = partial[0]
	}
}

//kiln:kernel
func Grey(i int, rgb, grey []uint8) {
	grey[i] = uint8((77*int(rgb[3*i]) + 150*int(rgb[3*i+1]) + 29*int(rgb[3*i+2])) >> 8)
}

//kiln:kernel
func Gather(i int, at []int32, bias, src, dst []float32) {
	v := src[at[i]]
	if len(bias) > 0 {
		v += bias[i]
	}
	dst[i] = v
}

//kiln:kernel
func Fill(p gpu.XY, w int, pix []uint8) {
	at := 4 * (p.Y*w + p.X)
	pixel := pix[at : at+4]
	pixel[0], pixel[1], pixel[2], pixel[3] = uint8(p.X), uint8(p.Y), 0, 255
}

//kiln:kernel
func Nearest(i int, points, centres []float32, nearest []int32) {
	best, least := 0, float32(1e30)
	for j, c := range centres {
		if d := gpu.Abs(c - points[i]); d < least {
			best, least = j, d
		}
	}
	nearest[i] = int32(centres[best])
}

//kiln:kernel
func Reverse(i int, src, dst []float32) { dst[len(dst)-1-i] = src[(i+1)%len(src)] }

//kiln:kernel
func Triangle(i, n int, a, y []float32) {
	for j := i; j < n; j++ {
		y[i] += a[i*n+j] * a[j-i]
	}
}

//kiln:kernel
func Quads(i, n int, a, y []float32) {
	var sum float32
	for j := 0; j < n; j += 4 {
		sum += a[i*n+j] + a[i*n+j+3]
	}
	for j := n - 3; j >= 0; j-- {
		sum += a[i*n+j+2]
	}
	y[i] = sum
}

//kiln:kernel
func Pairs(i, n int, a, y []float32) {
	if i%2 == 0 && i+1 < n {
		y[i/2] = a[i] + a[i+1]
	}
}

//kiln:kernel
func Narrow(i int, w int32, a, y []float32) {
	row, col := int32(i)/w, int32(i)%w
	y[col*w+row] = a[row*w+col]
}

//kiln:kernel
func Volume(p gpu.XYZ, n int, src, dst []float32) {
	at := func(x, y, z int) float32 { return src[(z*n+y)*n+x] }
	if p.X >= 1 && p.Y >= 1 && p.Z >= 1 && p.X <= n-2 && p.Y <= n-2 && p.Z <= n-2 {
		dst[(p.Z*n+p.Y)*n+p.X] = at(p.X-1, p.Y, p.Z) + at(p.X, p.Y+1, p.Z) + at(p.X, p.Y, p.Z-1) + at(p.X, p.Y, p.Z+1)
	}
}

//kiln:kernel
func Life(p gpu.XY, w, h int, src, dst []uint8) {
	var alive uint8
	for dy := -1; dy <= 1; dy++ {
		for dx := -1; dx <= 1; dx++ {
			alive += src[(p.Y+dy+h)%h*w+(p.X+dx+w)%w]
		}
	}
	dst[p.Y*w+p.X] = alive
}

//kiln:kernel group=32x8
func Transpose(t gpu.Thread, w, h int, src, dst []float32) {
	tile, x, y := gpu.Shared[[32][33]float32](t), t.Local().X, t.Local().Y
	left, top := t.Group().X*32, t.Group().Y*32
	for j := 0; j < 32; j += 8 {
		if left+x < w && top+y+j < h {
			tile[y+j][x] = src[(top+y+j)*w+left+x]
		}
	}
	t.Barrier()
	for j := 0; j < 32; j += 8 {
		if top+x < h && left+y+j < w {
			dst[(left+y+j)*h+top+x] = tile[x][y+j]
		}
	}
}

//kiln:kernel group=64
func Normalize(t gpu.Thread, n int, src, dst []float32) {
	in, out := src[t.Group().X*n:][:n], dst[t.Group().X*n:][:n]
	partial := gpu.Shared[[64]float32](t)
	var sum float32
	for i := t.Local().X; i < n; i += 64 {
		sum += in[i]
	}
	if sum = gpu.SubgroupSum(t, sum); t.Lane() == 0 {
		partial[t.Subgroup()] = sum
	}
	t.Barrier()
	sum = 0
	for i := range t.Subgroups() {
		sum += partial[i]
	}
	for i := t.Local().X; i < n; i += 64 {
		out[i] = in[i] - sum
	}
}

//kiln:kernel group=64
func Chunks(t gpu.Thread, x, y []float32) {
	for base := t.Group().X * 256; base < len(x); base += t.Groups().X * 256 {
		for j := range 4 {
			if i := base + j*64 + t.Local().X; i < len(x) {
				y[i] = 2 * x[i]
			}
		}
	}
}

//kiln:kernel
func Bisect(i int, sorted, keys, out []int32) {
	lo, hi := 0, len(sorted)
	for lo < hi {
		if mid := (lo + hi) / 2; sorted[mid] < keys[i] {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	out[i] = int32(lo)
}

//kiln:kernel
func Find(i int, sorted, keys, out []int32) {
	out[i] = -1
	for lo, hi := 0, len(sorted)-1; lo <= hi; {
		switch mid := lo + (hi-lo)/2; {
		case sorted[mid] < keys[i]:
			lo = mid + 1
		case sorted[mid] > keys[i]:
			hi = mid - 1
		default:
			out[i] = int32(mid)
			return
		}
	}
}

//kiln:kernel
func Factor(n int, out []int32) {
	for d := 2; d*d <= n; d++ {
		if n%d == 0 {
			out[n] = int32(d)
		}
	}
}

//kiln:kernel
func Median(i int, x [][5]float32, out []float32) {
	v := x[i]
	for j := 1; j < len(v); j++ {
		for k := j; k > 0 && v[k-1] < v[k]; k-- {
			v[k-1], v[k] = v[k], v[k-1]
		}
	}
	out[i] = v[2]
}

//kiln:kernel
func Layer(i int, channels, h, w int, weights, src, dst []float32) {
	x, y, plane := i%w, i/w%h, i/(w*h)
	var sum float32
	for c := range channels {
		for sy := y - 1; sy <= y+1; sy++ {
			for sx := x - 1; sx <= x+1; sx++ {
				if sy >= 0 && sy < h && sx >= 0 && sx < w {
					sum += src[(c*h+sy)*w+sx] * weights[(plane*channels+c)*9+(sy-y+1)*3+sx-x+1]
				}
			}
		}
	}
	dst[i] = sum
}

//kiln:kernel
func Window(p gpu.XY, w, h int, src, dst []float32) {
	var sum float32
	for y := max(p.Y-2, 0); y <= min(p.Y+2, h-1); y++ {
		for x := max(p.X-2, 0); x <= min(p.X+2, w-1); x++ {
			sum += src[y*w+x]
		}
	}
	dst[p.Y*w+p.X] = sum
}

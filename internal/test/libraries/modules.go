package libraries

import (
	"github.com/agnivade/levenshtein"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/cespare/xxhash/v2"
	"github.com/chewxy/math32"
	"github.com/go-gl/mathgl/mgl32"
	"github.com/golang/geo/s2"
	"github.com/google/uuid"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/spaolacci/murmur3"
	"github.com/zeebo/xxh3"
	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"
	"golang.org/x/crypto/chacha20"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

//kiln:kernel
func XXHash(i int, out []uint64) {
	data := input(new([80]byte), i)
	d := xxhash.New()
	d.Write(data)
	out[i] = xxhash.Sum64(data) + xxhash.Sum64String("some text"[i%9:]) + 3*d.Sum64()
}

//kiln:kernel
func XXH3(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = xxh3.Hash(data) + xxh3.HashString("some text"[i%9:])
}

//kiln:kernel
func Murmur3(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = uint64(murmur3.Sum32(data)) + murmur3.Sum64(data)
}

//kiln:kernel
func Blake2(i int, out []uint64) {
	data := input(new([80]byte), i)
	b, s := blake2b.Sum256(data), blake2s.Sum256(data)
	out[i] = sum(b[:]) + sum(s[:])
}

//kiln:kernel
func ChaCha20(i int, out []uint64) {
	data := input(new([80]byte), i)
	cipher, err := chacha20.NewUnauthenticatedCipher(data[:32], data[40:52])
	if err == nil {
		cipher.XORKeyStream(data, data)
	}
	out[i] = sum(data)
}

//kiln:kernel
func Math32(i int, out []uint64) {
	x := float32(i) / 7
	out[i] = rounded(math32.Sqrt(x), math32.Exp(x/4), math32.Log(x+1), math32.Sin(x))
}

//kiln:kernel
func MathGL(i int, out []uint64) {
	m := mgl32.Translate3D(1, 2, float32(i)).Mul4(mgl32.Scale3D(2, 4, 8)).Inv()
	v := mgl32.Vec3{1, 2, float32(i)}.Cross(mgl32.Vec3{3, 1, 2}).Normalize()
	out[i] = rounded(m[:]...) + rounded(v[:]...)
}

//kiln:kernel
func Floats(i int, out []uint64) {
	x := []float64{1, 5, float64(i), 2}
	floats.Scale(0.5, x)
	out[i] = rounded(floats.Dot(x, x), floats.Sum(x), floats.Norm(x, 2), floats.Max(x), stat.Mean(x, nil))
}

//kiln:kernel
func Normal(i int, out []uint64) {
	x := float64(i)/8 - 1
	out[i] = rounded(distuv.UnitNormal.CDF(x), distuv.UnitNormal.Prob(x), distuv.UnitNormal.Quantile(0.1+float64(i)/40))
}

//kiln:kernel
func Cells(i int, out []uint64) {
	id := s2.CellIDFromLatLng(s2.LatLngFromDegrees(float64(i)*2.3, 11.1)).Parent(12)
	out[i] = uint64(id) + rounded(id.LatLng().Lat.Degrees())
}

//kiln:kernel
func Colours(i int, out []uint64) {
	c := colorful.Color{R: float64(i) / 32, G: 0.4, B: 0.7}
	out[i] = rounded(c.Lab()) + rounded(c.OkLab()) + rounded(c.Hsv())
}

//kiln:kernel
func Bitmaps(i int, out []uint64) {
	data := input(new([80]byte), i)
	bitutil.SetBit(data[:80], i)
	out[i] = uint64(bitutil.CountSetBits(data[:80], i%5, 300)) + bit(bitutil.BitIsSet(data[:80], 3*i))
}

//kiln:kernel
func Levenshtein(i int, out []uint64) {
	out[i] = uint64(levenshtein.ComputeDistance("kitten sitting"[i%7:], "smitten héron"[:i%9]))
}

//kiln:kernel
func UUID(i int, out []uint64) {
	id, err := uuid.Parse("6ba7b810-9dad-11d1-80b4-00c04fd430c8!"[:35+i%3])
	out[i] = sum(id[:]) + bit(err == nil) + uint64(id.Version())
}

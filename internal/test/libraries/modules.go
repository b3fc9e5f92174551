package libraries

import (
	"github.com/agnivade/levenshtein"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/bits-and-blooms/bitset"
	"github.com/cespare/xxhash/v2"
	"github.com/chewxy/math32"
	"github.com/dchest/siphash"
	"github.com/dustin/go-humanize"
	"github.com/go-gl/mathgl/mgl32"
	"github.com/golang/geo/s2"
	"github.com/golang/snappy"
	"github.com/google/btree"
	"github.com/google/uuid"
	"github.com/holiman/uint256"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/mattn/go-runewidth"
	"github.com/montanaflynn/stats"
	"github.com/oklog/ulid/v2"
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"
	"github.com/samber/lo"
	"github.com/spaolacci/murmur3"
	"github.com/x448/float16"
	"github.com/zeebo/xxh3"
	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"
	"golang.org/x/crypto/chacha20"
	"golang.org/x/mod/semver"
	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"google.golang.org/protobuf/encoding/protowire"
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
	bitutil.BitmapAnd(data[10:20], data[20:30], 0, 0, data[30:40], 0, 64)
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

//kiln:kernel
func WideNumbers(i int, out []uint64) {
	x := uint256.NewInt(uint64(i) + 3)
	out[i] = x.Exp(x, uint256.NewInt(50)).Div(x, uint256.NewInt(977)).Uint64() + uint64(float16.Fromfloat32(float32(i)/3).Bits())
}

//kiln:kernel
func Widths(i int, out []uint64) {
	out[i] = uint64(runewidth.StringWidth("wide 世界, and é"[i%9:]))
}

//kiln:kernel
func Normalised(i int, out []uint64) { out[i] = sum(norm.NFD.String("crème brûlée"[i%9:])) }

//kiln:kernel
func Collections(i int, out []uint64) {
	data := input(new([80]byte), i)[:8]
	rests := lo.Uniq(lo.Map(data, func(b byte, _ int) uint { return uint(b % 11) }))
	set := bitset.New(100)
	for _, rest := range rests {
		set.Set(9 * rest)
	}
	next, _ := set.NextSet(20)
	out[i] = uint64(lo.Sum(rests) + 100*set.Count() + 1000*next)
}

//kiln:kernel heap=8K
func Trees(i int, out []uint64) {
	tree := btree.NewOrderedG[int](2)
	for n := range 8 {
		tree.ReplaceOrInsert(n * i % 11)
	}
	largest, _ := tree.Max()
	out[i] = uint64(100*largest + tree.Len())
}

//kiln:kernel
func Compression(i int, out []uint64) {
	packed := snappy.Encode(nil, input(new([80]byte), i))
	unpacked, _ := snappy.Decode(nil, packed)
	out[i] = sum(packed) + sum(unpacked)
}

//kiln:kernel
func Geometry(i int, out []uint64) {
	ring := orb.Ring{{0, 0}, {20, 0}, {20, 9}, {0, 0}}
	median, _ := stats.Median([]float64{1, float64(i), 7, 3})
	out[i] = bit(planar.RingContains(ring, orb.Point{float64(i), 2})) + 2*rounded(median)
}

//kiln:kernel
func Identifiers(i int, out []uint64) {
	id, _ := ulid.Parse("01ARZ3NDEKTSV4RRFFQ69G5FAV"[:25+i%2])
	out[i] = id.Time() + siphash.Hash(1, 2, input(new([80]byte), i)) + uint64(semver.Compare("v1.2.30-rc.1"[:2+i%11], "v1.2.4")+1)
}

//kiln:kernel
func Wire(i int, out []uint64) {
	n, length := protowire.ConsumeVarint(protowire.AppendVarint(nil, uint64(i)<<30))
	out[i] = n + uint64(length) + sum(humanize.Comma(int64(i)*123456))
}

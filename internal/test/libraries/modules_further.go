package libraries

import (
	"strconv"

	"github.com/blang/semver/v4"
	"github.com/buger/jsonparser"
	"github.com/dgryski/go-farm"
	"github.com/emirpasic/gods/maps/treemap"
	"github.com/google/uuid"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/minio/highwayhash"
	"github.com/mr-tron/base58"
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
	"github.com/paulmach/orb/maptile"
	"github.com/pkg/errors"
	"github.com/rivo/uniseg"
	"github.com/shopspring/decimal"
	"github.com/tinylib/msgp/msgp"
	"github.com/valyala/fastjson"
	"github.com/xrash/smetrics"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/sha3"
	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/num/dual"
	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
	"lukechampine.com/uint128"
)

//kiln:kernel
func Money(i int, out []uint64) {
	d := decimal.NewFromInt(int64(i)).Mul(decimal.New(1999, -2)).Round(1)
	out[i] = sum(d.String())
}

//kiln:kernel
func Fields(i int, out []uint64) {
	n, err := jsonparser.GetInt([]byte(`{"a":{"b":12},"c":7}`[:10+i%11]), "a", "b")
	out[i] = uint64(n) + bit(err == nil)
}

//kiln:kernel heap=16K
func Documents(i int, out []uint64) {
	var p fastjson.Parser
	v, err := p.Parse(`{"a":[1,2,3]}`[:12+i%2])
	if err == nil {
		out[i] = uint64(v.GetInt("a", "1"))
	}
}

//kiln:kernel
func Highway(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = highwayhash.Sum64(data, data[:32])
}

//kiln:kernel
func FarmHash(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = farm.Fingerprint64(data) + uint64(farm.Hash32(data))
}

//kiln:kernel
func Graphemes(i int, out []uint64) {
	out[i] = uint64(uniseg.GraphemeClusterCount("a🇩🇪é世界xyz"[i%9:]))
}

//kiln:kernel
func Similarity(i int, out []uint64) {
	out[i] = rounded(smetrics.JaroWinkler("kitten sitting"[i%7:], "smitten", 0.7, 4)) + sum(smetrics.Soundex("Robertson"[i%5:]))
}

//kiln:kernel
func Versions(i int, out []uint64) {
	v, err := semver.Parse("1.22.3-rc.1+b"[:3+i%10])
	out[i] = v.Minor + bit(err == nil) + uint64(len(v.Pre))
}

//kiln:kernel heap=8K
func TreeMaps(i int, out []uint64) {
	m := treemap.NewWithIntComparator()
	for n := range 6 {
		m.Put(n*i%7, n)
	}
	k, _ := m.Max()
	out[i] = uint64(k.(int) + 10*m.Size())
}

//kiln:kernel
func Base58(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = sum(base58.Encode(data))
}

//kiln:kernel
func Uint128(i int, out []uint64) {
	x := uint128.From64(uint64(i) + 1<<60).Mul64(977)
	out[i] = x.Div64(13).Lo + sum(x.String())
}

//kiln:kernel
func TracedErrors(i int, out []uint64) {
	_, err := strconv.Atoi("1x"[:i%3])
	out[i] = bit(errors.Wrap(err, "reading") == nil)
}

//kiln:kernel
func Rotations(i int, out []uint64) {
	v := r3.Rotate(r3.Vec{X: 1, Y: float64(i)}, 0.3, r3.Vec{Z: 1})
	q := quat.Exp(quat.Number{Real: 0.1, Imag: v.X})
	out[i] = rounded(v.X, v.Y, q.Real, dual.Sin(dual.Number{Real: v.Y, Emag: 1}).Emag)
}

//kiln:kernel
func SpecialFunctions(i int, out []uint64) {
	x := float64(i+1) / 33
	out[i] = rounded(mathext.RegIncBeta(2, 3, x), mathext.Digamma(x), mathext.GammaIncReg(2, x))
}

//kiln:kernel
func Fourier(i int, out []uint64) {
	c := fourier.NewFFT(8).Coefficients(nil, []float64{1, 2, float64(i), 4, 0, 1, 0, 3})
	out[i] = rounded(real(c[1]), imag(c[3]))
}

//kiln:kernel
func Integrals(i int, out []uint64) {
	x := []float64{0, 1, 2, 3}
	y := []float64{1, float64(i), 4, 2}
	var l interp.PiecewiseLinear
	l.Fit(x, y)
	out[i] = rounded(integrate.Simpsons(x, y), l.Predict(1.5)) + uint64(combin.Binomial(i+4, 3))
}

//kiln:kernel
func Regression(i int, out []uint64) {
	x := []float64{0, 1, 2, 3}
	y := []float64{1, float64(i), 4, 2}
	a, b := stat.LinearRegression(x, y, nil, false)
	out[i] = rounded(a, b, stat.Correlation(x, y, nil), stat.Quantile(0.5, stat.Empirical, x, nil), floats.LogSumExp(y))
}

//kiln:kernel
func Matrices(i int, out []uint64) {
	a := mat.NewDense(2, 2, []float64{1, 2, float64(i), 4})
	var v mat.VecDense
	v.MulVec(a, mat.NewVecDense(2, []float64{1, 2}))
	out[i] = rounded(v.AtVec(1), mat.Dot(&v, &v))
}

//kiln:kernel
func Sealing(i int, out []uint64) {
	data := input(new([80]byte), i)
	a, _ := chacha20poly1305.New(data[:32])
	out[i] = sum(a.Seal(nil, data[:12], data, nil))
}

//kiln:kernel
func Keccak(i int, out []uint64) {
	h := sha3.NewLegacyKeccak256()
	h.Write(input(new([80]byte), i))
	out[i] = sum(h.Sum(nil))
}

//kiln:kernel
func MessagePack(i int, out []uint64) {
	b := msgp.AppendString(msgp.AppendInt(nil, i*999), "ab")
	n, _, _ := msgp.ReadIntBytes(b)
	out[i] = sum(b) + uint64(n)
}

//kiln:kernel
func Distances(i int, out []uint64) {
	p := orb.Point{float64(i), 4}
	out[i] = rounded(geo.DistanceHaversine(p, orb.Point{1, 2})/1000) + maptile.At(p, 9).Quadkey()
}

//kiln:kernel
func NamedUUID(i int, out []uint64) {
	data := input(new([80]byte), i)
	out[i] = sum(uuid.NewSHA1(uuid.NameSpaceDNS, data).String())
}

//kiln:kernel
func Blends(i int, out []uint64) {
	c, err := colorful.Hex("#12ab9f"[:6+i%2])
	out[i] = bit(err == nil) + sum(c.BlendLab(colorful.Color{R: 1}, 0.3).Clamped().Hex()) + rounded(c.DistanceCIEDE2000(colorful.Color{G: 0.5}))
}

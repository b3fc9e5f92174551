package dis

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

// A numberType says how to read a literal. The zero value stands for no number at all.
type numberType struct {
	isType        bool // and not a value of the type
	width         uint32
	signed, float bool
	exponentBits  uint32 // zero for a float of unknown encoding
}

func numberTypeOf(in scan.Instruction) (t numberType, ok bool) {
	t = numberType{isType: true, width: in.Word(1), signed: in.Word(2) != 0}
	if in.Op != spec.OpTypeFloat {
		return t, in.Op == spec.OpTypeInt
	}
	t.float = true
	switch encoding := spec.FPEncoding(in.Word(2)); {
	case len(in.Operands) == 2:
		t.exponentBits = ieeeExponentBits[t.width]
	case encoding == spec.FPEncodingBFloat16KHR && t.width == 16:
		t.exponentBits = 8
	case encoding == spec.FPEncodingFloat8E4M3EXT && t.width == 8:
		t.exponentBits = 4
	case encoding == spec.FPEncodingFloat8E5M2EXT && t.width == 8:
		t.exponentBits = 5
	}
	return t, true
}

var ieeeExponentBits = map[uint32]uint32{16: 5, 32: 8, 64: 11}

func (l *line) number(t numberType) {
	if text, length := t.format(l.rest); !l.giveUp(length == 0) {
		l.add(text)
		l.rest = l.rest[length:]
	}
}

// format returns the literal at the start of words, and how many it takes: none if they are not such a literal.
func (t numberType) format(words []uint32) (text string, length int) {
	if t.width == 0 || t.width > 64 || t.float && t.exponentBits == 0 {
		return "", 0
	}
	length = int(t.width+31) / 32
	if len(words) < length {
		return "", 0
	}
	value, stored := uint64(words[0]), uint64(math.MaxUint32)
	if length == 2 {
		value, stored = value|uint64(words[1])<<32, math.MaxUint64
	}
	spare := 64 - t.width
	extended := value << spare >> spare
	switch {
	case t.float:
		text = t.formatFloat(extended)
	case t.signed:
		n := int64(value<<spare) >> spare
		text, extended = strconv.FormatInt(n, 10), uint64(n)
	default:
		text = strconv.FormatUint(extended, 10)
	}
	if extended&stored != value {
		return "", 0
	}
	return text, length
}

// formatFloat uses hexadecimal where decimal would lose bits: infinities, NaNs and subnormal numbers.
func (t numberType) formatFloat(value uint64) string {
	fractionBits := int(t.width - 1 - t.exponentBits)
	top := 1<<t.exponentBits - 1
	field, fraction := int(value>>fractionBits)&top, value&(1<<fractionBits-1)
	exponent, sign := field-top/2, ""
	if value>>(t.width-1) != 0 {
		sign = "-"
	}
	switch {
	case field == 0 && fraction == 0:
		return sign + "0"
	case field == 0:
		shift := fractionBits + 1 - bits.Len64(fraction)
		fraction, exponent = fraction<<shift&(1<<fractionBits-1), exponent+1-shift
	case field != top:
		magnitude := math.Ldexp(float64(fraction|1<<fractionBits), exponent-fractionBits)
		return sign + strconv.FormatFloat(magnitude, 'g', -1, int(max(t.width, 32)))
	}
	digits := strings.TrimRight(fmt.Sprintf(".%016x", fraction<<(64-fractionBits)), "0")
	return fmt.Sprintf("%s0x1%sp%+d", sign, strings.TrimSuffix(digits, "."), exponent)
}

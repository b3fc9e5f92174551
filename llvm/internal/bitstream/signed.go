package bitstream

// EncodeSigned moves the sign to the lowest bit, which keeps small negative numbers short.
func EncodeSigned(v int64) uint64 {
	if v < 0 {
		return uint64(-v)<<1 | 1
	}
	return uint64(v) << 1
}

// DecodeSigned undoes [EncodeSigned].
func DecodeSigned(v uint64) int64 {
	switch {
	case v == 1:
		return -1 << 63
	case v&1 != 0:
		return -int64(v >> 1)
	}
	return int64(v >> 1)
}

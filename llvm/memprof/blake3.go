package memprof

import (
	"encoding/binary"
	"math/bits"
)

const (
	blockSize = 64
	chunkSize = 1024

	chunkStart = 1
	chunkEnd   = 2
	parentNode = 4
	rootNode   = 8
)

var (
	blake3IV       = [8]uint32{0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19}
	blake3Schedule = [16]int{2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8}
	// The four columns of the state, then its four diagonals.
	blake3Lanes = [8][4]int{{0, 4, 8, 12}, {1, 5, 9, 13}, {2, 6, 10, 14}, {3, 7, 11, 15}, {0, 5, 10, 15}, {1, 6, 11, 12}, {2, 7, 8, 13}, {3, 4, 9, 14}}
)

// blake3Prefix returns the first 8 bytes of the BLAKE3 hash of data, read as little-endian.
func blake3Prefix(data []byte) uint64 {
	hash := subtree(data, 0, rootNode)
	return uint64(hash[0]) | uint64(hash[1])<<32
}

// subtree hashes data, which begins with the chunk of that number. Flags go to the last compression.
func subtree(data []byte, chunk uint64, flags uint32) [8]uint32 {
	var words [16]uint32
	if len(data) > chunkSize {
		leftChunks := 1 << (bits.Len(uint(len(data)-1)/chunkSize) - 1)
		left, right := subtree(data[:leftChunks*chunkSize], chunk, 0), subtree(data[leftChunks*chunkSize:], chunk+uint64(leftChunks), 0)
		copy(words[:], append(left[:], right[:]...))
		return compress(blake3IV, words, 0, blockSize, flags|parentNode)
	}
	for hash, start := blake3IV, uint32(chunkStart); ; start = 0 {
		var block [blockSize]byte
		n := copy(block[:], data)
		for i := range words {
			words[i] = binary.LittleEndian.Uint32(block[4*i:])
		}
		data = data[n:]
		if len(data) == 0 {
			return compress(hash, words, chunk, uint32(n), flags|start|chunkEnd)
		}
		hash = compress(hash, words, chunk, blockSize, start)
	}
}

func compress(hash [8]uint32, words [16]uint32, counter uint64, length, flags uint32) [8]uint32 {
	s := [16]uint32{12: uint32(counter), 13: uint32(counter >> 32), 14: length, 15: flags}
	copy(s[:8], hash[:])
	copy(s[8:12], blake3IV[:])
	for range 7 {
		for i, lane := range blake3Lanes {
			a, b, c, d := &s[lane[0]], &s[lane[1]], &s[lane[2]], &s[lane[3]]
			for half, rotations := range [2][2]int{{16, 12}, {8, 7}} {
				*a += *b + words[2*i+half]
				*d = bits.RotateLeft32(*d^*a, -rotations[0])
				*c += *d
				*b = bits.RotateLeft32(*b^*c, -rotations[1])
			}
		}
		previous := words
		for i, from := range blake3Schedule {
			words[i] = previous[from]
		}
	}
	for i := range hash {
		hash[i] = s[i] ^ s[i+8]
	}
	return hash
}

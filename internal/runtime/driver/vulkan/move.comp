// Copies or clears words, 16 bytes at a time where it can. move.go has the same constants.
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

const uint threads = 256, quadsEach = 4;

layout(local_size_x = threads) in;

layout(buffer_reference, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };

layout(push_constant) uniform Arguments {
	uvec2 dst;       // a multiple of 16
	uvec2 src;       // any address, or 0 for zeros
	uint first, end; // only these words are touched
};

uint loadWord(uint i) {
	Words words = Words(uvec2(src.x & ~3u, src.y));
	uint shift = src.x % 4 * 8;
	return shift == 0 ? words.at[i] : words.at[i] >> shift | words.at[i+1] << (32 - shift);
}

bool whole(uint quad) { return 4*quad >= first && 4*quad + 4 <= end; }

void main() {
	uint start = gl_WorkGroupID.x * threads * quadsEach + gl_LocalInvocationID.x;
	bool copies = src != uvec2(0);
	// All loads come before the stores, so that they are in flight together.
	uvec4 values[quadsEach];
	for (uint k = 0; k < quadsEach; k++) {
		uint quad = start + k*threads;
		values[k] = uvec4(0);
		if (copies && whole(quad)) {
			if (src.x % 16 == 0) {
				values[k] = Quads(src).at[quad];
			} else {
				values[k] = uvec4(loadWord(4*quad), loadWord(4*quad + 1), loadWord(4*quad + 2), loadWord(4*quad + 3));
			}
		}
	}
	for (uint k = 0; k < quadsEach; k++) {
		if (whole(start + k*threads)) {
			Quads(dst).at[start + k*threads] = values[k];
		}
	}
	// Four threads see to the first quad, and four to the last.
	uint word = start < 4 ? start : (end & ~3u) + start - 4;
	if (start < 8 && word >= first && word < end && !whole(word / 4) && (start < 4 || word >= 4)) {
		Words(dst).at[word] = copies ? loadWord(word) : 0;
	}
}

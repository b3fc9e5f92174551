// Loops that vectorisers turn into masked accesses, gathers, reductions and the like.
#include <stdint.h>

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");

// run: keep 4/2 i32[400]=any i32[400]=any i32[400]=0..2 i32=100
void keep(int *restrict out, const int *restrict in, const int *restrict on, int n) {
	int first = n * position();
	for (int j = first; j < first + n; j++)
		if (on[j]) out[j] = in[j];
}

// run: permute 2/2 f32[256] f32[256] f32[128]=-1..1 i32[256]=0..128 i32=128
void permute(float *restrict gathered, float *restrict scattered, const float *restrict in, const int *restrict index, int n) {
	int first = n * position();
	for (int j = 0; j < n; j++) gathered[first + j] = in[index[first + j]] * 2;
	for (int j = 0; j < n; j++)
		if (in[j] > 0) scattered[first + index[j]] = in[j];
}

// run: statistics 4/4 i32[24] i16[520]=any u8[521]=any i32=130
void statistics(int *out, const int16_t *samples, const uint8_t *pixels, int n) {
	samples += n * position(), pixels += n * position(), out += 6 * position();
	int low = 32767, high = -32768, last = -1, any = 0;
	unsigned energy = 0, change = 0;
	for (int j = 0; j < n; j++) low = samples[j] < low ? samples[j] : low, high = samples[j] > high ? samples[j] : high;
	for (int j = 0; j < n; j++) energy += samples[j] * samples[j];
	for (int j = 0; j < n; j++) change += __builtin_abs(pixels[j] - pixels[j + 1]);
	for (int j = 0; j < n; j++) last = pixels[j] > 250 ? j : last;
	for (int j = 0; j < n; j++) any |= pixels[j] == 7;
	out[0] = low, out[1] = high, out[2] = energy, out[3] = change, out[4] = last, out[5] = any;
}

// run: brighten 3/3 u8[900]=any u8[300] i32=100
void brighten(uint8_t *restrict rgb, uint8_t *restrict grey, int n) {
	rgb += 3 * n * position(), grey += n * position();
	for (int j = 0; j < 3 * n; j++) rgb[j] = rgb[j] + 40 > 255 ? 255 : rgb[j] + 40;
	for (int j = 0; j < n; j++) grey[n - 1 - j] = (77 * rgb[3 * j] + 150 * rgb[3 * j + 1] + 29 * rgb[3 * j + 2] + 128) >> 8;
}

// run: fill 8/8 f32[512] u64[8] u32[8]=1..64
void fill(float *rows, uint64_t *sums, const unsigned *counts) {
	unsigned n = counts[position()];
	for (unsigned j = 0; j < n; j++) rows[64 * position() + j] = 1.5f;
	uint64_t sum = 0; // becomes a formula, in an integer of over 64 bits
	for (uint64_t j = 0; j < (uint64_t)n * 1000; j++) sum += j * j;
	sums[position()] = sum;
}

// run: crc 16/8 u32[16] u8[512]=any
void crc(uint32_t *sums, const uint8_t *data) {
	uint32_t sum = ~0u;
	for (int j = 0; j < 32; j++) {
		sum ^= data[32 * position() + j];
		for (int bit = 0; bit < 8; bit++) sum = sum & 1 ? sum >> 1 ^ 0xedb88320 : sum >> 1;
	}
	sums[position()] = __builtin_bswap32(~sum);
}

// run: median 32/16 i32[32] i32[48]=-99..99
void median(int *out, const int *in) {
	int window[9];
	for (int j = 0; j < 9; j++) {
		int k = j, x = in[position() + j];
		for (; k > 0 && window[k - 1] > x; k--) window[k] = window[k - 1];
		window[k] = x;
	}
	out[position()] = window[4];
}

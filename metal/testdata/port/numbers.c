// Wide integers, complex numbers, and the maths library for float.
#include <stdint.h>

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");

typedef unsigned __int128 u128;

// run: power_modulo 32/16 u64[32] u64[96]=any
void power_modulo(uint64_t *out, const uint64_t *in) {
	in += 3 * position();
	uint64_t base = in[0], modulus = in[2] >> position() | 1, result = 1;
	for (uint64_t exponent = in[1] % 1000; exponent; exponent >>= 1) {
		if (exponent & 1) result = (u128)result * base % modulus;
		base = (u128)base * base % modulus;
	}
	out[position()] = result;
}

struct generator { uint32_t draws; u128 state; uint8_t stream; };

static const struct generator seeds[] = {{1, (u128)77 << 70, 3}, {2, 12345, 5}};

// run: pcg 16/8 u64[96]=any u64[16]
void pcg(struct generator *generators, uint64_t *out) {
	struct generator *g = &generators[position()];
	g->state = g->state * ((u128)2549297995355413924 << 64 | 4865540595714422341) + seeds[g->draws & 1].state + seeds[g->stream & 1].stream;
	g->draws++;
	out[position()] = __builtin_rotateright64(g->state >> 64 ^ g->state, g->state >> 122);
}

// run: fixed_point 128/32 u64[2048] f32[256] u64[512]=any
void fixed_point(__int128 *out, float *approximate, const __int128 *in) {
	unsigned i = position();
	__int128 x = in[2 * i] >> i, y = in[2 * i + 1] >> (i * 7 % 128) | 1, sum;
	out += 8 * i;
	out[0] = x / y, out[1] = x % y, out[2] = (u128)x << i % 128, out[3] = x < y ? -x : (u128)y >> 67;
	out[4] = __builtin_add_overflow(in[2 * i], in[2 * i + 1], &sum) ? 0 : sum;
	out[5] = __builtin_popcountg((u128)x) + 1000 * __builtin_clzg((u128)y) + 1000000 * __builtin_ctzg((u128)x << 70, 128);
	approximate[2 * i] = x, approximate[2 * i + 1] = (u128)y >> 1;
	out[6] = approximate[2 * i] / 4, out[7] = (u128)approximate[2 * i + 1];
}

// run: julia_set 64/32 f32[128]=-1..1 f32=0.3 within=1e-5
void julia_set(float _Complex *points, float offset) {
	float _Complex z = points[position()];
	for (int step = 0; step < 3; step++) z = z * z + offset;
	points[position()] = z / (z + 3);
}

#define F(name) __builtin_##name##f

// run: exact_functions 512/64 f32[8192] i32[2048] f32[1024]=any
void exact_functions(float *out, int *whole, const float *in) {
	float x = in[2 * position()], y = in[2 * position() + 1];
	out += 16 * position(), whole += 4 * position();
	*out++ = F(floor)(x), *out++ = F(ceil)(x), *out++ = F(round)(x), *out++ = F(nearbyint)(x), *out++ = F(sqrt)(x);
	*out++ = F(fmod)(x, y), *out++ = F(remainder)(x, y), *out++ = F(fdim)(x, y), *out++ = F(nextafter)(x, y), *out++ = F(logb)(x);
	*out++ = F(ldexp)(x, position() - 256), *out++ = F(frexp)(x, whole), *out++ = F(copysign)(x, y);
	out[1] = F(modf)(x, out);
	whole[0] = __builtin_isfinite(x) ? whole[0] : 0;
	if (F(fabs)(x) < 1e9f) whole[1] = F(lround)(x), whole[2] = F(lrint)(x);
	whole[3] = __builtin_isnan(x) + 2 * __builtin_isnormal(x) + 4 * !!__builtin_signbit(y);
}

// run: rounded_functions 512/64 f32[12288] f32[1024]=any ulp=8
void rounded_functions(float *out, const float *in) {
	float x = in[2 * position()], y = in[2 * position() + 1];
	out += 24 * position();
	*out++ = F(sin)(x), *out++ = F(cos)(x), *out++ = F(tan)(x), *out++ = F(asin)(x), *out++ = F(acos)(x), *out++ = F(atan2)(x, y);
	*out++ = F(sinh)(x), *out++ = F(cosh)(x), *out++ = F(tanh)(x), *out++ = F(asinh)(x), *out++ = F(acosh)(x), *out++ = F(atanh)(x);
	*out++ = F(exp)(x), *out++ = F(expm1)(x), *out++ = F(log)(x), *out++ = F(log1p)(x), *out++ = F(log10)(x), *out++ = F(pow)(x, y);
	*out++ = F(cbrt)(x), *out++ = F(hypot)(x, y), *out++ = F(erf)(x), *out++ = F(erfc)(x), *out++ = F(tgamma)(x), *out++ = F(pow)(10, x);
}

// run: log_gamma 256/64 f32[256]=any within=2e-6
void log_gamma(float *x) { x[position()] = F(lgamma)(x[position()]); }

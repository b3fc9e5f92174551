// Each kernel is also compiled for the host, with HOST defined, and must leave the same words in out.
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;
#define CALLED __attribute__((noinline)) static

#ifdef HOST
static u32 thread;
static u32 position(void) { return thread; }
#else
u32 position(void) __asm__("julia.air.thread_position_in_grid.i32");
#endif

static const u32 primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
static u32 neverWritten[4] = {9, 8, 7, 6};
static const char *const words[3] = {"one", "three", "eleven" + 2};

CALLED u32 sum(const u32 *p, u32 n) {
	u32 total = 0;
	while (n--) total += *p++;
	return total;
}

CALLED const u32 *second(const u32 *p) { return p + 1; }
CALLED u32 orElse(const u32 *p, const u32 *other) { return *(p ? p : other); }
CALLED u32 depth(const u32 *p, u32 n) {
	u32 here[2] = {n, p[0]};
	return n ? depth(here + (n & 1), n - 1) * 3 + here[1] : 1;
}

void spaces(u32 *out, const u32 *in) {
	u32 i = position(), local[4] = {i, in[i], 3, 4};
	const u32 *p = in;
	u32 total = p[i];
	p = local;
	total += p[i & 3];
	out[i] = total + sum(in, i) + sum(local, i & 3) * 3 + sum(primes, i & 7) * 5 + *second(local) + *second(in + i) + *second(primes) +
		neverWritten[i & 3] + words[i % 3][i & 1] + orElse(0, local) + orElse(in, in + 1) + depth(local, i & 3);
}

struct span { const u32 *data; u64 size; };
struct both { struct span near, far; u32 *to; };
struct pair { const u32 *near, *far; };
struct plain { u32 a; char b; u64 c[5]; };

CALLED struct span tail(struct span s) { return (struct span){s.data + 1, s.size - 1}; }
CALLED u32 total(const struct span *s) { return sum(s->data, s->size); }
CALLED void apply(struct both b) { *b.to = total(&b.near) * 7 + total(&b.far), b.to = 0; }
CALLED u32 product(struct pair p) { return *p.near * *p.far; }
CALLED u32 change(struct plain p, u32 i) { return p.c[i % 5] += p.a, p.c[0] + p.c[3]; }

void structs(u32 *out, const u32 *in) {
	u32 i = position(), local[4] = {i, 2 * i, 3, 4};
	struct both b = {tail((struct span){local, 4}), tail((struct span){in, i + 1}), out + i};
	struct plain p = {i, 1, {1, 2, 3, 4, in[i]}};
	apply(b);
	*b.to += change(p, i) + change(*(const struct plain *)in, i) + p.c[0] + in[2] + product((struct pair){local + 1, in + i});
	*b.to += *(u32 *)(((u64)local + 4 * (i & 1) + 3) & ~3ull);
}

static u32 twice(u32 x) { return 2 * x; }
static u32 square(u32 x) { return x * x; }
static u32 (*const table[2])(u32) = {twice, square};

void control(u32 *out, const u32 *in) {
	u32 i = position(), x = in[i], copy[12];
	switch (x % 7) {
	case 0: x = 11; break;
	case 1: x = 50; break;
	case 2: x = 3; break;
	case 3: x = 77; break;
	case 4: x = 8; break;
	default: x = 1;
	}
	__builtin_memcpy(copy, in + i, sizeof copy);
	__builtin_memmove(copy + (i & 3), copy + 2, 4 * (i & 7));
	__builtin_memset(copy + 10, i, i & 7);
	for (u32 j = 0; j < 12; j++) x = x * 31 + copy[j];
	for (u32 j = 0; j < i; j++) x += j;
	_Bool any = 0;
	for (u32 j = 0; j < 16; j++) any |= in[i + j] % 64 == 0;
	out[i] = table[i & 1](x) + any;
}

#define MIX(v) (h = (h ^ (u64)(v)) * 0x100000001b3 + (h >> 29))
#define CHECKED(op, T) { T r; MIX(__builtin_##op##_overflow((T)x, (T)y, &r)); MIX(r); }
#define INTEGERS(T) CHECKED(add, T) CHECKED(sub, T) CHECKED(mul, T) \
	MIX(__builtin_elementwise_add_sat((T)x, (T)y)); MIX(__builtin_elementwise_sub_sat((T)x, (T)y)); \
	MIX(__builtin_elementwise_min((T)x, (T)y)); MIX(__builtin_elementwise_max((T)x, (T)y)); MIX(((T)x > (T)y) - ((T)x < (T)y));
typedef int int4 __attribute__((vector_size(16)));
typedef unsigned _BitInt(24) u24;

void integers(u32 *out, const u32 *in) {
	u32 i = position();
	u64 h = 0, x = (i64)((u64)in[i] << 32 | in[i + 1]) >> i % 64, y = (i64)((u64)in[i + 2] << 32 | in[i + 3]) >> i * 7 % 64;
	INTEGERS(signed char) INTEGERS(unsigned short) INTEGERS(int) INTEGERS(u32) INTEGERS(i64) INTEGERS(u64)
	CHECKED(mul, u24) CHECKED(mul, _BitInt(24))
	MIX(__builtin_popcountll(x)), MIX(__builtin_clzg(x, 64)), MIX(__builtin_ctzg((u32)y, 32)), MIX(__builtin_abs((short)x));
	MIX(__builtin_clzg((u24)x, 24)), MIX(__builtin_ctzg((u24)(y << 20), 24)), MIX(__builtin_bitreverse32(x)), MIX(__builtin_bswap64(y));
	MIX(__builtin_rotateleft32(x, i)), MIX(__builtin_rotateright64(y, i)), MIX(__builtin_expect(x & 1, 0));
	int4 v = {x, y, x >> 9, i};
	MIX(__builtin_reduce_add(v)), MIX(__builtin_reduce_min(__builtin_elementwise_abs(v >> 1))), MIX(__builtin_reduce_xor(v));
	out[i] = h ^ h >> 32;
}

static const u32 specials[8] = {0, 0x80000000, 0x7f800000, 0xff800000, 0x7fc00000, 1, 0xbe99999a, 0x40200000};
static float real(u32 bits) { union { u32 u; float f; } x = {bits}; return x.f; }
static u32 bits(float f) { union { float f; u32 u; } x = {f}; return f != f ? 1 : x.u; }

void floats(u32 *out, const u32 *in) {
	u32 i = position();
	u64 h = 0;
	float x = real(specials[i & 7]), y = real(specials[i >> 3 & 7]), z = (int)in[i] * 0x1p-24f;
	MIX(bits(__builtin_elementwise_minimum(x, y))), MIX(bits(__builtin_elementwise_maximum(x, y))), MIX(bits(__builtin_copysignf(z, y)));
	MIX(bits(__builtin_roundf(x))), MIX(bits(__builtin_floorf(z))), MIX(bits(__builtin_rintf(y))), MIX(bits(-x));
	MIX(__builtin_isfpclass(x, 0x2a9)), MIX(__builtin_isfpclass(y, 0x1c6)), MIX(__builtin_isfpclass(z, 0x108));
	MIX(bits(__builtin_fmaf(z, z, y))), MIX(bits(__builtin_sqrtf(__builtin_fabsf(z)))), MIX(bits(__builtin_fmodf(z, 3))), MIX(bits(__builtin_fminf(z, 1)));
	MIX(bits(__builtin_sinf(z))), MIX(bits(__builtin_expf(z / 16))), MIX(bits(__builtin_ldexpf(z, i))), MIX((i64)z), MIX(bits((u64)in[i] << 20));
	out[i] = h ^ h >> 32;
}

// Only Apple's target is built for a macOS that has fences.
#ifdef __APPLE__
#define ORDER(order) order
#else
#define ORDER(order) __ATOMIC_RELAXED
#endif

void atomics(u32 *out, const u32 *in) {
	u32 i = position(), expected = i;
	__atomic_fetch_add(out, in[i], __ATOMIC_RELAXED);
	__atomic_fetch_max((int *)out + 1, in[i], __ATOMIC_RELAXED);
	__atomic_fetch_nand(out + 2, in[i], ORDER(__ATOMIC_SEQ_CST));
	__atomic_fetch_sub((float *)out + 3, 1.5f, __ATOMIC_RELAXED);
	__atomic_fetch_add((float *)out + 4, 0.5f, __ATOMIC_RELAXED);
	if (__atomic_compare_exchange_n(out + 5, &expected, i + 2, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		__atomic_store_n(out + 6, __atomic_load_n(out + 6, ORDER(__ATOMIC_ACQUIRE)) + i, ORDER(__ATOMIC_RELEASE));
}

#ifdef HOST
#include <stdio.h>
int main(void) {
	void (*kernels[])(u32 *, const u32 *) = {spaces, structs, control, integers, floats, atomics};
	_Alignas(16) u32 in[128];
	for (u32 i = 0; i < 128; i++) in[i] = (i + 1) * 2654435761u;
	for (int k = 0; k < 6; k++) {
		u32 out[64] = {0};
		for (thread = 0; thread < 64; thread++) kernels[k](out, in);
		fwrite(out, sizeof out, 1, stdout);
	}
}
#endif

// More of C: ctype.h and complex.h, computed goto, and integers of any width.
#if __has_include(<ctype.h>) // glibc's are macros that read tables
#include <ctype.h>
#else
int isalpha(int), isdigit(int), isspace(int), ispunct(int), isxdigit(int), toupper(int), tolower(int);
#endif
#include <stddef.h>
#include <stdint.h>

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");

char *strstr(const char *, const char *), *strpbrk(const char *, const char *), *strncat(char *, const char *, size_t);
size_t strspn(const char *, const char *), strcspn(const char *, const char *);
float cabsf(float _Complex), cargf(float _Complex);
float _Complex csqrtf(float _Complex);
double _Complex cexp(double _Complex);

// run: classify 256/64 u8[768]
void classify(uint8_t *out) {
	int c = position();
	out[3 * c] = !!isalpha(c) + 2 * !!isdigit(c) + 4 * !!isspace(c) + 8 * !!ispunct(c) + 16 * !!isxdigit(c);
	out[3 * c + 1] = toupper(c), out[3 * c + 2] = tolower(c);
}

// run: search 64/32 i32[256] u8[128]=97..101
void search(int *out, const char *text) {
	char line[20] = "a";
	strncat(line, text + position(), position() % 16);
	const char *pair = strstr(line, position() % 9 ? "bc" : ""), *mark = strpbrk(line, "dx");
	out += 4 * position();
	out[0] = pair ? pair - line : -1, out[1] = mark ? mark - line : -1;
	out[2] = strspn(line, "ab"), out[3] = strcspn(line, "cd");
}

// run: polar 32/16 f32[128]=-3..3 f64[64]=-3..3 within=1e-6
void polar(float _Complex *z, double _Complex *w) {
	z += 2 * position();
	z[0] = __builtin_complex(cabsf(z[0]), cargf(z[0]));
	z[1] = csqrtf(z[1]);
	w[position()] = cexp(w[position()]);
}

// run: threaded_code 16/8 u32[16]=any u8[144]=0..3.2
void threaded_code(unsigned *values, const uint8_t *code) {
	static const void *const handlers[] = {&&twice, &&flip, &&next, &&stop};
	const uint8_t *at = code + 8 * position(), *end = at + 8;
	unsigned x = values[position()];
twice:
	x *= 2;
next:
	if (at < end) goto *handlers[*at++];
flip:
	x = ~x;
	if (at < end) goto *handlers[*at++];
stop:
	values[position()] = x;
}

typedef _BitInt(200) big;
typedef unsigned _BitInt(200) ubig;
typedef unsigned _BitInt(77) odd;

static big load(const uint64_t *words) {
	ubig n = 0;
	for (int j = 0; j < 4; j++) n = n << 64 | words[j];
	return n;
}

// run: long_numbers 200/40 u64[4800] f64[200] u64[808]=any
void long_numbers(uint64_t *out, double *sizes, const uint64_t *in) {
	unsigned i = position();
	big x = load(in + 4 * i), y = load(in + 4 * i + 4) >> i | 1;
	ubig product;
	odd small = x, other = y;
	big results[] = {
		x / y, x % y + (x > y), (ubig)x << i, __builtin_mul_overflow((ubig)x >> 100, (ubig)y, &product) ? -y : product,
		(_BitInt(77))(small * other - (small >> i % 77)), small / other + (small < other),
	};
	for (int j = 0; j < 24; j++) out[24 * i + j] = results[j / 4] >> 64 * (j % 4);
	sizes[i] = y;
}

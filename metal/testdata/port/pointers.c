// Pointers that reach several kinds of memory, and pointers in structs, unions and tables.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");
_Noreturn void abort(void);

// run: blur 32/16 f32[32] f32[40]=0..1 f32[3]=0..1 i32[32]=0..3
void blur(float *out, const float *in, const float *custom, const int *mode) {
	static const float binomial[3] = {0.25f, 0.5f, 0.25f};
	unsigned i = position();
	float own[3] = {in[0], in[i], 1};
	const float *weights = mode[i] == 0 ? binomial : mode[i] == 1 ? custom : own;
	float sum = 0;
	for (int k = 0; k < 3; k++) sum += weights[k] * in[i + k];
	out[i] = sum + (weights == custom);
}

// run: merge_sort 8/4 i32[128]=any i32[8]=1..17
void merge_sort(int *rows, const int *lengths) {
	int scratch[16], *row = rows + 16 * position(), *from = row, *to = scratch, n = lengths[position()];
	for (int width = 1; width < n; width *= 2) {
		for (int start = 0; start < n; start += 2 * width) {
			int middle = start + width < n ? start + width : n, end = middle + width < n ? middle + width : n;
			for (int a = start, b = middle, k = start; k < end; k++) to[k] = a < middle && (b == end || from[a] <= from[b]) ? from[a++] : from[b++];
		}
		int *swap = from;
		from = to, to = swap;
	}
	if (from != row) __builtin_memcpy(row, from, n * sizeof *row);
}

struct node { struct node *left, *right; const int *key; };

static int height(const struct node *n) {
	if (!n) return 0;
	int left = height(n->left), right = height(n->right);
	return 1 + (left > right ? left : right);
}

// run: tree_height 16/16 i32[16] i32[192]=any
void tree_height(int *heights, const int *keys) {
	static const int middle = 0;
	struct node pool[13] = {{.key = &middle}};
	for (int j = 1; j < 13; j++) {
		pool[j] = (struct node){.key = &keys[12 * position() + j - 1]};
		struct node **link = &(struct node *){pool};
		while (*link) link = *pool[j].key < *(*link)->key ? &(*link)->left : &(*link)->right;
		*link = &pool[j];
	}
	heights[position()] = height(pool);
}

struct span { const int *data; size_t length; };
struct result { int64_t total; const int *largest; bool empty; };

__attribute__((noinline)) static struct result summarize(struct span s) {
	struct result r = {.empty = s.length == 0};
	for (size_t j = 0; j < s.length; j++) {
		r.total += s.data[j];
		if (!r.largest || s.data[j] > *r.largest) r.largest = s.data + j;
	}
	return r;
}

// run: spans 24/8 i64[24] i32[64]=any
void spans(int64_t *out, const int *in) {
	static const int primes[] = {2, 3, 5, 7, 11};
	unsigned i = position();
	int own[3] = {in[i], -in[i + 1] / 2, 4};
	struct span all[] = {{in + i, i % 6}, {primes, 5}, {own, 3}};
	struct result r = summarize(all[i % 3]);
	out[i] = r.empty ? -1 : r.total + *r.largest + (r.largest - all[i % 3].data);
}

static int add(int x, int y) { return x + y; }
static int subtract(int x, int y) { return x - y; }
static int mix(int x, int y) { return (x ^ y) + position(); }

// run: interpret 32/16 i32[32]=-9..9 u8[256]=0..4 u8[32]=0..12
void interpret(int *values, const uint8_t *programs, const uint8_t *lengths) {
	static int (*const operations[])(int, int) = {add, subtract, mix, add};
	unsigned i = position();
	for (int step = 0; step < lengths[i]; step++) {
		if (step == 8) abort();
		values[i] = operations[programs[8 * i + step]](values[i], step);
	}
	values[i] *= 2;
}

struct __attribute__((packed)) header { uint8_t version : 4, length : 4; uint16_t port; uint32_t address : 24; uint64_t stamp; };

// run: packets 16/16 u8[224]=any u32[8] u8[8] u16[4]
void packets(struct header *headers, _Atomic unsigned *seen, _Atomic uint8_t *counts, _Atomic uint16_t *ports) {
	struct header h = headers[position()];
	h.length++, h.address ^= h.port, h.stamp >>= h.version;
	headers[position()] = h;
	seen[h.version % 8] |= 1u << h.length;
	counts[h.port % 8] += 100;
	ports[h.length % 4] ^= h.port;
}

static void copy_bytes(void *to, const void *from, size_t size) {
	for (size_t j = 0; j < size; j++) ((char *)to)[j] = ((const char *)from)[j];
}

static void *rounded_up(void *p, uintptr_t to) { return (void *)(((uintptr_t)p + to - 1) / to * to); }

// run: addresses 8/8 i32[8] i32[64]=-99..99 u32=16 u32=32
void addresses(int *out, const int *in, unsigned alignment, unsigned half) {
	char arena[96];
	int *own = rounded_up(arena, alignment);
	for (int j = 0; j < 8; j++) own[j] = in[j] * position();
	struct span both[2] = {{in, 3}, {own, 5}}, chosen = {own, 1};
	copy_bytes(&chosen, &both[position() % 2], sizeof chosen);
	volatile uint32_t low = (uintptr_t)own, high = (uintptr_t)own >> half;
	const int *again = (const int *)((uint64_t)high << 32 | low);
	out[position()] = chosen.data[chosen.length] + again[2];
}

// Strings and bytes: loops that optimisers turn into calls of the C library, and such calls written out.
#include <stddef.h>
#include <stdint.h>

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");

size_t strlen(const char *);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t), memcmp(const void *, const void *, size_t);
char *strchr(const char *, int), *strrchr(const char *, int), *strcpy(char *, const char *), *strcat(char *, const char *);
char *strncpy(char *, const char *, size_t);
void *memchr(const void *, int, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t), *memcpy(void *, const void *, size_t);

static int sign(int x) { return (x > 0) - (x < 0); }

// run: word_lengths 32/16 u32[32] u8[640]=0..6
void word_lengths(unsigned *lengths, const char *words) {
	const char *word = words + 16 * position();
	size_t n = 0;
	while (word[n]) n++;
	lengths[position()] = n;
}

// run: keywords 64/32 i32[192] u8[256]=97..100
void keywords(int *found, const char *text) {
	static const char *const table[] = {"aa", "abc", "ba", "cab", "cc", "b"};
	unsigned i = position();
	char word[4] = {0};
	strncpy(word, text + 3 * i, 1 + i % 3);
	found[3 * i] = -1;
	for (int k = 0; k < 6; k++)
		if (strcmp(word, table[k]) == 0) found[3 * i] = k;
	found[3 * i + 1] = sign(strncmp(word, "bac", 2)) + 10 * sign(memcmp(text + i, text + 2 * i, i % 7));
	found[3 * i + 2] = memcmp(text + i, "abcabcabcabc", 12) == 0 || memchr("aeiou", text[i], 5) != NULL;
}

// run: paths 32/32 u8[1024] i32[64] u8[256]=46..51
void paths(char *out, int *places, const char *names) {
	unsigned i = position();
	char path[32], name[9];
	memcpy(name, names + 8 * i, 8);
	name[i % 9] = 0;
	strcpy(path, i & 1 ? "/usr/" : "tmp");
	strcat(path, name);
	char *slash = strrchr(path, '/'), *dot = strchr(path, '.');
	places[2 * i] = slash ? slash - path : -1;
	places[2 * i + 1] = dot ? dot - path : -1;
	if (slash) memmove(path, slash + 1, strlen(slash + 1) + 1);
	strcpy(out + 32 * i, path);
}

// run: base64 40/8 u8[640] u8[480]=any
void base64(char *out, const uint8_t *in) {
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	out += 16 * position(), in += 12 * position();
	for (int group = 0; group < 4; group++, in += 3) {
		uint32_t bits = in[0] << 16 | in[1] << 8 | in[2];
		for (int shift = 18; shift >= 0; shift -= 6) *out++ = digits[bits >> shift & 63];
	}
}

// run: edit_distance 32/16 u32[32] u8[512]=97..101 i32=12
void edit_distance(unsigned *distances, const char *text, int n) {
	const char *a = text + 12 * position(), *b = position() % 4 ? a + 5 : "abcdabcdabcd";
	unsigned rows[2][17], *previous = rows[0], *current = rows[1];
	for (int j = 0; j <= n; j++) previous[j] = j;
	for (int i = 1; i <= n; i++) {
		current[0] = i;
		for (int j = 1; j <= n; j++) {
			unsigned best = previous[j - 1] + (a[i - 1] != b[j - 1]);
			if (previous[j] + 1 < best) best = previous[j] + 1;
			if (current[j - 1] + 1 < best) best = current[j - 1] + 1;
			current[j] = best;
		}
		unsigned *swap = previous;
		previous = current, current = swap;
	}
	distances[position()] = previous[n];
}

static const char *plural(unsigned n) {
	switch (n) {
	case 0: return "none";
	case 1: return "one";
	case 2: return "a pair";
	case 3: return "a few";
	default: return "many";
	}
}

// run: format_counts 32/32 u8[1024] u32[32]=0..7 u64[32]=any
void format_counts(char *out, const unsigned *counts, const uint64_t *numbers) {
	char digits[21], *first = digits + 20, *line = out + 32 * position();
	*first = 0;
	for (uint64_t n = numbers[position()]; n; n /= 10) *--first = '0' + n % 10;
	const char *parts[] = {plural(counts[position()]), ": ", first};
	for (int p = 0; p < 3; p++)
		for (const char *c = parts[p]; *c; c++) *line++ = *c;
}

// Reads launches from standard input, and writes their buffers to standard output.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 16 };

struct argument {
	char kind[16], variable[64]; // the name follows an @
	size_t size;
	char *data;
};

struct job {
	char kernel[64];
	size_t grid[3], group[3];
	int count;
	struct argument arguments[MAX_ARGUMENTS];
};

static void fail(const char *what, const char *why) {
	fprintf(stderr, "%s: %s\n", what, why);
	exit(1);
}

static int is(const struct argument *a, const char *kind) { return strcmp(a->kind, kind) == 0; }

static int read_job(struct job *j) {
	if (scanf("%63s %zu %zu %zu %zu %zu %zu %d", j->kernel, j->grid, j->grid + 1, j->grid + 2, j->group, j->group + 1, j->group + 2, &j->count) != 8)
		return 0;
	for (struct argument *a = j->arguments; a < j->arguments + j->count; a++) {
		if (scanf("%15s %63s %zu%*c", a->kind, a->variable, &a->size) != 3) fail(j->kernel, "an argument is cut short");
		a->data = (char *)aligned_alloc(256, (a->size / 256 + 1) * 256);
		if (fread(a->data, 1, a->size, stdin) != a->size) fail(j->kernel, "an argument is cut short");
	}
	return 1;
}

static void write_buffers(const struct job *j) {
	for (const struct argument *a = j->arguments; a < j->arguments + j->count; a++)
		if (is(a, "buffer")) fwrite(a->data, 1, a->size, stdout);
}

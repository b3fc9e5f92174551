// Runs one dispatch of a kernel that llc compiled for this processor.
// The threads of a group are coroutines, which switch only where they must meet.
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime.h"

enum { LANES = 32, MAX_THREADS = 1024, STACK = 4 << 20 };

// The order is that of builtins in the Go code.
enum {
	DISPATCH_QUADS, DISPATCH_SIMDS, QUAD, QUADS, SIMD, SIMDS, IN_QUAD, IN_SIMD, IN_GROUP, WIDTH, SIMD_SIZE,
	DISPATCH_GROUP_SIZE, ORIGIN, GRID_SIZE, GLOBAL, LOCAL, GROUP, GROUPS, GRID, GROUP_SIZE, BUILTINS
};

enum state { RUNNING, AT_BARRIER, AT_SIMD, DONE };

struct thread {
	jmp_buf resume;
	int started;
	enum state state;
	uint32_t builtins[BUILTINS][4];
	uint32_t offered, active, lanes[LANES];
};

static struct dispatch job;
static struct thread threads[MAX_THREADS], *current;
static jmp_buf scheduler;

void kiln_fail(const char *message) {
	fprintf(stderr, "%s\n", message);
	exit(1);
}

char *kiln_reserve(size_t size) {
	char *p = mmap(0, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (p == MAP_FAILED) kiln_fail("out of memory");
	return p;
}

static void wait_as(enum state state) {
	current->state = state;
	if (!_setjmp(current->resume)) _longjmp(scheduler, 1);
}

static void thread_main(void) {
	for (;;) {
		job.kernel(job.buffers, current->builtins[0]);
		wait_as(DONE);
	}
}

static void run(struct thread *t) {
	static ucontext_t context;
	current = t;
	if (!job.meets) {
		job.kernel(job.buffers, t->builtins[0]);
		t->state = DONE;
		return;
	}
	if (_setjmp(scheduler)) return;
	if (t->started) _longjmp(t->resume, 1);
	t->started = 1;
	getcontext(&context);
	context.uc_stack = (stack_t){.ss_sp = kiln_reserve(STACK), .ss_size = STACK};
	makecontext(&context, thread_main, 0);
	setcontext(&context);
}

void kiln_barrier(void) { wait_as(AT_BARRIER); }

enum { SUM, MIN, MAX, PREFIX, INCLUSIVE, SHUFFLE, UP, DOWN, XOR, FIRST, BALLOT };
enum { UNSIGNED, SIGNED, FLOAT };

static uint32_t combine(int op, int kind, uint32_t a, uint32_t b) {
	union { uint32_t u; int32_t s; float f; } x = {a}, y = {b};
	if (op == MIN || op == MAX) {
		int less = kind == FLOAT ? x.f < y.f : kind == SIGNED ? x.s < y.s : a < b;
		return less == (op == MIN) ? a : b;
	}
	if (kind != FLOAT) return a + b;
	x.f += y.f;
	return x.u;
}

uint32_t kiln_simd(int op, int kind, uint32_t value, uint32_t operand) {
	current->offered = value;
	wait_as(AT_SIMD);
	uint32_t me = current->builtins[IN_SIMD][0], active = current->active, *lanes = current->lanes, result = 0, count = 0;
	switch (op) {
	case SHUFFLE: return operand < LANES && active >> operand & 1 ? lanes[operand] : 0xdeadbeef;
	case UP: return operand <= me ? lanes[me - operand] : value;
	case DOWN: return me + operand < LANES ? lanes[me + operand] : value;
	case XOR: return lanes[(me ^ operand) % LANES];
	case FIRST: return lanes[__builtin_ctz(active)];
	}
	for (uint32_t i = 0; i < (op == PREFIX ? me : op == INCLUSIVE ? me + 1 : LANES); i++) {
		if (!(active >> i & 1)) continue;
		if (op == BALLOT) result |= lanes[i] << i;
		else result = count++ ? combine(op, kind, result, lanes[i]) : lanes[i];
	}
	return result;
}

// Which lane holds each pair of neighbours in a simdgroup_matrix.
static const int holders[8][4] = {
	{0, 1, 8, 9}, {2, 3, 10, 11}, {4, 5, 12, 13}, {6, 7, 14, 15}, {16, 17, 24, 25}, {18, 19, 26, 27}, {20, 21, 28, 29}, {22, 23, 30, 31},
};

// kiln_multiply takes the thread's pairs of a, b and c, and leaves that of a*b + c in the last.
void kiln_multiply(float pairs[3][2]) {
	static int places[LANES]; // the other way round, as row*4 + pair
	if (!places[LANES - 1])
		for (int n = 0; n < LANES; n++) places[holders[n / 4][n % 4]] = n;
	int place = places[*current->builtins[IN_SIMD]];
	union { uint32_t bits; float value; } row[8], columns[2][8];
	for (int i = 0; i < 4; i++) {
		memcpy(&current->offered, &pairs[i / 2][i % 2], sizeof(float));
		wait_as(AT_SIMD);
		if (current->active != ~0u) kiln_fail("only some threads of a SIMD group multiply matrices");
		for (int k = i; k < 8 && i < 2; k += 2) row[k].bits = current->lanes[holders[place / 4][k / 2]];
		for (int k = 0; k < 8 && i >= 2; k++) columns[i % 2][k].bits = current->lanes[holders[k][place % 4]];
	}
	for (int n = 0; n < 16; n++) pairs[2][n / 8] += row[n % 8].value * columns[n / 8][n % 8].value;
}

// exchange lets the lanes that wait at a simd operation go on, and reports whether there were any.
static int exchange(struct thread *lanes, int count) {
	uint32_t active = 0, offered[LANES] = {0};
	for (int i = 0; i < count; i++)
		if (lanes[i].state == AT_SIMD) active |= 1u << i, offered[i] = lanes[i].offered;
	for (int i = 0; i < count; i++)
		if (active >> i & 1) {
			lanes[i].active = active, lanes[i].state = RUNNING;
			memcpy(lanes[i].lanes, offered, sizeof offered);
		}
	return active != 0;
}

static void run_group(int count) {
	// Nothing clears threadgroup memory on a GPU.
	if (job.threadgroup) memset(job.threadgroup, 0xcd, job.threadgroup_end - job.threadgroup);
	for (int waiting = count; waiting;) {
		for (int first = 0; first < count; first += LANES) {
			int lanes = count - first < LANES ? count - first : LANES;
			do {
				for (int i = first; i < first + lanes; i++)
					if (threads[i].state == RUNNING) run(&threads[i]);
			} while (exchange(&threads[first], lanes));
		}
		waiting = 0;
		for (int i = 0; i < count; i++)
			if (threads[i].state == AT_BARRIER) threads[i].state = RUNNING, waiting++;
		if (waiting && waiting != count) kiln_fail("some threads of a group end while others wait at a barrier");
	}
}

static uint32_t ceiling(int64_t n, int64_t d) { return (n + d - 1) / d; }

// start_group returns the number of threads, which is smaller at the grid's edges.
static int start_group(int64_t number) {
	uint32_t place[3], size[3], full = job.group[0] * job.group[1] * job.group[2], count = 1;
	for (int axis = 0; axis < 3; axis++) {
		place[axis] = number % ceiling(job.grid[axis], job.group[axis]);
		number /= ceiling(job.grid[axis], job.group[axis]);
		int64_t left = job.grid[axis] - place[axis] * job.group[axis];
		count *= size[axis] = left < job.group[axis] ? left : job.group[axis];
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t(*b)[4] = threads[i].builtins, rest = i;
		threads[i].state = RUNNING;
		*b[DISPATCH_QUADS] = ceiling(full, 4), *b[QUADS] = ceiling(count, 4), *b[QUAD] = i / 4, *b[IN_QUAD] = i % 4;
		*b[DISPATCH_SIMDS] = ceiling(full, LANES), *b[SIMDS] = ceiling(count, LANES), *b[SIMD] = i / LANES, *b[IN_SIMD] = i % LANES;
		*b[IN_GROUP] = i, *b[WIDTH] = *b[SIMD_SIZE] = LANES;
		for (int axis = 0; axis < 3; axis++) {
			b[LOCAL][axis] = rest % size[axis], rest /= size[axis];
			b[GLOBAL][axis] = place[axis] * job.group[axis] + b[LOCAL][axis];
			b[GROUP][axis] = place[axis], b[GROUPS][axis] = ceiling(job.grid[axis], job.group[axis]);
			b[GROUP_SIZE][axis] = size[axis], b[DISPATCH_GROUP_SIZE][axis] = job.group[axis];
			b[GRID][axis] = b[GRID_SIZE][axis] = job.grid[axis];
		}
	}
	return count;
}

void kiln_run(const struct dispatch *d) {
	job = *d;
	int64_t groups = 1;
	for (int axis = 0; axis < 3; axis++) groups *= ceiling(job.grid[axis], job.group[axis]);
	for (int64_t number = 0; number < groups; number++) run_group(start_group(number));
}

#ifdef __x86_64__
// llc calls these for half, which x86-64 need not have.
float __gnu_h2f_ieee(uint16_t bits) {
	union { uint16_t bits; _Float16 value; } half = {bits};
	return half.value;
}

uint16_t __gnu_f2h_ieee(float value) {
	union { _Float16 value; uint16_t bits; } half = {value};
	return half.bits;
}
#endif

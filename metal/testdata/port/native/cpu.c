// Runs kernels from a shared library, which C, Rust, or CUDA with cuda.h has been compiled to.
// The threads of a group are coroutines that take turns.
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>
#include "job.h"

enum { MAX_THREADS = 256, STACK = 1 << 20 };

struct dim3 { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;
unsigned thread_index;

// Integers and floats go in separate registers, so one type of function can stand for all.
static void (*kernel)(long, long, long, long, long, long, long, long, double, double, double, double);
static long integers[8];
static double floats[4];

static ucontext_t scheduler, threads[MAX_THREADS];
static char ended[MAX_THREADS];

unsigned position(void) __asm__("julia.air.thread_position_in_grid.i32");
unsigned position(void) { return blockIdx.x * blockDim.x + threadIdx.x; }

void yield_thread(void) { swapcontext(&threads[thread_index], &scheduler); }

// On Metal, a panic or a failed assertion ends only its thread.
static void end_thread(int signal) {
	ended[thread_index] = 1;
	setcontext(&scheduler);
}

static void thread_main(void) {
	long *i = integers;
	kernel(i[0], i[1], i[2], i[3], i[4], i[5], i[6], i[7], floats[0], floats[1], floats[2], floats[3]);
	end_thread(0);
}

static struct dim3 place(unsigned n, struct dim3 size) { return (struct dim3){n % size.x, n / size.x % size.y, n / size.x / size.y}; }

static void run_group(void) {
	static char stacks[MAX_THREADS][STACK];
	unsigned count = blockDim.x * blockDim.y * blockDim.z;
	for (unsigned i = 0; i < count; i++) {
		ended[i] = 0;
		getcontext(&threads[i]);
		threads[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK};
		makecontext(&threads[i], thread_main, 0);
	}
	while (memchr(ended, 0, count))
		for (thread_index = 0; thread_index < count; thread_index++) {
			threadIdx = place(thread_index, blockDim);
			if (!ended[thread_index]) swapcontext(&scheduler, &threads[thread_index]);
		}
}

static void *find(void *library, const char *name) {
	void *address = dlsym(library, name);
	if (!address) fail(name, dlerror());
	return address;
}

static void bind(void *library, struct job *j) {
	long *integer = integers;
	double *real = floats;
	for (struct argument *a = j->arguments; a < j->arguments + j->count; a++) {
		if (is(a, "local")) continue;
		if (a->variable[1]) a->data = memcpy(find(library, a->variable + 1), a->data, a->size);
		else if (is(a, "buffer")) *integer++ = (long)a->data;
		else if (is(a, "float")) memcpy(real++, a->data, a->size);
		else memcpy(integer++, a->data, a->size);
	}
}

int main(int argc, char **argv) {
	void *library = dlopen(argv[1], RTLD_NOW);
	if (!library) fail(argv[1], dlerror());
	sigaction(SIGABRT, &(struct sigaction){.sa_handler = end_thread}, 0);
	for (struct job j; read_job(&j); write_buffers(&j)) {
		kernel = find(library, j.kernel);
		bind(library, &j);
		blockDim = (struct dim3){j.group[0], j.group[1], j.group[2]};
		gridDim = (struct dim3){j.grid[0] / j.group[0], j.grid[1] / j.group[1], j.grid[2] / j.group[2]};
		for (unsigned n = 0; n < gridDim.x * gridDim.y * gridDim.z; n++) {
			blockIdx = place(n, gridDim);
			run_group();
		}
	}
}

// Reads a struct job and the memory from standard input, runs it, and writes the memory to standard output.
#include <stdio.h>

#include "runtime.h"

static struct job {
	int64_t kernel, meets, size, grid[3], group[3];
	int64_t offsets[2 * SLOTS]; // of the buffers and then the threadgroup buffers; negative for none
} job;

static char *memory;

extern kernel_entry *const kiln_kernels[];
extern char __start_threadgroup[] __attribute__((weak)), __stop_threadgroup[] __attribute__((weak));

enum { THREAD, DEVICE, CONSTANT, THREADGROUP };

// kiln_check fails unless an address is in the space that its pointer names. On this processor any would work.
void kiln_check(int space, char *address) {
	extern char __executable_start[], _end[];
	int in_buffers = address >= memory && address < memory + job.size;
	int in_threadgroup = address >= __start_threadgroup && address < __stop_threadgroup;
	int in_tables = address >= __executable_start && address < _end && !in_threadgroup;
	int allowed[] = {
		[THREAD] = !in_buffers && !in_threadgroup && !in_tables,
		[DEVICE] = in_buffers,
		[CONSTANT] = in_buffers || in_tables,
		[THREADGROUP] = in_buffers || in_threadgroup,
	};
	if (!allowed[space]) kiln_fail("an access is outside the address space of its pointer");
}

int main(void) {
	if (fread(&job, sizeof job, 1, stdin) != 1) kiln_fail("the job is cut short");
	memory = kiln_reserve(job.size);
	if (fread(memory, 1, job.size, stdin) != (size_t)job.size) kiln_fail("the memory is cut short");
	struct dispatch d = {kiln_kernels[job.kernel], job.meets, .threadgroup = __start_threadgroup, .threadgroup_end = __stop_threadgroup};
	for (int axis = 0; axis < 3; axis++) d.grid[axis] = job.grid[axis], d.group[axis] = job.group[axis];
	for (int i = 0; i < 2 * SLOTS; i++) d.buffers[i] = job.offsets[i] < 0 ? 0 : memory + job.offsets[i];
	kiln_run(&d);
	return fwrite(memory, 1, job.size, stdout) != (size_t)job.size;
}

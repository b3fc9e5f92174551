#include <stddef.h>
#include <stdint.h>

enum { SLOTS = 31 };

typedef void kernel_entry(char **buffers, uint32_t *builtins);

struct dispatch {
	kernel_entry *kernel;
	int64_t meets;             // its threads may wait for each other
	int64_t grid[3], group[3]; // in threads
	char *buffers[2 * SLOTS];  // the device's and then the threadgroup's
	char *threadgroup, *threadgroup_end; // the kernel's own variables in that space
};

// kiln_run runs the groups one after another. Only one call may be in progress.
void kiln_run(const struct dispatch *d);

void kiln_fail(const char *message);
char *kiln_reserve(size_t size);

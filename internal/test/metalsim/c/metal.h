// What Metal's resources and its commands know of each other.
#include "objc.h"
#include "runtime.h"

extern const struct class MTLBuffer, MTLComputePipelineState, MTLSharedEvent;

struct buffer {
	char *bytes;
	NSUInteger length;
	int private, borrowed;
};

struct pipeline {
	id library; // whose code it runs
	struct dispatch dispatch;
	int max_threads, slot_count;
	struct { int slot, size, align; } slots[SLOTS];
};

id new_buffer(const void *bytes, NSUInteger length);
id newCommandQueueWithMaxCommandBufferCount(id self, SEL selector, NSUInteger count);
id newSharedEvent(id self, SEL selector);

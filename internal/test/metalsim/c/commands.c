// Queues, command buffers, encoders and events. Each queue has a thread, so work that does not wait for another's may pass it.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "metal.h"

static struct timespec clock_in(uint64_t milliseconds) {
	struct timespec t;
	clock_gettime(CLOCK_REALTIME, &t);
	uint64_t nanoseconds = t.tv_nsec + milliseconds * 1000000;
	return (struct timespec){t.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

// MTLSharedEvent holds its value.

static void signal_event(id event, uint64_t value) {
	uint64_t *current = event->state;
	if (value > *current) *current = value;
	pthread_cond_broadcast(&change);
}

static void setSignaledValue(id self, SEL _, uint64_t value) {
	LOCKED;
	signal_event(self, value);
}

static BOOL waitUntilSignaledValue(id self, SEL _, uint64_t value, uint64_t milliseconds) {
	LOCKED;
	struct timespec limit = clock_in(milliseconds);
	while (*(uint64_t *)self->state < value && !pthread_cond_timedwait(&change, &lock, &limit)) {}
	return ANSWER(*(uint64_t *)self->state >= value);
}

const struct class MTLSharedEvent = {"MTLSharedEvent", (const struct method[]){
	{"setSignaledValue:", "Q", setSignaledValue},
	{"waitUntilSignaledValue:timeoutMS:", "QQ", waitUntilSignaledValue},
	{0},
}};

id newSharedEvent(id self, SEL selector) {
	LOCKED;
	return fails(selector) ? 0 : create(&MTLSharedEvent, sizeof(uint64_t));
}

// Commands. Each retains what it uses, as those of an ordinary command buffer do.

struct command {
	enum { DISPATCH, COPY, FILL, SIGNAL, WAIT } kind;
	struct command *next;
	id held[SLOTS + 1];
	struct dispatch dispatch;
	char *to, *from;
	uint64_t size, value;
};

enum { NOT_ENQUEUED = 0, COMMITTED = 2, COMPLETED = 4, FAILED = 5 };
enum { TIMEOUT = 2, PAGE_FAULT = 3, OUT_OF_MEMORY = 8 };

struct commands {
	id queue, next; // in the queue
	struct command *first, **end;
	int encoding, status, failure;
	double start_time, end_time;
};

struct queue {
	id first, last; // of the command buffers that are committed and have not ended
	NSUInteger room;
	int running; // a thread is
};

static struct command *add(id buffer, int kind) {
	struct commands *c = buffer->state;
	struct command *added = *c->end = calloc(1, sizeof *added);
	added->kind = kind, c->end = &added->next;
	return added;
}

static void free_commands(struct commands *c) {
	for (struct command *next; c->first; c->first = next) {
		for (int i = 0; i <= SLOTS; i++) drop(c->first->held[i]);
		next = c->first->next;
		free(c->first);
	}
}

// fill clears whole pages by giving them back, so that a test may take gigabytes which it never touches.
static void fill(struct command *c) {
	uint64_t page = getpagesize(), head = -(uintptr_t)c->to % page, pages = c->size > head ? (c->size - head) / page * page : 0;
	if (c->value != 0 || pages == 0 || madvise(c->to + head, pages, MADV_DONTNEED)) head = pages = 0;
	memset(c->to, c->value, head);
	memset(c->to + head + pages, c->value, c->size - head - pages);
}

// execute is called with the lock held.
static void execute(struct command *c) {
	static pthread_mutex_t executor = PTHREAD_MUTEX_INITIALIZER;
	if (c->kind == SIGNAL) {
		signal_event(c->held[0], c->value);
		return;
	}
	if (c->kind == WAIT) {
		struct timespec limit = clock_in(5 * 60 * 1000);
		while (*(uint64_t *)c->held[0]->state < c->value) REQUIRE(!pthread_cond_timedwait(&change, &lock, &limit), "an event is never signalled");
		return;
	}
	pthread_mutex_unlock(&lock);
	if (c->kind == COPY) memcpy(c->to, c->from, c->size);
	if (c->kind == FILL) fill(c);
	if (c->kind == DISPATCH) {
		pthread_mutex_lock(&executor);
		kiln_run(&c->dispatch);
		pthread_mutex_unlock(&executor);
	}
	pthread_mutex_lock(&lock);
}

static void *run_queue(void *queue) {
	LOCKED;
	struct queue *q = ((id)queue)->state;
	while (q->first) {
		id buffer = q->first;
		struct commands *c = buffer->state;
		c->start_time = now();
		// A command buffer that fails does nothing, but it may set its events all the same.
		for (struct command *each = c->first; each; each = each->next)
			if (!c->failure || (c->failure == PAGE_FAULT && each->kind == SIGNAL)) execute(each);
		c->end_time = now();
		free_commands(c);
		c->status = c->failure ? FAILED : COMPLETED;
		q->first = c->next, q->room++;
		pthread_cond_broadcast(&change);
		drop(buffer);
	}
	q->running = 0;
	drop(queue);
	return 0;
}

// Encoders.

struct encoder {
	id commands; // nil once it has ended
	id pipeline, buffers[SLOTS];
	NSUInteger offsets[SLOTS];
	char bound[SLOTS];
};

static struct encoder *encoding(id self, SEL selector) {
	struct encoder *e = self->state;
	REQUIRE(e->commands, "%s is sent to an encoder that has ended", selector);
	return e;
}

static void endEncoding(id self, SEL selector) {
	LOCKED;
	struct encoder *e = encoding(self, selector);
	((struct commands *)e->commands->state)->encoding = 0;
	for (int i = 0; i < SLOTS; i++) drop(e->buffers[i]);
	drop(e->pipeline);
	drop(e->commands);
	e->commands = 0;
}

static void encoder_dealloc(id self) { REQUIRE(!((struct encoder *)self->state)->commands, "an unended encoder is released"); }

static void setComputePipelineState(id self, SEL selector, id state) {
	LOCKED;
	struct encoder *e = encoding(self, selector);
	state_of(hold(state), &MTLComputePipelineState);
	drop(e->pipeline);
	e->pipeline = state;
}

// bind takes over a reference to the buffer.
static void bind(struct encoder *e, id buffer, NSUInteger offset, NSUInteger index) {
	REQUIRE(index < SLOTS, "there is no slot %lu", index);
	REQUIRE(buffer ? offset < ((struct buffer *)state_of(buffer, &MTLBuffer))->length : offset == 0, "offset %lu is outside its buffer", offset);
	drop(e->buffers[index]);
	e->buffers[index] = buffer, e->offsets[index] = offset, e->bound[index] = 1;
}

static void setBuffer(id self, SEL selector, id buffer, NSUInteger offset, NSUInteger index) {
	LOCKED;
	bind(encoding(self, selector), hold(buffer), offset, index);
}

static void setBytes(id self, SEL selector, const void *bytes, NSUInteger length, NSUInteger index) {
	LOCKED;
	REQUIRE(length <= 4096, "%s is given %lu bytes, and takes 4096", selector, length);
	bind(encoding(self, selector), new_buffer(bytes, length), 0, index);
}

static void dispatchThreadgroups(id self, SEL selector, MTLSize threadgroupsPerGrid, MTLSize threadsPerThreadgroup) {
	LOCKED;
	struct encoder *e = encoding(self, selector);
	REQUIRE(e->pipeline, "a dispatch has no pipeline");
	struct pipeline *p = e->pipeline->state;
	struct command *c = add(e->commands, DISPATCH);
	c->dispatch = p->dispatch, c->held[SLOTS] = hold(e->pipeline);
	NSUInteger groups[] = {threadgroupsPerGrid.width, threadgroupsPerGrid.height, threadgroupsPerGrid.depth};
	NSUInteger threads[] = {threadsPerThreadgroup.width, threadsPerThreadgroup.height, threadsPerThreadgroup.depth};
	for (int axis = 0; axis < 3; axis++) {
		REQUIRE(threads[axis] - 1 < 1024 && groups[axis] - 1 < UINT32_MAX / threads[axis],
			"wrong signature or sizes for a dispatch: %lu groups of %lu threads along an axis", groups[axis], threads[axis]);
		c->dispatch.grid[axis] = groups[axis] * threads[axis], c->dispatch.group[axis] = threads[axis];
	}
	REQUIRE(threads[0] * threads[1] * threads[2] <= (NSUInteger)p->max_threads, "a group has more threads than its pipeline allows");
	for (int i = 0; i < p->slot_count; i++) {
		int slot = p->slots[i].slot;
		REQUIRE(e->bound[slot], "slot %d is not bound", slot);
		if (!e->buffers[slot]) continue;
		struct buffer *b = e->buffers[slot]->state;
		REQUIRE(e->offsets[slot] % p->slots[i].align == 0 && e->offsets[slot] + p->slots[i].size <= b->length,
			"slot %d needs %d bytes at a multiple of %d", slot, p->slots[i].size, p->slots[i].align);
		c->held[slot] = hold(e->buffers[slot]), c->dispatch.buffers[slot] = b->bytes + e->offsets[slot];
	}
}

static const struct class MTLComputeCommandEncoder = {"MTLComputeCommandEncoder", (const struct method[]){
	{"setComputePipelineState:", "@", setComputePipelineState},
	{"setBuffer:offset:atIndex:", "?QQ", setBuffer},
	{"setBytes:length:atIndex:", "*QQ", setBytes},
	{"dispatchThreadgroups:threadsPerThreadgroup:", "SS", dispatchThreadgroups},
	{"endEncoding", "", endEncoding},
	{0},
}, encoder_dealloc};

// blitted returns a range of a buffer. On macOS it must be of whole words, and past 4 GiB a blit is reported to fail.
static char *blitted(id buffer, NSUInteger offset, NSUInteger size) {
	struct buffer *b = state_of(buffer, &MTLBuffer);
	REQUIRE(size > 0 && (offset | size) % 4 == 0, "a blit of %lu bytes at %lu is not of whole words", size, offset);
	REQUIRE(offset <= b->length && size <= b->length - offset, "a blit is outside its buffer");
	return b->bytes + offset;
}

static void copyFromBuffer(id self, SEL selector, id sourceBuffer, NSUInteger sourceOffset, id destinationBuffer, NSUInteger destinationOffset, NSUInteger size) {
	LOCKED;
	struct command *c = add(encoding(self, selector)->commands, COPY);
	c->held[0] = hold(sourceBuffer), c->held[1] = hold(destinationBuffer), c->size = size;
	c->from = blitted(sourceBuffer, sourceOffset, size), c->to = blitted(destinationBuffer, destinationOffset, size);
	REQUIRE(c->from + size <= c->to || c->to + size <= c->from, "the ranges of a copy overlap");
}

static void fillBuffer(id self, SEL selector, id buffer, NSRange range, uint8_t value) {
	LOCKED;
	struct command *c = add(encoding(self, selector)->commands, FILL);
	c->held[0] = hold(buffer), c->to = blitted(buffer, range.location, range.length), c->size = range.length, c->value = value;
}

static const struct class MTLBlitCommandEncoder = {"MTLBlitCommandEncoder", (const struct method[]){
	{"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", "@Q@QQ", copyFromBuffer},
	{"fillBuffer:range:value:", "@RQ", fillBuffer},
	{"endEncoding", "", endEncoding},
	{0},
}, encoder_dealloc};

// MTLCommandBuffer.

static struct commands *between_encoders(id self, SEL selector) {
	struct commands *c = self->state;
	REQUIRE(c->status == NOT_ENQUEUED, "%s is sent to a command buffer that is committed", selector);
	REQUIRE(!c->encoding, "%s is sent to a command buffer that has an unended encoder", selector);
	return c;
}

static id new_encoder(id self, SEL selector) {
	LOCKED;
	struct commands *c = between_encoders(self, selector);
	if (fails(selector)) return 0;
	id made = create(*selector == 'b' ? &MTLBlitCommandEncoder : &MTLComputeCommandEncoder, sizeof(struct encoder));
	((struct encoder *)made->state)->commands = hold(self);
	c->encoding = 1;
	return autorelease(made);
}

static void encode_event(id self, SEL selector, id event, uint64_t value) {
	LOCKED;
	between_encoders(self, selector);
	state_of(event, &MTLSharedEvent);
	struct command *c = add(self, strstr(selector, "Signal") ? SIGNAL : WAIT);
	c->held[0] = hold(event), c->value = value;
}

static void commit(id self, SEL selector) {
	LOCKED;
	struct commands *c = between_encoders(self, selector);
	struct queue *q = c->queue->state;
	c->status = COMMITTED, c->failure = fails(selector);
	*(q->first ? &((struct commands *)q->last->state)->next : &q->first) = hold(self);
	q->last = self;
	if (q->running) return;
	q->running = 1;
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 << 20);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	REQUIRE(!pthread_create(&thread, &attributes, run_queue, hold(c->queue)), "no thread starts");
}

static NSUInteger status(id self, SEL _) {
	LOCKED;
	return ((struct commands *)self->state)->status;
}

static id error(id self, SEL _) {
	LOCKED;
	struct commands *c = self->state;
	if (c->status != FAILED) return 0;
	return new_error(c->failure, c->failure == 1 ? "Impacting Interactivity (the tests made commit fail)" : "the tests made commit fail");
}

static double gpu_time(id self, SEL selector) {
	LOCKED;
	struct commands *c = self->state;
	REQUIRE(c->status >= COMPLETED, "%s is read before the command buffer has ended", selector);
	return strstr(selector, "Start") ? c->start_time : c->end_time;
}

static void commands_dealloc(id self) {
	struct commands *c = self->state;
	if (c->status == NOT_ENQUEUED) ((struct queue *)c->queue->state)->room++;
	free_commands(c);
	drop(c->queue);
}

static const struct class MTLCommandBuffer = {"MTLCommandBuffer", (const struct method[]){
	{"computeCommandEncoder", "", new_encoder},
	{"blitCommandEncoder", "", new_encoder},
	{"encodeSignalEvent:value:", "@Q", encode_event},
	{"encodeWaitForEvent:value:", "@Q", encode_event},
	{"commit", "", commit},
	{"status", "", status},
	{"error", "", error},
	{"GPUStartTime", "", gpu_time},
	{"GPUEndTime", "", gpu_time},
	{0},
}, commands_dealloc};

// MTLCommandQueue.

static id commandBuffer(id self, SEL selector) {
	LOCKED;
	struct queue *q = self->state;
	if (fails(selector)) return 0;
	while (q->room == 0) pthread_cond_wait(&change, &lock);
	q->room--;
	id made = create(&MTLCommandBuffer, sizeof(struct commands));
	struct commands *c = made->state;
	c->queue = hold(self), c->end = &c->first;
	return autorelease(made);
}

static const struct class MTLCommandQueue = {"MTLCommandQueue", (const struct method[]){{"commandBuffer", "", commandBuffer}, {0}}};

id newCommandQueueWithMaxCommandBufferCount(id self, SEL selector, NSUInteger count) {
	LOCKED;
	REQUIRE(count > 0, "a queue has room for no command buffer");
	if (fails(selector)) return 0;
	id made = create(&MTLCommandQueue, sizeof(struct queue));
	((struct queue *)made->state)->room = count;
	return made;
}

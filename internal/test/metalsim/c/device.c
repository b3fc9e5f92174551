// MTLDevice, and the resources that it makes. Each method has the parameters of Apple's reference for it.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "metal.h"

static const struct model {
	const char *name, *macos;
	int apple_family, unified, listed;
} models[] = {
	{"Stand-in for Apple silicon", "15.3", 8, 1, 1},
	{"Stand-in for a card in an Intel Mac", "14.7.1", 0, 0, 1},
	{"Stand-in for a virtual machine", "26.0", 5, 1, 0},
};

// The tests set these.
long standin_model;
const char *standin_archive; // the file that every binary archive is written as
// standin_compile returns a handle from dlopen, or else 0 and a message.
void *(*standin_compile)(const char *library, NSUInteger size, long macos, char *message, NSUInteger room);

enum { MAX_BUFFER = 1 << 30 };

int sysctlbyname(const char *name, void *old, size_t *old_size, void *new, size_t new_size) {
	const char *macos = models[standin_model].macos;
	REQUIRE(!strcmp(name, "kern.osproductversion") && !new && *old_size > strlen(macos), "sysctlbyname is asked for %s", name);
	memcpy(old, macos, *old_size = strlen(macos) + 1);
	return 0;
}

// refuses sets an NSError if the tests want the call to fail. Otherwise it leaves a warning, as Metal may.
static int refuses(SEL selector, id *error) {
	int code = fails(selector);
	*error = new_error(code, code ? "the tests made it fail" : "this is only a warning");
	return code;
}

// MTLBuffer.

static void *contents(id self, SEL _) {
	struct buffer *b = self->state;
	REQUIRE(!b->private, "a private buffer has no contents");
	return b->bytes;
}

static void buffer_dealloc(id self) {
	struct buffer *b = self->state;
	if (!b->borrowed) munmap(b->bytes, b->length + 1);
}

const struct class MTLBuffer = {"MTLBuffer", (const struct method[]){{"contents", "", contents}, {0}}, buffer_dealloc};

id new_buffer(const void *bytes, NSUInteger length) {
	REQUIRE(length > 0 && length <= MAX_BUFFER, "a buffer cannot have %lu bytes", length);
	id made = create(&MTLBuffer, sizeof(struct buffer));
	struct buffer *b = made->state;
	b->bytes = kiln_reserve(length), b->length = length;
	if (bytes) memcpy(b->bytes, bytes, length);
	return made;
}

enum { MTLResourceStorageModeShared = 0 << 4, MTLResourceStorageModePrivate = 2 << 4 };

static id newBufferWithLength(id self, SEL selector, NSUInteger length, NSUInteger options) {
	LOCKED;
	REQUIRE(options == MTLResourceStorageModeShared || options == MTLResourceStorageModePrivate, "%s has the options %#lx", selector, options);
	if (fails(selector)) return 0;
	id made = new_buffer(0, length);
	((struct buffer *)made->state)->private = options == MTLResourceStorageModePrivate;
	return made;
}

static id newBufferWithBytes(id self, SEL selector, const void *pointer, NSUInteger length, NSUInteger options) {
	LOCKED;
	REQUIRE(options == MTLResourceStorageModeShared, "%s has the options %#lx", selector, options);
	return fails(selector) ? 0 : new_buffer(pointer, length);
}

static id newBufferWithBytesNoCopy(id self, SEL selector, void *pointer, NSUInteger length, NSUInteger options, void *deallocator) {
	LOCKED;
	REQUIRE(options == MTLResourceStorageModeShared, "%s has the options %#lx", selector, options);
	REQUIRE(((uintptr_t)pointer | length) % getpagesize() == 0 && length > 0 && length <= MAX_BUFFER, "%s needs whole pages", selector);
	if (fails(selector)) return 0;
	id made = create(&MTLBuffer, sizeof(struct buffer));
	*(struct buffer *)made->state = (struct buffer){pointer, length, .borrowed = 1};
	return made;
}

// MTLLibrary holds a handle from dlopen. An MTLFunction has all that its MTLComputePipelineState will.

static void pipeline_dealloc(id self) { drop(((struct pipeline *)self->state)->library); }

static const struct class MTLFunction = {"MTLFunction", 0, pipeline_dealloc};

static const struct class MTLLibrary;

static const char *description_of(id library) { return dlsym(*(void **)state_of(library, &MTLLibrary), "kiln_description"); }

// read_kernel reads the rest of a kernel's line in the description.
static void read_kernel(struct pipeline *p, void *code, char *line) {
	kernel_entry **kernels = dlsym(code, "kiln_kernels");
	p->dispatch.kernel = kernels[strtol(line, &line, 10)];
	p->dispatch.meets = strtol(line, &line, 10);
	p->dispatch.threadgroup = dlsym(code, "__start_threadgroup");
	p->dispatch.threadgroup_end = dlsym(code, "__stop_threadgroup");
	p->max_threads = strtol(line, &line, 10);
	p->slot_count = strtol(line, &line, 10);
	for (int i = 0; i < p->slot_count; i++) {
		p->slots[i].slot = strtol(line, &line, 10);
		p->slots[i].size = strtol(line, &line, 10);
		p->slots[i].align = strtol(line, &line, 10);
	}
}

static id newFunctionWithName(id self, SEL selector, id name) {
	LOCKED;
	char start[4096];
	snprintf(start, sizeof start, "\n%s ", (char *)state_of(name, &NSString));
	char *line = strstr(description_of(self), start);
	if (fails(selector) || !line) return 0;
	id made = create(&MTLFunction, sizeof(struct pipeline));
	struct pipeline *p = made->state;
	p->library = hold(self);
	read_kernel(p, *(void **)self->state, line + strlen(start));
	return made;
}

static void library_dealloc(id self) { dlclose(*(void **)self->state); }

static const struct class MTLLibrary = {"MTLLibrary", (const struct method[]){{"newFunctionWithName:", "@", newFunctionWithName}, {0}}, library_dealloc};

static id newLibraryWithData(id self, SEL selector, id data, id *error) {
	char message[4096];
	struct data *d = state_of(data, &DispatchData);
	void *code = standin_compile(d->bytes, d->size, atol((*(struct model **)self->state)->macos), message, sizeof message);
	LOCKED;
	if (!code) {
		*error = new_error(1, message);
		return 0;
	}
	id made = create(&MTLLibrary, sizeof code);
	*(void **)made->state = code;
	if (!refuses(selector, error)) return made;
	drop(made);
	return 0;
}

static NSUInteger maxTotalThreadsPerThreadgroup(id self, SEL selector) {
	return ((struct pipeline *)self->state)->max_threads / (fails("registers") ? 2 : 1);
}

static NSUInteger threadExecutionWidth(id self, SEL _) { return fails("width") ? 16 : 32; }

const struct class MTLComputePipelineState = {"MTLComputePipelineState", (const struct method[]){
	{"maxTotalThreadsPerThreadgroup", "", maxTotalThreadsPerThreadgroup},
	{"threadExecutionWidth", "", threadExecutionWidth},
	{0},
}, pipeline_dealloc};

static id newComputePipelineStateWithFunction(id self, SEL selector, id function, id *error) {
	LOCKED;
	struct pipeline *p = state_of(function, &MTLFunction);
	if (refuses(selector, error)) return 0;
	if (*description_of(p->library) == '1' && (*(struct model **)self->state)->apple_family < 7) {
		*error = new_error(2, "this GPU has no simdgroup_matrix");
		return 0;
	}
	id made = create(&MTLComputePipelineState, sizeof *p);
	*(struct pipeline *)made->state = *p;
	hold(p->library);
	return made;
}

// MTLBinaryArchive, which counts its functions, and the descriptors that go with it.

static void setComputeFunction(id self, SEL _, id function) {
	LOCKED;
	state_of(function, &MTLFunction);
	drop(*(id *)self->state);
	*(id *)self->state = hold(function);
}

static void descriptor_dealloc(id self) { drop(*(id *)self->state); }

static const struct class MTLBinaryArchiveDescriptor = {"MTLBinaryArchiveDescriptor"};
static const struct class MTLComputePipelineDescriptor = {
	"MTLComputePipelineDescriptor", (const struct method[]){{"setComputeFunction:", "@", setComputeFunction}, {0}}, descriptor_dealloc};

static id new_instance(id class, SEL selector) {
	LOCKED;
	return fails(selector) ? 0 : create(class->state, sizeof(id));
}

static const struct method descriptor_class[] = {{"new", "", new_instance}, {0}};
struct object MTLBinaryArchiveDescriptorClass = {&(const struct class){"MTLBinaryArchiveDescriptor", descriptor_class}, 1, (void *)&MTLBinaryArchiveDescriptor};
struct object MTLComputePipelineDescriptorClass = {&(const struct class){"MTLComputePipelineDescriptor", descriptor_class}, 1, (void *)&MTLComputePipelineDescriptor};

static BOOL addComputePipelineFunctionsWithDescriptor(id self, SEL selector, id descriptor, id *error) {
	LOCKED;
	REQUIRE(*(id *)state_of(descriptor, &MTLComputePipelineDescriptor), "a pipeline's descriptor has no function");
	++*(long *)self->state;
	return ANSWER(!refuses(selector, error));
}

static BOOL serializeToURL(id self, SEL selector, id url, id *error) {
	LOCKED;
	REQUIRE(*(long *)self->state > 0, "an empty archive is written");
	if (refuses(selector, error)) return ANSWER(0);
	FILE *from = fopen(standin_archive, "r"), *to = fopen(state_of(url, &NSURL), "w");
	REQUIRE(from && to, "the archive cannot be written");
	for (int c; (c = getc(from)) != EOF;) putc(c, to);
	return ANSWER(!(fclose(from) | fclose(to)));
}

static const struct class MTLBinaryArchive = {"MTLBinaryArchive", (const struct method[]){
	{"addComputePipelineFunctionsWithDescriptor:error:", "@E", addComputePipelineFunctionsWithDescriptor},
	{"serializeToURL:error:", "@E", serializeToURL},
	{0},
}};

static id newBinaryArchiveWithDescriptor(id self, SEL selector, id descriptor, id *error) {
	LOCKED;
	state_of(descriptor, &MTLBinaryArchiveDescriptor);
	return refuses(selector, error) ? 0 : create(&MTLBinaryArchive, sizeof(long));
}

// MTLDevice holds its model.

static id name(id self, SEL _) {
	LOCKED;
	return autorelease(new_string((*(struct model **)self->state)->name));
}

static BOOL supportsFamily(id self, SEL _, long family) {
	enum { MTLGPUFamilyApple1 = 1001, MTLGPUFamilyMac2 = 2002 };
	long apple = family - MTLGPUFamilyApple1 + 1;
	return ANSWER((apple >= 1 && apple <= (*(struct model **)self->state)->apple_family) || family == MTLGPUFamilyMac2);
}

static BOOL hasUnifiedMemory(id self, SEL _) { return ANSWER((*(struct model **)self->state)->unified); }
static uint64_t recommendedMaxWorkingSetSize(id self, SEL _) { return 3ul * MAX_BUFFER; }
static NSUInteger maxBufferLength(id self, SEL _) { return MAX_BUFFER; }
static NSUInteger maxThreadgroupMemoryLength(id self, SEL _) { return 32 << 10; }

static const struct class MTLDevice = {"MTLDevice", (const struct method[]){
	{"name", "", name},
	{"supportsFamily:", "Q", supportsFamily},
	{"hasUnifiedMemory", "", hasUnifiedMemory},
	{"recommendedMaxWorkingSetSize", "", recommendedMaxWorkingSetSize},
	{"maxBufferLength", "", maxBufferLength},
	{"maxThreadgroupMemoryLength", "", maxThreadgroupMemoryLength},
	{"newCommandQueueWithMaxCommandBufferCount:", "Q", newCommandQueueWithMaxCommandBufferCount},
	{"newSharedEvent", "", newSharedEvent},
	{"newBufferWithLength:options:", "QQ", newBufferWithLength},
	{"newBufferWithBytes:length:options:", "*QQ", newBufferWithBytes},
	{"newBufferWithBytesNoCopy:length:options:deallocator:", "*QQb", newBufferWithBytesNoCopy},
	{"newLibraryWithData:error:", "@E", newLibraryWithData},
	{"newComputePipelineStateWithFunction:error:", "@E", newComputePipelineStateWithFunction},
	{"newBinaryArchiveWithDescriptor:error:", "@E", newBinaryArchiveWithDescriptor},
	{0},
}, .lasting = 1};

static id new_device(void) {
	id made = create(&MTLDevice, sizeof(struct model *));
	*(const struct model **)made->state = &models[standin_model];
	return made;
}

id MTLCreateSystemDefaultDevice(void) {
	LOCKED;
	return new_device();
}

id MTLCopyAllDevices(void) {
	LOCKED;
	return new_array(models[standin_model].listed ? new_device() : 0);
}

// The Objective-C runtime, and the little of Foundation and libdispatch that goes with Metal.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "objc.h"
#include "runtime.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t change = PTHREAD_COND_INITIALIZER;

void unlock(int *unused) { pthread_mutex_unlock(&lock); }

void violation(const char *format, ...) {
	va_list args;
	va_start(args, format);
	fputs("Metal stand-in: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	_exit(70);
}

int (*standin_fails)(const char *call);

int fails(const char *call) {
	int (*ask)(const char *) = __atomic_load_n(&standin_fails, __ATOMIC_SEQ_CST);
	return ask ? ask(call) : 0;
}

// Objects.

enum { MAX_OBJECTS = 1 << 27 };
static struct object *objects;
static long created;
static long alive; // but for those of lasting classes
static long held;  // references to those, beyond the one that may last

id create(const struct class *class, unsigned long state_size) {
	if (!objects) objects = (id)kiln_reserve(MAX_OBJECTS * sizeof *objects);
	REQUIRE(created < MAX_OBJECTS, "too many objects");
	objects[created] = (struct object){class, 1, calloc(1, state_size + 1)};
	alive += !class->lasting;
	return &objects[created++];
}

static void check_alive(id object) { REQUIRE(object->references > 0, "an object of %s is used after its release", object->class->name); }

id hold(id object) {
	if (!object) return 0;
	check_alive(object);
	object->references++, held += object->class->lasting;
	return object;
}

void drop(id object) {
	if (!object) return;
	check_alive(object);
	if (--object->references > 0) {
		held -= object->class->lasting;
		return;
	}
	if (object->class->dealloc) object->class->dealloc(object);
	free(object->state);
	alive -= !object->class->lasting;
}

static void check_object(id object, const char *use) {
	uintptr_t offset = (uintptr_t)object - (uintptr_t)objects;
	REQUIRE(offset < created * sizeof *objects && offset % sizeof *objects == 0, "wrong signature for %s: %p is no object", use, (void *)object);
	check_alive(object);
}

void *state_of(id object, const struct class *class) {
	check_alive(object);
	REQUIRE(object->class == class, "wrong signature: an argument is of %s, and not of %s", object->class->name, class->name);
	return object->state;
}

// standin_leaks names an object that is alive or held, if there is one.
const char *standin_leaks(void) {
	LOCKED;
	for (long i = 0; i < created && alive + held > 0; i++)
		if (objects[i].references > objects[i].class->lasting) return objects[i].class->name;
	return 0;
}

// Autorelease pools. Each thread has a stack of objects, in which nil starts a pool.

enum { MAX_POOLED = 256 };
static __thread id pooled[MAX_POOLED];
static __thread int pooled_count;
static long pools; // on all threads

id autorelease(id object) {
	REQUIRE(pooled_count < MAX_POOLED, "a pool is never popped");
	return pooled[pooled_count++] = object;
}

void *objc_autoreleasePoolPush(void) {
	LOCKED;
	pools++;
	autorelease(0);
	return &pooled[pooled_count - 1];
}

void objc_autoreleasePoolPop(id *pool) {
	{
		LOCKED;
		REQUIRE(pool >= pooled && pool < pooled + pooled_count && !*pool, "a pool is popped on another thread than its own, or twice");
		while (--pooled_count > pool - pooled) {
			REQUIRE(pooled[pooled_count], "a pool is popped before the one inside it");
			drop(pooled[pooled_count]);
		}
		// Whoever uses a device retains it. So when none is retained, nothing that came from one may be left.
		if (--pools > 0 || held > 0 || alive == 0) return;
		for (long i = 0;; i++)
			REQUIRE(objects[i].references == 0 || objects[i].class->lasting, "an object of %s is leaked", objects[i].class->name);
	}
}

// Messages.

SEL sel_registerName(const char *name) { return strdup(name); }

static id retain(id self, SEL _) {
	LOCKED;
	return hold(self);
}

static void release(id self, SEL _) {
	LOCKED;
	drop(self);
}

static const struct method every_object[] = {{"retain", "", retain}, {"release", "", release}, {0}};

static const struct method *find(const struct method *methods, SEL selector) {
	for (; methods && methods->selector; methods++)
		if (!strcmp(methods->selector, selector)) return methods;
	return 0;
}

#ifdef __x86_64__
enum { REGISTERS = 6, WORDS_OF_SIZE = 0 }; // an MTLSize is on the stack
#else
enum { REGISTERS = 8, WORDS_OF_SIZE = 1 }; // it is behind a pointer
#endif

// check_arguments compares the registers with a method's parameters. A caller in Go zeros those that it does not use.
static void check_arguments(const struct method *m, uintptr_t *registers) {
	const uintptr_t lowest_address = 1 << 16;
	int n = 2;
	for (const char *p = m->parameters; *p && n < REGISTERS; p++) {
		uintptr_t word = registers[n];
		int pointer = *p == '*' || *p == 'E' || (*p == 'S' && WORDS_OF_SIZE);
		if (*p == '@' || (*p == '?' && word)) check_object((id)word, m->selector);
		REQUIRE(!pointer || word >= lowest_address, "wrong signature for %s: %#lx is no pointer", m->selector, word);
		REQUIRE(*p != 'b' || !word, "%s is given a block", m->selector);
		n += *p == 'R' ? 2 : *p == 'S' ? WORDS_OF_SIZE : 1;
	}
	for (; n < REGISTERS; n++) REQUIRE(!registers[n], "wrong signature for %s: it has too many arguments", m->selector);
}

static uintptr_t nothing(void) { return 0; }

static struct object NSStringClass, NSURLClass;
static const id classes[] = {&NSStringClass, &NSURLClass, &MTLBinaryArchiveDescriptorClass, &MTLComputePipelineDescriptorClass, 0};

id objc_getClass(const char *name) {
	for (const id *c = classes; *c; c++)
		if (!strcmp((*c)->class->name, name)) return *c;
	violation("unknown class %s", name);
}

__attribute__((used, visibility("hidden"))) void *standin_lookup(uintptr_t *registers) {
	LOCKED;
	id self = (id)registers[0];
	SEL selector = (SEL)registers[1];
	if (!self) return nothing;
	REQUIRE(pooled_count > 0, "%s is sent on a thread that has no autorelease pool", selector);
	const id *c = classes;
	while (*c && *c != self) c++;
	if (!*c) check_object(self, selector);
	const struct method *m = find(self->class->methods, selector);
	if (!m && !*c) m = find(every_object, selector);
	REQUIRE(m, "unknown selector %s for %s", selector, self->class->name);
	check_arguments(m, registers);
	return m->function;
}

// As Apple's does, objc_msgSend jumps to the method with the registers and the stack as they came.
// So the C compiler, and not this file, decides where each method finds its arguments.
__asm__(".text\n.globl objc_msgSend\n.type objc_msgSend, %function\nobjc_msgSend:\n"
#ifdef __x86_64__
	"push %rax; push %r9; push %r8; push %rcx; push %rdx; push %rsi; push %rdi\n"
	"mov %rsp, %rdi; call standin_lookup; mov %rax, %r11\n"
	"pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %r8; pop %r9; pop %rax\n"
	"jmp *%r11\n"
#else
	"stp x29, x30, [sp, -80]!\n"
	"stp x0, x1, [sp, 16]\n stp x2, x3, [sp, 32]\n stp x4, x5, [sp, 48]\n stp x6, x7, [sp, 64]\n"
	"add x0, sp, 16\n bl standin_lookup\n mov x16, x0\n"
	"ldp x0, x1, [sp, 16]\n ldp x2, x3, [sp, 32]\n ldp x4, x5, [sp, 48]\n ldp x6, x7, [sp, 64]\n"
	"ldp x29, x30, [sp], 80\n br x16\n"
#endif
);

// NSString and NSURL hold their text.

static id new_text(const struct class *class, const char *text) {
	id made = create(class, strlen(text));
	strcpy(made->state, text);
	return made;
}

id new_string(const char *text) { return new_text(&NSString, text); }

static const char *UTF8String(id self, SEL _) { return self->state; }

static id stringWithUTF8String(id class, SEL selector, const char *text) {
	LOCKED;
	return fails(selector) ? 0 : autorelease(new_string(text));
}

static id fileURLWithPath(id class, SEL selector, id path) {
	LOCKED;
	return fails(selector) ? 0 : autorelease(new_text(&NSURL, state_of(path, &NSString)));
}

const struct class NSString = {"NSString", (const struct method[]){{"UTF8String", "", UTF8String}, {0}}}, NSURL = {"NSURL"};
static struct object NSStringClass = {&(const struct class){"NSString", (const struct method[]){{"stringWithUTF8String:", "*", stringWithUTF8String}, {0}}}};
static struct object NSURLClass = {&(const struct class){"NSURL", (const struct method[]){{"fileURLWithPath:", "@", fileURLWithPath}, {0}}}};

// NSArray holds one object or none.

static NSUInteger count(id self, SEL _) { return *(id *)self->state != 0; }

static id objectAtIndex(id self, SEL _, NSUInteger index) {
	REQUIRE(index < count(self, 0), "index %lu is beyond the bounds of an NSArray", index);
	return *(id *)self->state;
}

static void array_dealloc(id self) { drop(*(id *)self->state); }

static const struct class NSArray = {"NSArray", (const struct method[]){{"count", "", count}, {"objectAtIndex:", "Q", objectAtIndex}, {0}}, array_dealloc};

id new_array(id only) {
	id array = create(&NSArray, sizeof(id));
	*(id *)array->state = only;
	return array;
}

// NSError.

struct error {
	long code;
	char description[];
};

static long code(id self, SEL _) { return ((struct error *)self->state)->code; }

static id localizedDescription(id self, SEL _) {
	LOCKED;
	return autorelease(new_string(((struct error *)self->state)->description));
}

static const struct class NSError = {"NSError", (const struct method[]){{"code", "", code}, {"localizedDescription", "", localizedDescription}, {0}}};

id new_error(long code, const char *description) {
	id made = create(&NSError, sizeof(struct error) + strlen(description));
	struct error *e = made->state;
	e->code = code;
	strcpy(e->description, description);
	return autorelease(made);
}

// libdispatch.

const struct class DispatchData = {"OS_dispatch_data"};

id dispatch_data_create(const void *buffer, size_t size, id queue, void *destructor) {
	LOCKED;
	REQUIRE(!queue && !destructor, "dispatch_data_create is given a block");
	if (fails("dispatch_data_create")) return 0;
	id made = create(&DispatchData, sizeof(struct data) + size);
	struct data *d = made->state;
	d->size = size;
	memcpy(d->bytes, buffer, size);
	return made;
}

void dispatch_release(id object) {
	LOCKED;
	check_object(object, "dispatch_release");
	drop(object);
}

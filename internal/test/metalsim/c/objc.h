// What the stand-in's Objective-C runtime offers to its classes.
#include <pthread.h>
#include <stdint.h>

typedef uint64_t NSUInteger;
typedef const char *SEL;
typedef struct { NSUInteger location, length; } NSRange;
typedef struct { NSUInteger width, height, depth; } MTLSize;

// A BOOL is one byte, and the rest of its register may hold anything. Here that is never zero.
typedef uint64_t BOOL;
#define ANSWER(yes) (0x5a5a5a5a5a5a5a00u | !!(yes))

typedef struct object *id;

// A method has a letter for each parameter after self and the selector:
//   @ an object    ? an object or nil    Q an integer    * a pointer    E an NSError**
//   S an MTLSize   R an NSRange          b a block, which must be nil
struct method {
	const char *selector, *parameters;
	void *function;
};

struct class {
	const char *name;
	const struct method *methods; // up to one with no selector
	void (*dealloc)(id);
	int lasting; // a process may hold one reference for ever
};

// An object's memory is never reused, so a message to one that is gone is always noticed.
struct object {
	const struct class *class;
	long references;
	void *state; // zeros at first
};

// One lock guards everything. Each method takes it with LOCKED, and may wait for a change.
extern pthread_mutex_t lock;
extern pthread_cond_t change;
void unlock(int *);
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

// violation ends the process, as an Objective-C exception would.
void violation(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

// fails returns the code with which the tests want a call to fail, or 0.
int fails(const char *call);

id create(const struct class *class, unsigned long state_size);
id hold(id object);
void drop(id object);
id autorelease(id object);
void *state_of(id object, const struct class *class);

extern const struct class NSString, NSURL, DispatchData;
struct data {
	NSUInteger size;
	char bytes[];
};
id new_string(const char *text);
id new_array(id only);
id new_error(long code, const char *description);

// The classes that have names, in device.c.
extern struct object MTLBinaryArchiveDescriptorClass, MTLComputePipelineDescriptorClass;

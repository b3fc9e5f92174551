typedef unsigned int uint;
typedef unsigned short ushort;
typedef uint uint3 __attribute__((ext_vector_type(3)));
#define CALLED __attribute__((noinline)) static
#define SHARED __attribute__((address_space(3)))

uint3 position(void) __asm__("julia.air.thread_position_in_grid.v3i32");
ushort column(void) __asm__("julia.air.thread_position_in_grid.i16");
uint3 grid(void) __asm__("julia.air.threads_per_grid.v3i32");
uint3 group(void) __asm__("julia.air.threadgroup_position_in_grid.v3i32");
ushort lane(void) __asm__("julia.air.thread_index_in_simdgroup.i16");
uint index(void) __asm__("julia.air.thread_index_in_threadgroup.i32");
void barrier(int flags, int scope) __asm__("air.wg.barrier");
uint sum(uint) __asm__("air.simd_sum.u.i32");
uint add(SHARED uint *, uint, int, int, _Bool) __asm__("air.atomic.local.add.u.i32");

static SHARED uint count;

struct scale { uint by[7]; };

CALLED uint linear(void) { return (position().z * grid().y + position().y) * grid().x + column(); }
CALLED uint where(void) { return group().x + 10 * group().y + 100 * group().z; }
CALLED uint meet(void) {
	add(&count, index(), 0, 1, 1);
	barrier(2, 1);
	return count;
}
CALLED void fill(uint *out, uint scale) {
	out += 5 * linear();
	out[0] = where(), out[1] = lane(), out[2] = index() * scale, out[3] = meet(), out[4] = sum(1);
}

void kernel(uint *out, struct scale s, uint which) { fill(out, s.by[which]); }

// Local memory, barriers and atomics.

// run: reduce 256/64 f32[1000]=0..1 f32[4] local:f32[64] u32=1000
kernel void reduce(global const float *in, global float *sums, local float *partial, uint n) {
	size_t own = get_local_id(0);
	float sum = 0;
	for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
	partial[own] = sum;
	for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (own < stride) partial[own] += partial[own + stride];
	}
	if (own == 0) sums[get_group_id(0)] = partial[0];
}

#define TILE 8

// run: multiply 16x24/8x8 f32[768]=-1..1 f32[512]=-1..1 f32[384] i32=32 within=1e-6
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void multiply(global const float *restrict a, global const float *restrict b, global float *restrict c, int inner) {
	local float left[TILE][TILE], right[TILE][TILE + 1];
	int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);
	float sum = 0;
	for (int start = 0; start < inner; start += TILE) {
		left[y][x] = a[row * inner + start + x];
		right[y][x] = b[(start + y) * width + column];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int k = 0; k < TILE; k++) sum = mad(left[y][k], right[k][x], sum);
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	c[row * width + column] = sum;
}

// run: histogram 256/64 u8[1024]=any u32[16] i32[4]
kernel void histogram(global const uchar4 *pixels, global uint *bins, volatile global int *summary) {
	local uint own[16];
	if (get_local_id(0) < 16) own[get_local_id(0)] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	uchar4 pixel = pixels[get_global_id(0)];
	atomic_inc(&own[pixel.x >> 4]);
	atomic_min(&summary[0], pixel.y - 128);
	atomic_max((volatile global uint *)&summary[1], (uint)pixel.z << 24);
	atomic_xor(&summary[2], as_int(pixel));
	int old;
	do old = summary[3];
	while (atomic_cmpxchg(&summary[3], old, old + pixel.w) != old);
	barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
	if (get_local_id(0) < 16) atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}

// run: prefix_sum 128/32 i32[128]=-50..50 local:i32[32] local:i32[32]
kernel void prefix_sum(global int *data, local int *from, local int *to) {
	uint own = get_local_id(0);
	from[own] = data[get_global_id(0)];
	for (uint gap = 1; gap < get_local_size(0); gap *= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		to[own] = from[own] + (own >= gap ? from[own - gap] : 0);
		local int *swap = from;
		from = to, to = swap;
	}
	data[get_global_id(0)] = from[own];
}

constant float taps[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

// run: smooth 64/16 f32[128] f32[68]=0..1 f32[1]=1..2
kernel void smooth(global float *out, global const float *in, constant float *gain) {
	local float window[20], result[16];
	event_t copied = async_work_group_copy(window, in + 16 * get_group_id(0), 20, 0);
	wait_group_events(1, &copied);
	float sum = 0;
	for (int k = 0; k < 5; k++) sum += taps[k] * window[get_local_id(0) + k];
	result[get_local_id(0)] = sum * *gain;
	barrier(CLK_LOCAL_MEM_FENCE);
	copied = async_work_group_strided_copy(out + 32 * get_group_id(0), result, 16, 2, 0);
	wait_group_events(1, &copied);
}

// run: tickets 8x4x2/4x2x1 i32[3] u32[64]
kernel void tickets(global atomic_int *counters, global uint *places) {
	int own = get_global_linear_id(), seen = atomic_load(&counters[2]);
	atomic_fetch_add_explicit(&counters[0], own, memory_order_relaxed, memory_scope_device);
	atomic_fetch_max(&counters[1], own * 37 % 50);
	while (!atomic_compare_exchange_strong(&counters[2], &seen, seen + 3)) {}
	places[own] = get_local_linear_id() + 10 * get_num_groups(1) + 100 * get_group_id(2) + 1000 * get_global_size(own % 3) + get_global_offset(0);
}

#ifndef __opencl_c_work_group_collective_functions // as on PoCL
#define COMBINE(x, count, first, step) ({ \
	barrier(CLK_LOCAL_MEM_FENCE); \
	offered[get_local_id(0)] = x; \
	barrier(CLK_LOCAL_MEM_FENCE); \
	long all = first; \
	for (size_t j = 0; j < count; j++) all = step; \
	all; \
})
#define work_group_reduce_min(x) COMBINE(x, get_local_size(0), LONG_MAX, min(all, offered[j]))
#define work_group_scan_exclusive_add(x) COMBINE(x, get_local_id(0), 0, all + offered[j])
#define work_group_scan_inclusive_max(x) COMBINE(x, get_local_id(0) + 1, 0, max(all, offered[j]))
#define work_group_broadcast(x, from) COMBINE(x, 1, 0, offered[from])
#define work_group_any(x) COMBINE(x, get_local_size(0), 0, all || offered[j])
#define sub_group_reduce_add(x) COMBINE(x, get_local_size(0), 0, j / 32 == get_local_id(0) / 32 ? all + offered[j] : all)
#define sub_group_broadcast(x, from) COMBINE(x, 1, 0, offered[get_local_id(0) / 32 * 32 + from])
#endif

// run: collectives 160/80 i64[960] i32[160]=any local:i64[80]
kernel void collectives(global long *out, global const int *in, local long *offered) {
	int x = in[get_global_id(0)];
	out += 6 * get_global_id(0);
	out[0] = work_group_reduce_min(x);
	out[1] = work_group_scan_exclusive_add((long)x * 1000);
	out[2] = work_group_scan_inclusive_max((uint)x);
	out[3] = work_group_broadcast(x, 41);
	out[4] = !!work_group_any(x == in[100]);
	out[5] = sub_group_reduce_add(x >> 8) + sub_group_broadcast(x >> 8, 3);
}

typedef struct { uchar kind; short steps[3]; float2 place; long stamp; } Walker;

static void advance(Walker *w, int turn) {
	const int2 moves[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
	w->place += convert_float2(moves[(w->kind + turn) % 4] * w->steps[turn % 3]);
	w->stamp ^= (long)turn << 40;
}

kernel void walk_once(global Walker *walkers, int turn) {
	Walker w = walkers[get_global_id(0)];
	advance(&w, turn);
	walkers[get_global_id(0)].place = w.place, walkers[get_global_id(0)].stamp = w.stamp;
}

// run: walk 16/8 u8[384]=0..64 i8=5
kernel void walk(global Walker *walkers, char turns) {
	for (int turn = 0; turn < turns; turn++) walk_once(walkers, turn);
}

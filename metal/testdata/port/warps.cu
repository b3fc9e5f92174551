// Shared memory, warps and atomics.
#ifdef __CUDACC__
#include <cooperative_groups.h>
#endif

const unsigned everyone = 0xffffffff;

template <class T, class Combine> __device__ T reduce_warp(T x, Combine combine) {
	for (int gap = warpSize / 2; gap > 0; gap /= 2) x = combine(x, __shfl_xor_sync(everyone, x, gap));
	return x;
}

// run: softmax 128/64 f32[400]=-5..5 i32=100 within=1e-6
extern "C" __global__ void softmax(float *rows, int columns) {
	float *row = rows + (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * columns, largest = -INFINITY, sum = 0;
	int lane = threadIdx.x % warpSize;
	for (int j = lane; j < columns; j += warpSize) largest = fmaxf(largest, row[j]);
	largest = reduce_warp(largest, [](float x, float y) { return fmaxf(x, y); });
	for (int j = lane; j < columns; j += warpSize) sum += row[j] = __expf(row[j] - largest);
	sum = reduce_warp(sum, [](float x, float y) { return x + y; });
	for (int j = lane; j < columns; j += warpSize) row[j] = __fdividef(row[j], sum);
}

// run: transpose 32x16/16x8 f32[1024] f32[1024]=any
extern "C" __global__ void __launch_bounds__(128) transpose(float *__restrict__ out, const float *__restrict__ in) {
	__shared__ float tile[16][17];
	int width = gridDim.x * 16;
	for (int y = threadIdx.y; y < 16; y += blockDim.y) tile[y][threadIdx.x] = __ldg(&in[(blockIdx.y * 16 + y) * width + blockIdx.x * 16 + threadIdx.x]);
	__syncthreads();
	for (int y = threadIdx.y; y < 16; y += blockDim.y) out[(blockIdx.x * 16 + y) * width + blockIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][y];
}

__constant__ float stencil_weights[3];

// run: stencil 128/32 f32[128] f32[130]=0..1 @stencil_weights:f32[3]=0..1 @staged:local:f32[32] within=1e-6
extern "C" __global__ void stencil(float *out, const float *in) {
	extern __shared__ float staged[];
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	staged[threadIdx.x] = in[i + 1];
	__syncthreads();
	float left = threadIdx.x > 0 ? staged[threadIdx.x - 1] : in[i];
	float right = threadIdx.x + 1 < blockDim.x ? staged[threadIdx.x + 1] : in[i + 2];
	out[i] = stencil_weights[0] * left + stencil_weights[1] * staged[threadIdx.x] + stencil_weights[2] * right;
}

// run: compact 128/64 i32[128] i32[512] i32[128]=-3..6
extern "C" __global__ void compact(int *kept, int *facts, const int *in) {
	int i = blockIdx.x * blockDim.x + threadIdx.x, lane = i % 32, x = in[i];
	unsigned wanted = __ballot_sync(__activemask(), x > 0);
	if (x > 0) kept[i - lane + __popc(wanted & ((1u << lane) - 1))] = x;
	__syncwarp();
	facts[4 * i] = __any_sync(everyone, x == 5) + 2 * __all_sync(everyone, x > -3) + 4 * __ffs(wanted);
	facts[4 * i + 1] = __syncthreads_count(x < 0);
	facts[4 * i + 2] = __syncthreads_and(x < 6) + 2 * __syncthreads_or(i == 70);
	facts[4 * i + 3] = __match_any_sync(everyone, x);
}

// run: segments 64/64 i64[64]=any i32[128]=-99..99
extern "C" __global__ void segments(long long *sums, int *moved) {
	int i = threadIdx.x;
	unsigned long long sum = sums[i];
	for (int gap = 1; gap < 8; gap *= 2) {
		unsigned long long before = __shfl_up_sync(everyone, sum, gap, 8);
		if (i % 8 >= gap) sum += before;
	}
	sums[i] = sum;
	moved[i] = __shfl_down_sync(everyone, moved[i], 3, 16);
	moved[64 + i] = __shfl_sync(everyone, moved[64 + i], i * 5, 4);
}

__device__ unsigned finished_blocks;

__device__ void raise_to(float *largest, float x) {
	int *bits = (int *)largest, seen = *bits, expected;
	do {
		expected = seen;
		seen = atomicCAS(bits, expected, __float_as_int(fmaxf(x, __int_as_float(expected))));
	} while (seen != expected);
}

// run: tally 256/64 u32[9] f32[2] i32[256]=0..1000 @finished_blocks:u32[1]
extern "C" __global__ void tally(unsigned *bins, float *summary, const int *in) {
	__shared__ unsigned own[8];
	int x = in[blockIdx.x * blockDim.x + threadIdx.x];
	if (threadIdx.x < 8) own[threadIdx.x] = 0;
	__syncthreads();
	atomicAdd(x % 3 ? &own[x % 8] : &bins[x % 8], 1u);
	atomicAdd(&summary[0], x * 0.5f);
	raise_to(&summary[1], x);
	__syncthreads();
	if (threadIdx.x < 8) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
	__threadfence();
	if (threadIdx.x == 0) atomicMax(&bins[8], atomicInc(&finished_blocks, 2u));
}

// run: quantized_dot 64/64 i32[9] i32[128]=any
extern "C" __global__ void quantized_dot(int *out, const int *packed) {
	__shared__ int sums[4];
	auto block = cooperative_groups::this_thread_block();
	auto tile = cooperative_groups::tiled_partition<16>(block);
	int x = packed[block.thread_rank()], y = packed[64 + block.thread_rank()];
	int sum = __dp4a((int)__vsubss4(x, y), y, 0) + __vsadu4(__vavgu2(x, y), __vcmpgtu4(x, y));
	for (int gap = 8; gap > 0; gap /= 2) sum += tile.shfl_down(sum, gap);
	unsigned negative = tile.ballot(x < 0);
	if (tile.thread_rank() == 0) out[tile.meta_group_rank()] = sums[tile.meta_group_rank()] = sum, out[4 + tile.meta_group_rank()] = negative;
	block.sync();
	if (block.thread_rank() == 0) out[8] = sums[0] + sums[1] + sums[2] + sums[3];
}

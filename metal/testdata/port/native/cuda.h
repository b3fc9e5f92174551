// CUDA's device functions in plain C++, from their descriptions in NVIDIA's programming guide, for cpu.c to run.
#include <assert.h>
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ thread_local // which makes a local static, and can follow extern

extern "C" { thread_local float staged[4096]; } // the name of the extern __shared__ arrays

struct dim3 { unsigned x, y, z; };
extern "C" dim3 threadIdx, blockIdx, blockDim, gridDim;
extern "C" unsigned thread_index;
extern "C" void yield_thread();
const int warpSize = 32;

struct alignas(8) float2 { float x, y; };
struct float3 { float x, y, z; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(4) uchar4 { unsigned char x, y, z, w; };
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float3 make_float3(float x, float y, float z) { return {x, y, z}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

struct Barrier {
	unsigned arrived, round;
	void wait(unsigned count) {
		unsigned mine = round;
		if (++arrived == count) arrived = 0, round++;
		while (round == mine) yield_thread();
	}
};

inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
inline void __syncthreads() { static Barrier block; block.wait(block_size()); }
inline void __syncwarp(unsigned = ~0u) { static Barrier warps[32]; warps[thread_index / 32].wait(32); }
inline void __threadfence() {}

inline int __syncthreads_count(int yes) {
	static int votes[1024];
	votes[thread_index] = yes != 0;
	__syncthreads();
	int count = 0;
	for (unsigned i = 0; i < block_size(); i++) count += votes[i];
	__syncthreads();
	return count;
}
inline int __syncthreads_and(int yes) { return __syncthreads_count(yes) == block_size(); }
inline int __syncthreads_or(int yes) { return __syncthreads_count(yes) > 0; }

// Whole warps take part in these.
template <class T> T read_lane(T x, int lane) {
	static T offered[1024];
	offered[thread_index] = x;
	__syncwarp();
	x = offered[thread_index / 32 * 32 + lane];
	__syncwarp();
	return x;
}
inline int own_lane() { return thread_index % 32; }
template <class T> T __shfl_sync(unsigned, T x, int n, int width = 32) { return read_lane(x, own_lane() / width * width + n % width); }
template <class T> T __shfl_up_sync(unsigned, T x, int n, int width = 32) { return read_lane(x, own_lane() - (own_lane() % width >= n ? n : 0)); }
template <class T> T __shfl_down_sync(unsigned, T x, int n, int width = 32) { return read_lane(x, own_lane() + (own_lane() % width + n < width ? n : 0)); }
template <class T> T __shfl_xor_sync(unsigned, T x, int n) { return read_lane(x, own_lane() ^ n); }
inline unsigned __match_any_sync(unsigned, int x) {
	unsigned same = 0;
	for (int lane = 0; lane < 32; lane++) same |= unsigned(read_lane(x, lane) == x) << lane;
	return same;
}
inline unsigned __ballot_sync(unsigned mask, int yes) { return __match_any_sync(mask, yes != 0) ^ (yes ? 0 : ~0u); }
inline int __any_sync(unsigned mask, int yes) { return __ballot_sync(mask, yes) != 0; }
inline int __all_sync(unsigned mask, int yes) { return __ballot_sync(mask, yes) == ~0u; }
inline unsigned __activemask() { return ~0u; }

// A thread gives way only at a barrier, so these need nothing special.
template <class T> T atomicExch(T *p, T x) { T old = *p; *p = x; return old; }
template <class T> T atomicAdd(T *p, T x) { return atomicExch(p, *p + x); }
template <class T> T atomicOr(T *p, T x) { return atomicExch(p, *p | x); }
template <class T> T atomicMin(T *p, T x) { return atomicExch(p, *p < x ? *p : x); }
template <class T> T atomicMax(T *p, T x) { return atomicExch(p, *p > x ? *p : x); }
template <class T> T atomicCAS(T *p, T expected, T x) { return atomicExch(p, *p == expected ? x : *p); }
inline unsigned atomicInc(unsigned *p, unsigned limit) { return atomicExch(p, *p >= limit ? 0 : *p + 1); }

template <class T> T min(T x, T y) { return x < y ? x : y; }
template <class T> T max(T x, T y) { return x > y ? x : y; }
template <class T> T __ldg(const T *p) { return *p; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return uint64_t(x) * y >> 32; }
inline uint64_t __umul64hi(uint64_t x, uint64_t y) { return (unsigned __int128)x * y >> 64; }
inline int __mul24(int x, int y) { return int64_t(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
inline unsigned __sad(int x, int y, unsigned z) { return llabs((long long)x - y) + z; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return (uint64_t(high) << 32 | low) << n % 32 >> 32; }
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
	unsigned result = 0;
	for (int i = 0; i < 4; i++) result |= ((uint64_t(y) << 32 | x) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
	return result;
}
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline int __float2int_rn(float x) { return rintf(x); }
inline int __float2int_rd(float x) { return floorf(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float x, float y) { return x / y; }
inline float rsqrtf(float x) { return 1 / sqrt(double(x)); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float normcdff(float x) { return erfc(-x / M_SQRT2) / 2; }
inline double normcdf(double x) { return erfcl(-x / sqrtl(2)) / 2; }
inline float cospif(float x) { return cos(M_PI * x); }
#define __expf expf
#define __logf logf
#define __sinf sinf

inline double erfinv(double y) {
	long double low = -7, high = 7;
	for (int i = 0; i < 80; i++) (erfl((low + high) / 2) < y ? low : high) = (low + high) / 2;
	return low;
}
inline float erfinvf(float y) { return erfinv(y); }

template <class F> float rounded(int direction, F compute) {
	fesetround(direction);
	volatile float result = compute();
	fesetround(FE_TONEAREST);
	return result;
}
inline float __fadd_rd(float x, float y) { return rounded(FE_DOWNWARD, [&] { return x + y; }); }
inline float __fmul_ru(float x, float y) { return rounded(FE_UPWARD, [&] { return x * y; }); }
inline float __fdiv_rz(float x, float y) { return rounded(FE_TOWARDZERO, [&] { return x / y; }); }
inline float __fsqrt_ru(float x) { return rounded(FE_UPWARD, [&] { return sqrtf(x); }); }
inline float __fmaf_rz(float x, float y, float z) { return rounded(FE_TOWARDZERO, [&] { return fmaf(x, y, z); }); }
inline float __int2float_rd(int x) { return rounded(FE_DOWNWARD, [&] { return float(x); }); }

using __half = _Float16;
struct __half2 { __half x, y; };
inline __half __float2half(float x) { return x; }
inline float __half2float(__half x) { return x; }
inline __half2 __floats2half2_rn(float x, float y) { return {__half(x), __half(y)}; }
inline float2 __half22float2(__half2 v) { return {v.x, v.y}; }
inline __half2 __hadd2(__half2 a, __half2 b) { return {a.x + b.x, a.y + b.y}; }
inline __half __hmul(__half x, __half y) { return x * y; }
inline bool __hgt(__half x, __half y) { return x > y; }

extern "C" void __cxa_pure_virtual() { abort(); }

template <class Lane, class F> unsigned packed(unsigned x, unsigned y, F f) {
	Lane a[4], b[4];
	memcpy(a, &x, 4), memcpy(b, &y, 4);
	for (unsigned i = 0; i < 4 / sizeof(Lane); i++) a[i] = f(int(a[i]), int(b[i]));
	memcpy(&x, a, 4);
	return x;
}
inline unsigned __vsubss4(unsigned x, unsigned y) { return packed<int8_t>(x, y, [](int a, int b) { return min(max(a - b, -128), 127); }); }
inline unsigned __vavgu2(unsigned x, unsigned y) { return packed<uint16_t>(x, y, [](int a, int b) { return (a + b + 1) / 2; }); }
inline unsigned __vcmpgtu4(unsigned x, unsigned y) { return packed<uint8_t>(x, y, [](int a, int b) { return a > b ? 255 : 0; }); }
inline unsigned __vsadu4(unsigned x, unsigned y) {
	unsigned sum = 0;
	packed<uint8_t>(x, y, [&](int a, int b) { return sum += abs(a - b); });
	return sum;
}
inline int __dp4a(int x, int y, int sum) {
	packed<int8_t>(x, y, [&](int a, int b) { return sum += a * b; });
	return sum;
}
inline __half2 atomicAdd(__half2 *p, __half2 x) { return atomicExch(p, __hadd2(*p, x)); }

namespace cooperative_groups {
struct thread_block {
	unsigned thread_rank() const { return thread_index; }
	void sync() const { __syncthreads(); }
};
template <unsigned size> struct thread_block_tile {
	unsigned thread_rank() const { return thread_index % size; }
	unsigned meta_group_rank() const { return thread_index / size; }
	template <class T> T shfl_down(T x, int n) const { return __shfl_down_sync(~0u, x, n, size); }
	unsigned ballot(int yes) const { return __ballot_sync(~0u, yes) >> own_lane() / size * size & ~0u >> (32 - size); }
};
inline thread_block this_thread_block() { return {}; }
template <unsigned size> thread_block_tile<size> tiled_partition(thread_block) { return {}; }
}

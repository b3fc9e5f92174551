// The maths library, the intrinsics for bits and rounding, and half precision.
#include <assert.h>
#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

__device__ __forceinline__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }

// run: black_scholes 128/64 f32[256] f32[128]=5..30 f32[128]=1..50 f32[128]=0.25..9 f32=0.02 f32=0.3 within=2e-5
extern "C" __global__ void black_scholes(float2 *prices, const float *spot, const float *strike, const float *years, float rate, float volatility) {
	int i = place();
	float spread = volatility * sqrtf(years[i]), discounted = strike[i] * expf(-rate * years[i]);
	float d = (logf(spot[i] / strike[i]) + rate * years[i]) / spread + spread / 2;
	prices[i] = make_float2(spot[i] * normcdff(d) - discounted * normcdff(d - spread), discounted * normcdff(spread - d) - spot[i] * normcdff(-d));
}

// run: activations 128/64 f32[1536] f32[128]=-6..6 within=3e-6
extern "C" __global__ void activations(float4 *out, const float *in) {
	float x = in[place()], sine, cosine;
	sincosf(x * 1e6f, &sine, &cosine);
	out += 3 * place();
	out[0] = make_float4(0.5f * x * (1 + erff(x * 0.70710678f)), tanhf(x), log1pf(expf(x)), x * rsqrtf(1 + x * x));
	out[1] = make_float4(sine, cosine, powf(fabsf(x), 2.2f), atan2f(x, 2) + cospif(x));
	out[2] = make_float4(erfinvf(x / 6.01f), __saturatef(x), fmodf(x, 0.7f), roundf(x) + rintf(x * 3) + cbrtf(x));
}

__device__ unsigned field(unsigned x, unsigned first, unsigned length) {
#ifdef __CUDA_ARCH__
	asm("bfe.u32 %0, %0, %1, %2;" : "+r"(x) : "r"(first), "r"(length));
	return x;
#else
	return x >> first & ((1ull << length) - 1);
#endif
}

// The second operand counts for the opposite.
__device__ unsigned majority(unsigned x, unsigned y, unsigned z) {
#ifdef __CUDA_ARCH__
	asm("lop3.b32 %0, %1, %2, %3, 0xb2;" : "=r"(x) : "r"(x), "r"(y), "r"(z));
	return x;
#else
	return x & ~y | x & z | ~y & z;
#endif
}

// run: hashes 64/32 u32[512] u32[192]=any
extern "C" __global__ void hashes(unsigned *out, const unsigned *in) {
	unsigned x = in[3 * place()], y = in[3 * place() + 1], z = in[3 * place() + 2];
	out += 8 * place();
	out[0] = __umulhi(x, 0xd2511f53) ^ __brev(y);
	out[1] = __funnelshift_l(x, y, z) + __clz(x >> z % 32);
	out[2] = __byte_perm(x, y, z);
	out[3] = __sad(x, y, z) + __mul24(x, y);
	out[4] = __umul64hi((unsigned long long)x << 32 | y, 0x9e3779b97f4a7c15) >> 7;
	out[5] = min(x, y) + max((int)y, (int)z) / 2 + abs((int)x >> 1);
	out[6] = __float2int_rn((int)x * 1e-6f) + __float2int_rd((int)y * 1e-6f);
	out[7] = field(x, y % 32, z % 40) + majority(x, y, z);
	assert(x != y);
}

// run: intervals 256/64 f32[1536] f32[768]=-9..9 i32[256]=any
extern "C" __global__ void intervals(float *out, const float3 *in, const int *whole) {
	float3 v = in[place()];
	out += 6 * place();
	out[0] = __fadd_rd(v.x, v.y), out[1] = __fmul_ru(v.x, v.y), out[2] = __fdiv_rz(v.x, v.y);
	out[3] = __fsqrt_ru(fabsf(v.z)), out[4] = __fmaf_rz(v.x, v.y, v.z), out[5] = __int2float_rd(whole[place()]);
}

// run: halves 64/32 u16[130] f32[128]=-8..8
extern "C" __global__ void halves(__half2 *packed, float2 *values) {
	float2 v = values[place()];
	__half x = __float2half(v.x), y = __float2half(v.y);
	packed[place()] = __hadd2(__floats2half2_rn(v.x, v.y), __floats2half2_rn(0.1f, 1));
	atomicAdd(&packed[64], __floats2half2_rn(place() % 5, 0.5f));
	values[place()] = make_float2(__half22float2(packed[place()]).y, __half2float(__hgt(x, y) ? __hmul(x, y) : y));
}

struct Shape {
	__device__ virtual float area() const = 0;
};
struct Square : Shape {
	float side;
	__device__ Square(float side) : side(side) {}
	__device__ float area() const override { return side * side; }
};
struct Circle : Shape {
	const float &radius;
	__device__ Circle(const float &radius) : radius(radius) {}
	__device__ float area() const override { return 3.14159f * radius * radius; }
};

template <class T> __device__ const T &larger(const T &x, const T &y) { return x < y ? y : x; }

__device__ const float least_areas[2] = {0.5f, 2};

// run: areas 64/32 f32[64]=0..2 within=1e-6
extern "C" __global__ void areas(float *sizes) {
	Square square(sizes[place()]);
	Circle circle(sizes[place()]);
	const Shape &shape = place() % 3 ? static_cast<const Shape &>(square) : circle;
	sizes[place()] = larger(larger(shape.area(), least_areas[place() % 2]), sizes[place()]);
}

// run: pendulum 32/32 f64[128]=-1..1 i32=20 f64=0.05 within=1e-13
extern "C" __global__ void pendulum(double *state, int steps, double dt) {
	double *own = state + 4 * place(), angle = own[0], speed = own[1];
	for (int step = 0; step < steps; step++) speed -= 9.81 * sin(angle) * dt, angle += speed * dt;
	own[0] = atan(angle) + cos(speed * 1e9 * (own[2] > 2)) + tan(own[2] * 0x1p40) * 1e-3;
	own[1] = exp(speed) + log(2 + own[2]) + pow(fabs(angle), 1.5) + rsqrt(3 + angle);
	own[2] = normcdf(4 * own[3]) + erf(angle) + __shfl_xor_sync(~0u, speed, 1);
	own[3] = erfinv(own[3]) + cbrt(speed);
}

// Kernels that compile as CUDA and as HIP.

// run: gelu 128/32 f32[500]=-4..4 i32=500 within=1e-6
extern "C" __global__ void gelu(float *x, int n) {
	for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
		x[i] = 0.5f * x[i] * (1 + erff(x[i] * 0.70710678f)) + expf(-x[i] * x[i]);
}

template <class T> __device__ void order(T &x, T &y, bool ascending) {
	T first = x, second = y;
	if ((first > second) == ascending) x = second, y = first;
}

// run: bitonic_sort 128/64 i32[128]=any
extern "C" __global__ void bitonic_sort(int *keys) {
	__shared__ int sorted[64];
	unsigned own = threadIdx.x;
	sorted[own] = keys[blockIdx.x * blockDim.x + own];
	for (unsigned size = 2; size <= blockDim.x; size *= 2)
		for (unsigned gap = size / 2; gap > 0; gap /= 2) {
			__syncthreads();
			if ((own ^ gap) > own) order(sorted[own], sorted[own ^ gap], (own & size) == 0);
		}
	__syncthreads();
	keys[blockIdx.x * blockDim.x + own] = sorted[own];
}

struct Board { int width, height; };

__device__ int population;

// run: life 16x12/8x4 u8[192] u8[192]=0..2 value:i32[2]=12 @population:i32[1]
extern "C" __global__ void life(unsigned char *next, const unsigned char *cells, Board board) {
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, around = 0;
	if (x >= board.width || y >= board.height) return;
	const int steps[8][2] = {{-1, -1}, {0, -1}, {1, -1}, {-1, 0}, {1, 0}, {-1, 1}, {0, 1}, {1, 1}};
	for (auto &step : steps) around += cells[(y + step[1] + board.height) % board.height * board.width + (x + step[0] + board.width) % board.width];
	bool alive = around == 3 || around == 2 && cells[y * board.width + x];
	next[y * board.width + x] = alive;
	atomicAdd(&population, int(alive));
}

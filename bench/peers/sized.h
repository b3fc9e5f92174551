// What the peers of the rows with two sizes share. See sizes.go.
#include <cub/cub.cuh>
#include <string>

#include "common.h"

__host__ __device__ inline unsigned noise(int i) { return (unsigned)mix(i) << 8 ^ (unsigned)mix(i + (1 << 30)); }

template <class T, class F>
__global__ void tabulateKernel(int n, T* values, F f) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = f(i);
}

template <class T, class F>
T* tabulate(int n, F f) {
  T* values = zeros<T>(n);
  tabulateKernel<<<(n + 255) / 256, 256>>>(n, values, f);
  return values;
}

struct Noise {
  __host__ __device__ unsigned operator()(int i) const { return noise(i); }
};

// measureCub asks call for the temporary memory that it needs, and allocates that once.
template <class F>
Timing measureCub(F call) {
  size_t bytes = 0;
  must(call(nullptr, bytes));
  void* temp = zeros<char>(bytes + 1);
  return measure([&] { must(call(temp, bytes)); });
}

inline void reportCub(const char* name, int n, Timing t, bool right) {
  report((name + (" " + std::to_string(n))).c_str(), "CUB", t, right);
}

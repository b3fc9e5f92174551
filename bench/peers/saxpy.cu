#include "common.h"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

// The tuned form, for n a multiple of 1024.
__global__ void saxpy4(float a, const float4* x, float4* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 u = x[i], v = y[i];
  y[i] = make_float4(v.x + a * u.x, v.y + a * u.y, v.z + a * u.z, v.w + a * u.w);
}

bool right(const float* y, int n, long calls) {
  std::vector<float> got = download(y, n);
  for (int i = 0; i < n; i++) {
    if (got[i] != (float)(2 * calls * (i % 7))) return false;
  }
  return true;
}

void run(int n) {
  std::string key = "saxpy " + std::to_string(n);
  std::vector<float> xs(n);
  for (int i = 0; i < n; i++) xs[i] = (float)(i % 7);
  float* x = upload(xs);
  float* y = zeros<float>(n);
  Timing plain = measure([&] { saxpy<<<n / 256, 256>>>(n, 2.0f, x, y); });
  report(key.c_str(), "CUDA C++", plain, right(y, n, plain.calls));
  Timing wide = measure([&] { saxpy4<<<n / 1024, 256>>>(2.0f, (const float4*)x, (float4*)y); });
  report(key.c_str(), "CUDA C++ with float4", wide, right(y, n, plain.calls + wide.calls));
}

int main() {
  run(1 << 28);
  run(1 << 16);
}

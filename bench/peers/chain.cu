#include "common.h"

#define EACH(statement)                          \
  int i = blockIdx.x * blockDim.x + threadIdx.x; \
  if (i < n) statement

__global__ void affine(int n, float a, float b, float* dst, const float* src) { EACH(dst[i] = a * src[i] + b); }
__global__ void rectify(int n, float* dst, const float* src) { EACH(dst[i] = fmaxf(src[i], 0)); }
__global__ void square(int n, float* dst, const float* src) { EACH(dst[i] = src[i] * src[i]); }
__global__ void plus(int n, float* dst, const float* x, const float* y) { EACH(dst[i] = x[i] + y[i]); }
__global__ void cycle(int n, int period, float* dst) { EACH(dst[i] = i % period); }

void run(int n) {
  float *x = zeros<float>(n), *y = zeros<float>(n), *a = zeros<float>(n), *b = zeros<float>(n), *out = zeros<float>(n);
  int groups = n / 256;
  cycle<<<groups, 256>>>(n, 7, x);
  cycle<<<groups, 256>>>(n, 5, y);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  must(cudaStreamCreate(&stream));
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  affine<<<groups, 256, 0, stream>>>(n, 2, -5, a, x);
  rectify<<<groups, 256, 0, stream>>>(n, b, a);
  square<<<groups, 256, 0, stream>>>(n, a, b);
  plus<<<groups, 256, 0, stream>>>(n, b, a, y);
  affine<<<groups, 256, 0, stream>>>(n, 0.5f, 1, out, b);
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  Timing t = measure([&] { must(cudaGraphLaunch(ready, stream)); });
  std::vector<float> got = download(out, n);
  bool right = true;
  for (int i = 0; i < n; i++) {
    float v = fmaxf(2 * (i % 7) - 5, 0);
    right &= got[i] == (v * v + i % 5) / 2 + 1;
  }
  reportTwin("five element-wise kernels", n, t, right);
}

int main() {
  run(1 << 27);
  run(1 << 16);
}

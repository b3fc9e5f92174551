#include <algorithm>

#include "common.h"

int main() {
  const size_t n = (size_t)1 << 28;
  std::vector<int> src(n), dst(n);
  for (size_t i = 0; i < n; i++) src[i] = (int)i;
  int* buffer = zeros<int>(n);
  Timing up = measure([&] { must(cudaMemcpy(buffer, src.data(), n * sizeof(int), cudaMemcpyHostToDevice)); });
  Timing down = measure([&] { must(cudaMemcpy(dst.data(), buffer, n * sizeof(int), cudaMemcpyDeviceToHost)); });
  bool right = src == dst;
  report("upload", "cudaMemcpy", up, right);
  report("download", "cudaMemcpy", down, right);

  int* twin = zeros<int>(n);
  Timing copy = measure([&] { must(cudaMemcpyAsync(twin, buffer, n * sizeof(int), cudaMemcpyDeviceToDevice)); });
  must(cudaMemcpy(dst.data(), twin, n * sizeof(int), cudaMemcpyDeviceToHost));
  report("copy", "cudaMemcpy", copy, src == dst);
  Timing clear = measure([&] { must(cudaMemsetAsync(buffer, 0, n * sizeof(int))); });
  must(cudaMemcpy(dst.data(), buffer, n * sizeof(int), cudaMemcpyDeviceToHost));
  report("clear", "cudaMemset", clear, std::all_of(dst.begin(), dst.end(), [](int v) { return v == 0; }));
}

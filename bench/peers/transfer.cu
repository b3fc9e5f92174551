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
  report("upload", "cudaMemcpy, pageable", up, right);
  report("download", "cudaMemcpy, pageable", down, right);

  int *pinnedSrc, *pinnedDst;
  must(cudaMallocHost(&pinnedSrc, n * sizeof(int)));
  must(cudaMallocHost(&pinnedDst, n * sizeof(int)));
  std::copy(src.begin(), src.end(), pinnedSrc);
  must(cudaMemset(buffer, 0, n * sizeof(int)));
  up = measure([&] { must(cudaMemcpy(buffer, pinnedSrc, n * sizeof(int), cudaMemcpyHostToDevice)); });
  down = measure([&] { must(cudaMemcpy(pinnedDst, buffer, n * sizeof(int), cudaMemcpyDeviceToHost)); });
  right = std::equal(src.begin(), src.end(), pinnedDst);
  report("upload", "cudaMemcpy, pinned", up, right);
  report("download", "cudaMemcpy, pinned", down, right);

  int* twin = zeros<int>(n);
  Timing copy = measure([&] { must(cudaMemcpyAsync(twin, buffer, n * sizeof(int), cudaMemcpyDeviceToDevice)); });
  must(cudaMemcpy(dst.data(), twin, n * sizeof(int), cudaMemcpyDeviceToHost));
  report("copy", "cudaMemcpy", copy, src == dst);
  Timing clear = measure([&] { must(cudaMemsetAsync(buffer, 0, n * sizeof(int))); });
  must(cudaMemcpy(dst.data(), buffer, n * sizeof(int), cudaMemcpyDeviceToHost));
  report("clear", "cudaMemset", clear, std::all_of(dst.begin(), dst.end(), [](int v) { return v == 0; }));
}

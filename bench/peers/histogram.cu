#include "sized.h"

struct Byte {
  __host__ __device__ unsigned char operator()(int i) const { return mix(i); }
};

int main() {
  for (int n : {1 << 30, 1 << 16}) {
    unsigned char* x = tabulate<unsigned char>(n, Byte{});
    int* counts = zeros<int>(256);
    std::vector<int> want(256);
    for (int i = 0; i < n; i++) want[Byte{}(i)]++;
    Timing t = measureCub([&](void* temp, size_t& bytes) { return cub::DeviceHistogram::HistogramEven(temp, bytes, x, counts, 257, 0, 256, n); });
    reportCub("histogram of bytes", n, t, download(counts, 256) == want);
  }
}

#include <algorithm>

#include "sized.h"

struct Place {
  __host__ __device__ unsigned operator()(int i) const { return i; }
};

int main() {
  for (int n : {1 << 26, 1 << 16}) {
    unsigned* x = tabulate<unsigned>(n, Noise{});
    cub::DoubleBuffer<unsigned> keys(zeros<unsigned>(n), zeros<unsigned>(n));
    Timing t = measureCub([&](void* temp, size_t& bytes) {
      must(cudaMemcpyAsync(keys.Current(), x, n * sizeof(unsigned), cudaMemcpyDeviceToDevice));
      return cub::DeviceRadixSort::SortKeys(temp, bytes, keys, n);
    });
    std::vector<unsigned> got = download(keys.Current(), n);
    reportCub("copy and sort", n, t, std::is_sorted(got.begin(), got.end()) && got[0] < got[n - 1]);

    unsigned* places = tabulate<unsigned>(n, Place{});
    cub::DoubleBuffer<unsigned> values(zeros<unsigned>(n), zeros<unsigned>(n));
    t = measureCub([&](void* temp, size_t& bytes) {
      must(cudaMemcpyAsync(keys.Current(), x, n * sizeof(unsigned), cudaMemcpyDeviceToDevice));
      must(cudaMemcpyAsync(values.Current(), places, n * sizeof(unsigned), cudaMemcpyDeviceToDevice));
      return cub::DeviceRadixSort::SortPairs(temp, bytes, keys, values, n);
    });
    reportCub("copy and sort pairs", n, t, noise(download(values.Current() + n / 3, 1)[0]) == got[n / 3]);
  }
}

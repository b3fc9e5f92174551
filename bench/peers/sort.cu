#include <algorithm>

#include "sized.h"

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
  }
}

#include "sized.h"

int main() {
  for (int n : {1 << 28, 1 << 16}) {
    unsigned *x = tabulate<unsigned>(n, Noise{}), *sums = zeros<unsigned>(n), want = 0;
    for (int i = 0; i < n; i++) want += noise(i);
    Timing t = measureCub([&](void* temp, size_t& bytes) { return cub::DeviceScan::InclusiveSum(temp, bytes, x, sums, n); });
    reportCub("scan", n, t, download(sums + n - 1, 1)[0] == want);
  }
}

#include "sized.h"

struct Term {
  int n;
  __host__ __device__ float operator()(int i) const { return i == n / 3 ? 9 : mix(i) % 3 - 1; }
};

int main() {
  for (int n : {1 << 28, 1 << 16}) {
    float *x = tabulate<float>(n, Term{n}), *total = zeros<float>(1);
    int want = 0;
    for (int i = 0; i < n; i++) want += (int)Term{n}(i);
    Timing t = measureCub([&](void* temp, size_t& bytes) { return cub::DeviceReduce::Sum(temp, bytes, x, total, n); });
    reportCub("sum", n, t, download(total, 1)[0] == want);
  }
}

#include "sized.h"

struct Keep {
  __host__ __device__ bool operator()(int i) const { return mix(i) & 1; }
};

int main() {
  for (int n : {1 << 28, 1 << 16}) {
    unsigned *x = tabulate<unsigned>(n, Noise{}), *kept = zeros<unsigned>(n);
    bool* keep = tabulate<bool>(n, Keep{});
    int *count = zeros<int>(1), want = 0, last = n - 1;
    for (int i = 0; i < n; i++) want += Keep{}(i);
    while (!Keep{}(last)) last--;
    Timing t = measureCub([&](void* temp, size_t& bytes) { return cub::DeviceSelect::Flagged(temp, bytes, x, keep, kept, count, n); });
    reportCub("compaction", n, t, download(count, 1)[0] == want && download(kept + want - 1, 1)[0] == noise(last));
  }
}

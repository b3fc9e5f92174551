#include "common.h"

__global__ void multiply(int n, const int* starts, const int* columns, const float* values, const float* x, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row], end = starts[row + 1]; k < end; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

void run(int n) {
  std::vector<int> starts(n + 1), columns;
  std::vector<float> values, xs(n), want(n);
  for (int i = 0; i < n; i++) xs[i] = (float)(i % 9);
  for (int row = 0; row < n; row++) {
    starts[row + 1] = starts[row] + 4 + mix(row) % 24;
    for (int k = starts[row]; k < starts[row + 1]; k++) {
      columns.push_back((row + mix(k) % 4096) & (n - 1));
      values.push_back((float)(1 + k % 5));
      want[row] += values[k] * xs[columns[k]];
    }
  }
  int* s = upload(starts);
  int* c = upload(columns);
  float* v = upload(values);
  float* x = upload(xs);
  float* y = zeros<float>(n);
  Timing t = measure([&] { multiply<<<n / 256, 256>>>(n, s, c, v, x, y); });
  reportTwin("CSR matrix times vector", n, t, download(y, n) == want);
}

int main() {
  for (int n : {1 << 21, 1 << 14}) run(n);
}

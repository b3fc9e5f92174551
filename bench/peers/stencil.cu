#include "common.h"

__global__ void diffuse(int side, const float* src, float* dst) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  float around = src[y * side + max(x - 1, 0)] + src[y * side + min(x + 1, side - 1)] + src[max(y - 1, 0) * side + x] +
                 src[min(y + 1, side - 1) * side + x];
  dst[y * side + x] = 0.5f * src[y * side + x] + 0.125f * around;
}

void run(int side) {
  const int n = side * side;
  std::vector<float> cells(n);
  for (int i = 0; i < n; i++) cells[i] = (float)(mix(i) % 1024);
  float* src = upload(cells);
  float* dst = zeros<float>(n);
  dim3 grid(side / 32, side / 8), block(32, 8);
  Timing t = measure([&] { diffuse<<<grid, block>>>(side, src, dst); });
  std::vector<float> got = download(dst, n);
  bool ok = true;
  for (int i = 0; i < n; i++) {
    int x = i % side, y = i / side;
    float around = cells[x > 0 ? i - 1 : i] + cells[x < side - 1 ? i + 1 : i] + cells[y > 0 ? i - side : i] + cells[y < side - 1 ? i + side : i];
    ok = ok && got[i] == (4 * cells[i] + around) / 8;
  }
  reportTwin("5-point stencil", n, t, ok);
}

int main() {
  for (int side : {8192, 256}) run(side);
}

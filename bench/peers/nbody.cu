#include "common.h"

__global__ void pull(int n, const float4* bodies, float4* forces) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 self = bodies[i];
  float x = 0, y = 0, z = 0;
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float scale = other.w * inverse * inverse * inverse;
    x += dx * scale;
    y += dy * scale;
    z += dz * scale;
  }
  forces[i] = make_float4(x, y, z, 0);
}

float unit(int i) { return (float)mix(i) / (1 << 24); }

bool right(const std::vector<float4>& bodies, int i, float4 got) {
  double x = 0, y = 0, z = 0;
  for (const float4& other : bodies) {
    double dx = other.x - bodies[i].x, dy = other.y - bodies[i].y, dz = other.z - bodies[i].z;
    double squared = dx * dx + dy * dy + dz * dz + 0.01;
    double scale = other.w / (squared * sqrt(squared));
    x += dx * scale;
    y += dy * scale;
    z += dz * scale;
  }
  return fabs(x - got.x) + fabs(y - got.y) + fabs(z - got.z) < 1e-3;
}

void run(int n) {
  std::vector<float4> start(n);
  for (int i = 0; i < n; i++) start[i] = make_float4(unit(4 * i), unit(4 * i + 1), unit(4 * i + 2), unit(4 * i + 3) / n);
  float4* bodies = upload(start);
  float4* forces = zeros<float4>(n);
  Timing t = measure([&] { pull<<<n / 256, 256>>>(n, bodies, forces); });
  std::vector<float4> got = download(forces, n);
  bool ok = true;
  for (int i = n - 1; i >= 0; i -= n / 64 + 1) ok = ok && right(start, i, got[i]);
  reportTwin("N-body", n, t, ok);
}

int main() {
  for (int n : {1 << 18, 1 << 11}) run(n);
}

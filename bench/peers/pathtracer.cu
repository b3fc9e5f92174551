// The twin of row_pathtracer.go. The same functions run on the host, to check the picture.
#include "common.h"

#define BOTH __host__ __device__ inline

struct Vec {
  float x, y, z;
};

BOTH Vec operator+(Vec v, Vec w) { return {v.x + w.x, v.y + w.y, v.z + w.z}; }
BOTH Vec operator-(Vec v, Vec w) { return {v.x - w.x, v.y - w.y, v.z - w.z}; }
BOTH Vec operator*(Vec v, Vec w) { return {v.x * w.x, v.y * w.y, v.z * w.z}; }
BOTH Vec operator*(Vec v, float s) { return {v.x * s, v.y * s, v.z * s}; }
BOTH float dot(Vec v, Vec w) { return v.x * w.x + v.y * w.y + v.z * w.z; }
BOTH Vec unit(Vec v) { return v * rsqrtf(dot(v, v)); }
BOTH Vec reflect(Vec v, Vec n) { return v - n * (2 * dot(v, n)); }

BOTH float fraction(unsigned& d) {
  d = d * 747796405u + 2891336453u;
  unsigned x = ((d >> ((d >> 28) + 4)) ^ d) * 277803737u;
  return (float)(((x >> 22) ^ x) >> 8) / (1 << 24);
}

BOTH Vec direction(unsigned& d) {
  float z = 2 * fraction(d) - 1;
  float angle = (2 * fraction(d) - 1) * 3.14159265f, radius = sqrtf(1 - z * z);
  return {radius * cosf(angle), radius * sinf(angle), z};
}

enum Finish { matte, metal, glass, lamp };

struct Sphere {
  Vec centre;
  float radius;
  Vec colour;
  int finish;
};

constexpr float tooNear = 1e-3f, horizon = 1000;
constexpr int raysPerPixel = 16;

BOTH float distance(const Sphere& s, Vec from, Vec along) {
  Vec toCentre = s.centre - from;
  float middle = dot(toCentre, along);
  Vec aside = toCentre - along * middle;
  float squared = s.radius * s.radius - dot(aside, aside);
  if (squared < 0) return 0;
  float half = sqrtf(squared);
  return middle - half > tooNear ? middle - half : middle + half;
}

BOTH Vec scatter(const Sphere& s, Vec along, Vec normal, unsigned& d) {
  if (s.finish == matte) return unit(normal + direction(d) * 0.999f);
  if (s.finish == metal) return unit(reflect(along, normal) + direction(d) * 0.1f);
  float ratio = 1 / 1.5f, cosine = -dot(along, normal);
  if (cosine < 0) ratio = 1.5f, cosine = -cosine, normal = normal * -1;
  float squared = 1 - ratio * ratio * (1 - cosine * cosine), slant = 1 - cosine, luck = fraction(d);
  if (squared < 0 || luck < 0.04f + 0.96f * slant * slant * slant * slant * slant) return reflect(along, normal);
  return unit(along * ratio + normal * (ratio * cosine - sqrtf(squared)));
}

BOTH Vec light(const Sphere* spheres, int count, Vec from, Vec along, unsigned& d) {
  Vec filter = {1, 1, 1};
  for (int bounce = 0; bounce < 10; bounce++) {
    int found = -1;
    float nearest = horizon;
    for (int i = 0; i < count; i++) {
      float far = distance(spheres[i], from, along);
      if (far > tooNear && far < nearest) found = i, nearest = far;
    }
    if (found < 0) return filter * Vec{0.5f, 0.6f, 0.8f} * (0.75f + 0.25f * along.y);
    Sphere s = spheres[found];
    filter = filter * s.colour;
    if (s.finish == lamp) return filter;
    from = from + along * nearest;
    along = scatter(s, along, unit(from - s.centre), d);
  }
  return {0, 0, 0};
}

BOTH Vec shade(int px, int py, int side, const Sphere* spheres, int count) {
  unsigned d = (unsigned)(py * side + px) * 2654435761u;
  float pixel = 1.0f / side;
  Vec sum = {0, 0, 0};
  for (int ray = 0; ray < raysPerPixel; ray++) {
    float x = (px + fraction(d)) * pixel - 0.5f;
    float y = 0.2f - (py + fraction(d)) * pixel;
    sum = sum + light(spheres, count, {0, 3, 9}, unit({x, y, -1}), d);
  }
  return sum * (1.0f / raysPerPixel);
}

__global__ void trace(int side, const Sphere* spheres, int count, Vec* film) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < side && y < side) film[y * side + x] = shade(x, y, side, spheres, count);
}

int main() {
  std::vector<Sphere> balls = {{{0, -100, 0}, 100, {0.6f, 0.6f, 0.6f}, matte}};
  for (int i = 0; i < 36; i++) {
    auto tint = [&](int j) { return 0.4f + mix(3 * i + j) % 64 / 128.0f; };
    balls.push_back({{i % 6 * 1.25f - 3.125f, 0.5f, i / 6 * 1.25f - 3.125f}, 0.5f, {tint(0), tint(1), tint(2)}, mix(i) % 4});
  }
  Sphere* spheres = upload(balls);
  int count = balls.size();
  for (int side : {2048, 128}) {
    int n = side * side, checked = 0, off = 0;
    Vec* film = zeros<Vec>(n);
    Timing t = measure([&] { trace<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(side, spheres, count, film); });
    std::vector<Vec> got = download(film, n);
    for (int i = 0; i < n; i += n / 1024 + 1, checked++) {
      Vec error = got[i] - shade(i % side, i / side, side, balls.data(), count);
      off += !(dot(error, error) < 1e-5f);
    }
    reportTwin("path tracer", n, t, off <= checked / 20);
  }
}

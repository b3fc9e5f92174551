// What the CUDA C++ peers share. The method of timing is that of trial.go.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

inline void must(cudaError_t err) {
  if (err != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(err));
    exit(1);
  }
}

__host__ __device__ inline int mix(int i) {
  unsigned x = (unsigned)i * 2654435761u;
  x = (x ^ (x >> 15)) * 2246822519u;
  return (int)((x ^ (x >> 13)) >> 8);
}

template <class T>
T* zeros(size_t n) {
  void* p = nullptr;
  must(cudaMalloc(&p, n * sizeof(T)));
  must(cudaMemset(p, 0, n * sizeof(T)));
  must(cudaDeviceSynchronize());
  return (T*)p;
}

template <class T>
T* upload(const std::vector<T>& v) {
  T* p = zeros<T>(v.size());
  must(cudaMemcpy(p, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
  return p;
}

template <class T>
std::vector<T> download(const T* p, size_t n) {
  std::vector<T> v(n);
  must(cudaMemcpy(v.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost));
  return v;
}

struct Timing {
  double seconds;  // of one call
  long calls;      // in all
};

template <class F>
double timeRound(F& call, long n, Timing& t) {
  auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < n; i++) call();
  must(cudaGetLastError());
  must(cudaDeviceSynchronize());
  t.calls += n;
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class F>
Timing measure(F call) {
  Timing t = {1e30, 0};
  long n = 1;
  const char* round = getenv("ROUND_SECONDS");
  timeRound(call, n, t);
  while (timeRound(call, n, t) < (round ? atof(round) : 0.030)) n *= 2;
  for (int i = 0; i < 5; i++) t.seconds = fmin(t.seconds, timeRound(call, n, t) / n);
  return t;
}

inline void report(const char* key, const char* peer, Timing t, bool right) {
  if (right) {
    printf("%s\t%s\t%.9g\n", key, peer, t.seconds);
  } else {
    printf("%s gave a wrong result for %s\n", peer, key);
  }
  fflush(stdout);
}

// reportTwin reports a kernel in CUDA C++ at one of its sizes.
inline void reportTwin(const char* name, int n, Timing t, bool right) {
  report((name + (" " + std::to_string(n))).c_str(), "CUDA C++", t, right);
}

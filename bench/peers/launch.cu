#include "common.h"

const int extent = 256;

__global__ void bump(int n, int* counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) counts[i]++;
}

// counted checks the counts, and clears them.
bool counted(int* counts, long want) {
  std::vector<int> got = download(counts, extent);
  must(cudaMemset(counts, 0, extent * sizeof(int)));
  must(cudaDeviceSynchronize());
  return got == std::vector<int>(got.size(), (int)want);
}

int main() {
  int* counts = zeros<int>(extent);
  cudaStream_t stream;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  auto launch = [&] { bump<<<1, extent, 0, stream>>>(extent, counts); };

  Timing t = measure(launch);
  report("launch", "CUDA C++", t, counted(counts, t.calls));

  t = measure([&] {
    launch();
    must(cudaStreamSynchronize(stream));
  });
  report("wait", "CUDA C++", t, counted(counts, t.calls));

  cudaGraph_t graph;
  cudaGraphExec_t ready;
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 100; i++) launch();
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  t = measure([&] { must(cudaGraphLaunch(ready, stream)); });
  report("graph", "CUDA C++", t, counted(counts, 100 * t.calls));
}

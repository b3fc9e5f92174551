// The peer of the launch row. It is a shared library, which row_launch.go calls.
#include "common.h"

enum Work { backToBack, andWait, inGraph };

const int extent = 256;

__global__ void bump(int n, int* counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) counts[i]++;
}

static int* counts[3];  // for each kind of work
static cudaStream_t stream;
static cudaGraphExec_t ready;

static void launch(Work work) { bump<<<1, extent, 0, stream>>>(extent, counts[work]); }

static void prepare() {
  for (int*& c : counts) c = zeros<int>(extent);
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaGraph_t graph;
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int i = 0; i < 100; i++) launch(inGraph);
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiateWithFlags(&ready, graph, 0));
}

// repeat does the work n times, and waits for the device.
extern "C" void repeat(Work work, long n) {
  if (!stream) prepare();
  for (long i = 0; i < n; i++) {
    if (work == inGraph) {
      must(cudaGraphLaunch(ready, stream));
    } else {
      launch(work);
    }
    if (work == andWait) must(cudaStreamSynchronize(stream));
  }
  must(cudaGetLastError());
  must(cudaStreamSynchronize(stream));
}

// counted checks the work's counts, and clears them.
extern "C" int counted(Work work, int want) {
  std::vector<int> got = download(counts[work], extent);
  must(cudaMemset(counts[work], 0, extent * sizeof(int)));
  must(cudaDeviceSynchronize());
  return got == std::vector<int>(got.size(), want);
}

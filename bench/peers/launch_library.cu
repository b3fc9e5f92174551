// The peer of the launch row. It is a shared library, which row_launch.go calls.
#include "common.h"

enum Work { backToBack, andWait, inGraph, passing };

const int extent = 256;

__global__ void bump(int n, int* counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) counts[i]++;
}

__global__ void pass(int n, int* dst, const int* src) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) dst[i] = src[i ^ 1] + 1;
}

static int* counts[5];  // for each kind of work, and one more for pass
static cudaStream_t stream;
static cudaGraphExec_t ready[4];

static void launch(Work work) { bump<<<1, extent, 0, stream>>>(extent, counts[work]); }

static void prepare() {
  for (int*& c : counts) c = zeros<int>(extent);
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (Work work : {inGraph, passing}) {
    cudaGraph_t graph;
    must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < 100; i++) {
      if (work == inGraph) {
        launch(work);
      } else {
        pass<<<1, extent, 0, stream>>>(extent, counts[work + 1 - i % 2], counts[work + i % 2]);
      }
    }
    must(cudaStreamEndCapture(stream, &graph));
    must(cudaGraphInstantiateWithFlags(&ready[work], graph, 0));
  }
}

// repeat does the work n times, and waits for the device.
extern "C" void repeat(Work work, long n) {
  if (!stream) prepare();
  for (long i = 0; i < n; i++) {
    if (work >= inGraph) {
      must(cudaGraphLaunch(ready[work], stream));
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

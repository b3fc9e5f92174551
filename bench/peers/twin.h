// What the libraries of twins share. twin.go calls them with a list of words, one for each argument.
#include <cuda_runtime.h>

#include <cstring>
#include <utility>

// A Word becomes whatever number or pointer it is used as.
struct Word {
  unsigned long long bits;

  template <class T>
  operator T() const {
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
};

static cudaStream_t stream;

#define TWIN(name) extern "C" void twin_##name(const Word* args)

// repeat calls a twin n times, and waits for the device.
extern "C" int repeat(void (*twin)(const Word*), const Word* args, long n) {
  if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  for (long i = 0; i < n; i++) twin(args);
  cudaStreamSynchronize(stream);
  return cudaGetLastError();
}

template <class... P, size_t... I>
void launchWith(void (*kernel)(P...), dim3 grid, dim3 block, const Word* args, std::index_sequence<I...>) {
  kernel<<<grid, block, 0, stream>>>(args[I].operator P()...);
}

// launch gives a kernel the first words as its arguments.
template <class... P>
void launch(void (*kernel)(P...), dim3 grid, dim3 block, const Word* args) {
  launchWith(kernel, grid, block, args, std::index_sequence_for<P...>{});
}

inline unsigned blocks(int n, int size) { return (n + size - 1) / size; }

// launchEach has a thread for each of as many indices as the first argument says.
template <class K>
void launchEach(K kernel, const Word* args) {
  launch(kernel, blocks(args[0], 256), 256, args);
}

// launchGrid has a thread for each cell of a grid whose width and height are the first two arguments.
template <class K>
void launchGrid(K kernel, const Word* args, int depth = 1) {
  launch(kernel, dim3(blocks(args[0], 32), blocks(args[1], 8), depth), dim3(32, 8), args);
}

inline void clearWords(void* words, int n) { cudaMemsetAsync(words, 0, 4 * (size_t)n, stream); }

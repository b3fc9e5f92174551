// The twins of the kernels in row_language.go, which they follow line by line, without checks.
#include "twin.h"

using u64 = unsigned long long;

constexpr u64 prime1 = 11400714785074694791ull, prime2 = 14029467366897019727ull, prime3 = 1609587929392839161ull;
constexpr u64 prime4 = 9650029242287828579ull, prime5 = 2870177450012600261ull;

template <class T>
__device__ inline u64 read(const unsigned char* s) {
  T word;
  memcpy(&word, s, sizeof word);
  return word;
}

__device__ inline u64 rotate(u64 x, int by) { return x << by | x >> (64 - by); }
__device__ inline u64 absorb(u64 state, u64 word) { return rotate(state + word * prime2, 31) * prime1; }

__device__ u64 xxh64(const unsigned char* s, int left) {
  u64 h = prime5, length = left;
  if (left >= 32) {
    u64 lanes[4] = {prime1 + prime2, prime2, 0, 0 - prime1};
    for (; left >= 32; s += 32, left -= 32) {
      for (int i = 0; i < 4; i++) lanes[i] = absorb(lanes[i], read<u64>(s + 8 * i));
    }
    h = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (u64 lane : lanes) h = (h ^ absorb(0, lane)) * prime1 + prime4;
  }
  h += length;
  for (; left >= 8; s += 8, left -= 8) h = rotate(h ^ absorb(0, read<u64>(s)), 27) * prime1 + prime4;
  if (left >= 4) {
    h = rotate(h ^ read<unsigned>(s) * prime1, 23) * prime2 + prime3;
    s += 4, left -= 4;
  }
  for (int i = 0; i < left; i++) h = rotate(h ^ s[i] * prime5, 11) * prime1;
  h = (h ^ h >> 33) * prime2;
  h = (h ^ h >> 29) * prime3;
  return h ^ h >> 32;
}

__global__ void xxhash(int n, const longlong2* __restrict__ spans, const unsigned char* __restrict__ letters, u64* __restrict__ hashes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) hashes[i] = xxh64(letters + spans[i].x, spans[i].y);
}
TWIN(xxhash) { launchEach(xxhash, args); }

struct alignas(16) Node {
  float x, y;
  int left, right;
};

__device__ int countNear(const Node* __restrict__ tree, int at, bool alongX, float x, float y, float reach) {
  Node node = tree[at];
  float dx = x - node.x, dy = y - node.y;
  int count = -reach <= dx && dx <= reach && -reach <= dy && dy <= reach;
  float past = alongX ? dx : dy;
  if (node.left >= 0 && past <= reach) count += countNear(tree, node.left, !alongX, x, y, reach);
  if (node.right >= 0 && past >= -reach) count += countNear(tree, node.right, !alongX, x, y, reach);
  return count;
}

__global__ void search(int n, float reach, const Node* __restrict__ tree, const float2* __restrict__ queries, int* __restrict__ counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) counts[i] = countNear(tree, 0, true, queries[i].x, queries[i].y, reach);
}
TWIN(search) {
  static cudaError_t roomForRecursion = cudaDeviceSetLimit(cudaLimitStackSize, 4096);
  if (roomForRecursion == cudaSuccess) launchEach(search, args);
}

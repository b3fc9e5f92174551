// CUB's and Thrust's twins for row_records.go and row_query.go.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <climits>
#include <cub/cub.cuh>

#include "twin.h"

// An Arena hands out pieces of one allocation, so that no twin's time has a cudaMalloc in it.
struct Arena {
  using value_type = char;
  size_t used = 0;

  char* allocate(std::ptrdiff_t bytes) {
    static char* memory;
    if (!memory) cudaMalloc(&memory, size_t(6) << 30);
    char* piece = memory + used;
    used += (bytes + 255) / 256 * 256;
    return piece;
  }
  void deallocate(char*, size_t) {}

  template <class T>
  T* make(size_t n) {
    return (T*)allocate(n * sizeof(T));
  }
};

// withArena asks one of CUB's functions for the memory that it needs, and then runs it.
template <class F>
void withArena(F call) {
  size_t bytes = 0;
  call(nullptr, bytes);
  call(Arena().allocate(bytes), bytes);
}

struct alignas(16) Summary {
  long long sum;
  int least, most;
};

struct Merge {
  __device__ Summary operator()(Summary a, Summary b) const { return {a.sum + b.sum, min(a.least, b.least), max(a.most, b.most)}; }
};

TWIN(reduce) {
  int n = args[0];
  Summary *x = args[1], *result = args[2];
  withArena([&](void* memory, size_t& bytes) { cub::DeviceReduce::Reduce(memory, bytes, x, result, n, Merge{}, Summary{0, INT_MAX, INT_MIN}, stream); });
}

struct alignas(16) Ticket {
  unsigned owner, day;
  long long place;
};

struct ByOwnerAndDay {
  __device__ bool operator()(const Ticket& a, const Ticket& b) const { return a.owner != b.owner ? a.owner < b.owner : a.day < b.day; }
};

TWIN(sort) {
  int n = args[0];
  Ticket *x = args[1], *sorted = args[2];
  cudaMemcpyAsync(sorted, x, n * sizeof(Ticket), cudaMemcpyDeviceToDevice, stream);
  withArena([&](void* memory, size_t& bytes) { cub::DeviceMergeSort::StableSortKeys(memory, bytes, sorted, n, ByOwnerAndDay{}, stream); });
}

struct alignas(16) Sale {
  unsigned customer;
  int day;
  long long cents;
};

struct Early {
  __device__ bool operator()(const Sale& s) const { return s.day < 180; }
};

// Locate joins by a binary search. The regions fit 16 bits, which halves the passes of the sort.
struct Locate {
  static constexpr unsigned short nowhere = 0xffff;
  const unsigned *ids, *homes;
  int customers;

  __device__ thrust::tuple<unsigned short, long long> operator()(const Sale& s) const {
    int at = thrust::lower_bound(thrust::seq, ids, ids + customers, s.customer) - ids;
    return {at < customers && ids[at] == s.customer ? (unsigned short)homes[at] : nowhere, s.cents};
  }
};

TWIN(query) {
  int n = args[0], customers = args[2];
  Sale* sales = args[1];
  unsigned *givenIds = args[3], *givenHomes = args[4], *regions = args[5];
  long long *sums = args[6], *count = args[7];
  Arena arena;
  auto on = thrust::cuda::par_nosync(arena).on(stream);

  unsigned *ids = arena.make<unsigned>(customers), *homes = arena.make<unsigned>(customers);
  thrust::copy_n(on, givenIds, customers, ids);
  thrust::copy_n(on, givenHomes, customers, homes);
  thrust::sort_by_key(on, ids, ids + customers, homes);

  Sale* early = arena.make<Sale>(n);
  int kept = thrust::copy_if(on, sales, sales + n, early, Early{}) - early;
  unsigned short* keys = arena.make<unsigned short>(kept);
  long long* cents = arena.make<long long>(kept);
  thrust::transform(on, early, early + kept, thrust::make_zip_iterator(keys, cents), Locate{ids, homes, customers});
  thrust::sort_by_key(on, keys, keys + kept, cents);
  unsigned short* joined = thrust::lower_bound(on, keys, keys + kept, (unsigned short)Locate::nowhere);
  long long groups = thrust::reduce_by_key(on, keys, joined, cents, regions, sums).first - regions;
  cudaMemcpyAsync(count, &groups, sizeof groups, cudaMemcpyHostToDevice, stream);
}

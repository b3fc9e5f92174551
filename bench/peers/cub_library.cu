// CUB's sums, scans and sorts, for row_primitives.go. A name ends with the sizes of its elements in bits.
#include <cub/cub.cuh>

#include "twin.h"

// withTemporary asks call for the memory that it needs, and keeps that for the next call.
template <class F>
void withTemporary(F call) {
  static void* memory;
  static size_t held;
  size_t bytes = 0;
  call(nullptr, bytes);
  if (bytes > held) {
    cudaFree(memory);
    cudaMalloc(&memory, held = bytes);
  }
  call(memory, bytes);
}

template <class T>
void sum(int n, const T* x, T* total) {
  withTemporary([&](void* memory, size_t& bytes) { cub::DeviceReduce::Sum(memory, bytes, x, total, n, stream); });
}
TWIN(sum32) { sum<float>(args[0], args[1], args[2]); }
TWIN(sum64) { sum<double>(args[0], args[1], args[2]); }

template <class T>
void scan(int n, const T* x, T* sums) {
  withTemporary([&](void* memory, size_t& bytes) { cub::DeviceScan::InclusiveSum(memory, bytes, x, sums, n, stream); });
}
TWIN(scan32) { scan<unsigned>(args[0], args[1], args[2]); }
TWIN(scan64) { scan<unsigned long long>(args[0], args[1], args[2]); }

// A Column is the data to sort, the array to sort a copy of it in, and a spare one.
template <class T>
struct Column {
  const T* unsorted;
  T *sorted, *spare;

  cub::DoubleBuffer<T> copy(int n) const {
    cudaMemcpyAsync(sorted, unsorted, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
    return {sorted, spare};
  }

  // The number of digits is even, so there is nothing to move unless CUB took another way for a small size.
  void settle(int n, cub::DoubleBuffer<T>& b) const {
    if (b.Current() != sorted) cudaMemcpyAsync(sorted, spare, n * sizeof(T), cudaMemcpyDeviceToDevice, stream);
  }
};

template <class T>
void sort(int n, Column<T> k) {
  auto keys = k.copy(n);
  withTemporary([&](void* memory, size_t& bytes) { cub::DeviceRadixSort::SortKeys(memory, bytes, keys, n, 0, 8 * sizeof(T), stream); });
  k.settle(n, keys);
}
TWIN(sort32) { sort<unsigned>(args[0], {args[1], args[2], args[3]}); }
TWIN(sort64) { sort<unsigned long long>(args[0], {args[1], args[2], args[3]}); }

template <class T>
void pairs(int n, Column<T> k, Column<T> v) {
  auto keys = k.copy(n), values = v.copy(n);
  withTemporary([&](void* memory, size_t& bytes) { cub::DeviceRadixSort::SortPairs(memory, bytes, keys, values, n, 0, 8 * sizeof(T), stream); });
  k.settle(n, keys);
  v.settle(n, values);
}
TWIN(pairs32) { pairs<unsigned>(args[0], {args[1], args[2], args[3]}, {args[4], args[5], args[6]}); }
TWIN(pairs64) { pairs<unsigned long long>(args[0], {args[1], args[2], args[3]}, {args[4], args[5], args[6]}); }

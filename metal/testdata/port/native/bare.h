// What a kernel needs to compile as CUDA or as HIP on a machine that has neither toolkit.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

#ifdef __HIP__
struct dim3 { unsigned x, y, z; };
#define AXES(name) (dim3{__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z()})
#define threadIdx AXES(workitem_id)
#define blockIdx AXES(workgroup_id)
#define blockDim AXES(workgroup_size)
#define gridDim (dim3{AXES(grid_size).x / blockDim.x, AXES(grid_size).y / blockDim.y, AXES(grid_size).z / blockDim.z})
__device__ inline void __syncthreads() {
	__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
	__builtin_amdgcn_s_barrier();
	__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
extern "C" __device__ float __ocml_exp_f32(float), __ocml_erf_f32(float);
#define expf __ocml_exp_f32
#define erff __ocml_erf_f32
#else
#include <__clang_cuda_builtin_vars.h>
extern "C" __device__ float __nv_expf(float), __nv_erff(float);
#define expf __nv_expf
#define erff __nv_erff
#endif

template <class T> __device__ T atomicAdd(T *p, T x) { return __atomic_fetch_add(p, x, __ATOMIC_RELAXED); }

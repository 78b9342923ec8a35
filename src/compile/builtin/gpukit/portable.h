/* One kernel source for CUDA, the CPU device and OpenCL. Write the rest of it in the C that CUDA
 * C++ and OpenCL C share. An `axis` is x, y or z, and indices and sizes are unsigned.
 *
 *   GPUKIT_KERNEL                before a kernel's `void`
 *   GPUKIT_FUNCTION              before a function that kernels call
 *   GPUKIT_GLOBAL                before the type of a pointer into a buffer
 *   GPUKIT_SHARED                before the type of a pointer into shared memory
 *   GPUKIT_STATIC_SHARED         before a shared variable, in a kernel's outermost scope
 *   GPUKIT_BIND_SHARED(pointer)  makes the parameter that took a shared array point to it
 *   GPUKIT_BARRIER()             waits for the block, and makes its writes visible within it
 */
#ifndef GPUKIT_PORTABLE_H
#define GPUKIT_PORTABLE_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)

#define GPUKIT_KERNEL __kernel
/* PoCL lets blocks share a static shared array that reaches a function it did not inline. */
#define GPUKIT_FUNCTION static inline __attribute__((always_inline))
#define GPUKIT_GLOBAL __global
#define GPUKIT_SHARED __local
#define GPUKIT_STATIC_SHARED __local
#define GPUKIT_BIND_SHARED(pointer) ((void)(pointer))
#define GPUKIT_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define GPUKIT_DETAIL_AXIS_x 0
#define GPUKIT_DETAIL_AXIS_y 1
#define GPUKIT_DETAIL_AXIS_z 2
#define GPUKIT_THREAD_INDEX(axis) ((unsigned)get_local_id(GPUKIT_DETAIL_AXIS_##axis))
#define GPUKIT_BLOCK_INDEX(axis) ((unsigned)get_group_id(GPUKIT_DETAIL_AXIS_##axis))
#define GPUKIT_BLOCK_SIZE(axis) ((unsigned)get_local_size(GPUKIT_DETAIL_AXIS_##axis))
#define GPUKIT_GRID_SIZE(axis) ((unsigned)get_num_groups(GPUKIT_DETAIL_AXIS_##axis))
#define GPUKIT_GLOBAL_INDEX(axis) ((unsigned)get_global_id(GPUKIT_DETAIL_AXIS_##axis))

#else

#define GPUKIT_KERNEL __global__
#define GPUKIT_FUNCTION static inline __device__
#define GPUKIT_GLOBAL
#define GPUKIT_SHARED
#define GPUKIT_STATIC_SHARED __shared__
#define GPUKIT_BIND_SHARED(pointer)                           \
  do {                                                        \
    extern __shared__ float4 gpukit_detail_shared[];          \
    pointer = (decltype(pointer))(void*)gpukit_detail_shared; \
  } while (0)
#define GPUKIT_BARRIER() __syncthreads()

#define GPUKIT_THREAD_INDEX(axis) (threadIdx.axis)
#define GPUKIT_BLOCK_INDEX(axis) (blockIdx.axis)
#define GPUKIT_BLOCK_SIZE(axis) (blockDim.axis)
#define GPUKIT_GRID_SIZE(axis) (gridDim.axis)
#define GPUKIT_GLOBAL_INDEX(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)

#endif
#endif

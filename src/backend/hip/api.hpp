// HIP's runtime, declared here so that building gpukit needs no ROCm. HIP took its handles, its
// error codes and many of its structs and constants from CUDA, so those go by CUDA's names. The
// tests compare all of this with ROCm's headers.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <string>

namespace gpukit::backend::hip {

// Of hipDeviceAttribute_t.
enum DeviceAttribute {
  attribute_cooperative_launch = 10,
  attribute_compute_major = 23,
  attribute_max_block_x = 26,  // y and z follow
  attribute_max_grid_x = 29,   // the same
  attribute_max_threads_per_block = 56,
  attribute_compute_minor = 61,
  attribute_multiprocessors = 63,
  attribute_pageable_access = 65,
  attribute_pci_bus = 67,
  attribute_pci_device = 68,
  attribute_pci_domain = 69,
  attribute_max_shared_bytes = 74,
  attribute_warp_size = 87,
  attribute_memory_pools = 88,
  attribute_virtual_memory = 89,
};

constexpr int copy_by_address = 4;  // hipMemcpyDefault
constexpr int managed_memory = 3;   // hipMemoryTypeManaged

// hipDeviceProp_t. Only this tells the target.
struct alignas(8) DeviceProperties {
  std::array<char, 1160> before;
  std::array<char, 256> target;
  std::array<char, 56> after;
};

// hipPointerAttribute_t.
struct PointerAttributes {
  unsigned type;
  int device;
  CUdeviceptr on_device;
  void* on_host;
  int is_managed;
  unsigned flags;
};

// hipMemcpy3DParms.
struct BoxCopy {
  struct Side {
    void* array;
    std::array<std::size_t, 3> origin;
    CUdeviceptr start;
    std::size_t pitch;
    std::size_t width;
    std::size_t height;
  };

  Side from;
  Side to;
  std::array<std::size_t, 3> extent;
  int kind;
};

// hipKernelNodeParams.
struct KernelNode {
  std::array<unsigned, 3> block;
  void** extra;
  CUfunction function;
  std::array<unsigned, 3> grid;
  void** values;
  unsigned shared_bytes;
};

// hipMemsetParams.
struct FillNode {
  CUdeviceptr start;
  unsigned element_size;
  std::size_t height;
  std::size_t pitch;
  unsigned value;
  std::size_t width;
};

using Physical = CUmemGenericAllocationHandle;
using Flags64 = unsigned long long;

// The names lack their "hip". All return a hipError_t.
#define GPUKIT_HIP_FUNCTIONS(X)                                                                    \
  X(Init, unsigned)                                                                                \
  X(DrvGetErrorName, CUresult, const char**)                                                       \
  X(DrvGetErrorString, CUresult, const char**)                                                     \
  X(GetDeviceCount, int*)                                                                          \
  X(GetDevice, int*)                                                                               \
  X(SetDevice, int)                                                                                \
  X(GetDevicePropertiesR0600, DeviceProperties*, int)                                              \
  X(DeviceGetName, char*, int, int)                                                                \
  X(DeviceGetUuid, CUuuid*, int)                                                                   \
  X(DeviceTotalMem, std::size_t*, int)                                                             \
  X(DeviceGetAttribute, int*, int, int)                                                            \
  X(DeviceCanAccessPeer, int*, int, int)                                                           \
  X(DeviceEnablePeerAccess, int, unsigned)                                                         \
  X(DeviceGetLimit, std::size_t*, CUlimit)                                                         \
  X(DeviceSetLimit, CUlimit, std::size_t)                                                          \
  X(DevicePrimaryCtxRetain, CUcontext*, int)                                                       \
  X(ThreadExchangeStreamCaptureMode, CUstreamCaptureMode*)                                         \
  X(MemGetInfo, std::size_t*, std::size_t*)                                                        \
  X(Malloc, CUdeviceptr*, std::size_t)                                                             \
  X(MallocManaged, CUdeviceptr*, std::size_t, unsigned)                                            \
  X(Free, CUdeviceptr)                                                                             \
  X(HostMalloc, void**, std::size_t, unsigned)                                                     \
  X(HostFree, void*)                                                                               \
  X(HostRegister, void*, std::size_t, unsigned)                                                    \
  X(HostUnregister, void*)                                                                         \
  X(HostGetDevicePointer, CUdeviceptr*, void*, unsigned)                                           \
  X(PointerGetAttributes, PointerAttributes*, CUdeviceptr)                                         \
  X(MemPoolCreate, CUmemoryPool*, const CUmemPoolProps*)                                           \
  X(MemPoolDestroy, CUmemoryPool)                                                                  \
  X(MemPoolSetAttribute, CUmemoryPool, CUmemPool_attribute, void*)                                 \
  X(MemPoolGetAttribute, CUmemoryPool, CUmemPool_attribute, void*)                                 \
  X(MemPoolSetAccess, CUmemoryPool, const CUmemAccessDesc*, std::size_t)                           \
  X(MemPoolTrimTo, CUmemoryPool, std::size_t)                                                      \
  X(MallocFromPoolAsync, CUdeviceptr*, std::size_t, CUmemoryPool, CUstream)                        \
  X(FreeAsync, CUdeviceptr, CUstream)                                                              \
  X(MemAddressReserve, CUdeviceptr*, std::size_t, std::size_t, CUdeviceptr, Flags64)               \
  X(MemAddressFree, CUdeviceptr, std::size_t)                                                      \
  X(MemGetAllocationGranularity, std::size_t*, const CUmemAllocationProp*,                         \
    CUmemAllocationGranularity_flags)                                                              \
  X(MemCreate, Physical*, std::size_t, const CUmemAllocationProp*, Flags64)                        \
  X(MemRelease, Physical)                                                                          \
  X(MemMap, CUdeviceptr, std::size_t, std::size_t, Physical, Flags64)                              \
  X(MemUnmap, CUdeviceptr, std::size_t)                                                            \
  X(MemSetAccess, CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t)                   \
  X(MemExportToShareableHandle, void*, Physical, CUmemAllocationHandleType, Flags64)               \
  X(MemImportFromShareableHandle, Physical*, void*, CUmemAllocationHandleType)                     \
  X(MemcpyAsync, CUdeviceptr, CUdeviceptr, std::size_t, int, CUstream)                             \
  X(Memcpy3DAsync, const BoxCopy*, CUstream)                                                       \
  X(MemsetD8Async, CUdeviceptr, unsigned char, std::size_t, CUstream)                              \
  X(MemsetD16Async, CUdeviceptr, unsigned short, std::size_t, CUstream)                            \
  X(MemsetD32Async, CUdeviceptr, unsigned, std::size_t, CUstream)                                  \
  X(MemPrefetchAsync, CUdeviceptr, std::size_t, int, CUstream)                                     \
  X(StreamCreateWithPriority, CUstream*, unsigned, int)                                            \
  X(StreamDestroy, CUstream)                                                                       \
  X(StreamGetDevice, CUstream, int*)                                                               \
  X(StreamGetPriority, CUstream, int*)                                                             \
  X(StreamQuery, CUstream)                                                                         \
  X(StreamSynchronize, CUstream)                                                                   \
  X(StreamWaitEvent, CUstream, CUevent, unsigned)                                                  \
  X(StreamAddCallback, CUstream, CUstreamCallback, void*, unsigned)                                \
  X(StreamBeginCapture, CUstream, CUstreamCaptureMode)                                             \
  X(StreamEndCapture, CUstream, CUgraph*)                                                          \
  X(StreamGetCaptureInfo_v2, CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,              \
    const CUgraphNode**, std::size_t*)                                                             \
  X(StreamUpdateCaptureDependencies, CUstream, CUgraphNode*, std::size_t, unsigned)                \
  X(EventCreateWithFlags, CUevent*, unsigned)                                                      \
  X(EventDestroy, CUevent)                                                                         \
  X(EventRecord, CUevent, CUstream)                                                                \
  X(EventQuery, CUevent)                                                                           \
  X(EventElapsedTime, float*, CUevent, CUevent)                                                    \
  X(ModuleLoadData, CUmodule*, const void*)                                                        \
  X(ModuleUnload, CUmodule)                                                                        \
  X(ModuleGetFunction, CUfunction*, CUmodule, const char*)                                         \
  X(ModuleGetGlobal, CUdeviceptr*, std::size_t*, CUmodule, const char*)                            \
  X(FuncGetAttribute, int*, CUfunction_attribute, CUfunction)                                      \
  X(ModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*, CUfunction, int, std::size_t)           \
  X(ModuleOccupancyMaxPotentialBlockSize, int*, int*, CUfunction, std::size_t, int)                \
  X(ModuleLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
    unsigned, CUstream, void**, void**)                                                            \
  X(ModuleLaunchCooperativeKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,   \
    unsigned, unsigned, CUstream, void**)                                                          \
  X(GraphCreate, CUgraph*, unsigned)                                                               \
  X(GraphClone, CUgraph*, CUgraph)                                                                 \
  X(GraphDestroy, CUgraph)                                                                         \
  X(GraphNodeFindInClone, CUgraphNode*, CUgraphNode, CUgraph)                                      \
  X(GraphAddKernelNode, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, const KernelNode*) \
  X(GraphAddMemcpyNode1D, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, CUdeviceptr,     \
    CUdeviceptr, std::size_t, int)                                                                 \
  X(GraphAddMemsetNode, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, const FillNode*)   \
  X(GraphAddEmptyNode, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t)                     \
  X(GraphAddChildGraphNode, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, CUgraph)       \
  X(GraphAddEventRecordNode, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t, CUevent)      \
  X(GraphAddDependencies, CUgraph, const CUgraphNode*, const CUgraphNode*, std::size_t)            \
  X(GraphDestroyNode, CUgraphNode)                                                                 \
  X(GraphGetNodes, CUgraph, CUgraphNode*, std::size_t*)                                            \
  X(GraphGetEdges, CUgraph, CUgraphNode*, CUgraphNode*, std::size_t*)                              \
  X(GraphNodeGetType, CUgraphNode, CUgraphNodeType*)                                               \
  X(GraphKernelNodeGetParams, CUgraphNode, KernelNode*)                                            \
  X(GraphKernelNodeSetParams, CUgraphNode, const KernelNode*)                                      \
  X(GraphInstantiateWithFlags, CUgraphExec*, CUgraph, Flags64)                                     \
  X(GraphLaunch, CUgraphExec, CUstream)                                                            \
  X(GraphExecDestroy, CUgraphExec)                                                                 \
  X(GraphExecKernelNodeSetParams, CUgraphExec, CUgraphNode, const KernelNode*)                     \
  X(GraphExecMemcpyNodeSetParams1D, CUgraphExec, CUgraphNode, CUdeviceptr, CUdeviceptr,            \
    std::size_t, int)                                                                              \
  X(GraphExecMemsetNodeSetParams, CUgraphExec, CUgraphNode, const FillNode*)                       \
  X(GraphExecUpdate, CUgraphExec, CUgraph, CUgraphNode*, int*)                                     \
  X(GraphNodeSetEnabled, CUgraphExec, CUgraphNode, unsigned)                                       \
  X(UserObjectCreate, CUuserObject*, void*, CUhostFn, unsigned, unsigned)                          \
  X(UserObjectRelease, CUuserObject, unsigned)                                                     \
  X(GraphRetainUserObject, CUgraph, CUuserObject, unsigned, unsigned)

// HIP keeps a thread's last error, and PyTorch would take one of gpukit's for its own.
void forget_last_error();

template <class... Parameters>
struct Call {
  CUresult (*pointer)(Parameters...) = nullptr;

  CUresult operator()(Parameters... arguments) const {
    const CUresult result = pointer(arguments...);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) [[unlikely]]
      forget_last_error();
    return result;
  }
};

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `name`
#define GPUKIT_CALL(name, ...) Call<__VA_ARGS__> name;
  GPUKIT_HIP_FUNCTIONS(GPUKIT_CALL)
#undef GPUKIT_CALL

  CUresult (*GetLastError)() = nullptr;
  std::string path;
  std::string version;  // "6.3"
};

// Loads the runtime, once, and starts nothing. Throws "unavailable".
const Api& open_api();

namespace detail {
extern constinit const Api* api;
}

// Once open_api() has succeeded.
inline const Api& api() {
  return *detail::api;
}

}  // namespace gpukit::backend::hip

// The functions of a GPU's driver that the code in this folder calls. They have the types and the
// meaning of CUDA's at the given version. The CUDA backend fills the table with the driver's own,
// and the HIP backend with functions that make HIP's runtime keep the same promises.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>
#include <string_view>

#include "support/basics.hpp"
#include "support/error.hpp"

// The names lack their "cu", since cuda.h makes macros of many of the full ones.
#define GPUKIT_GPU_FUNCTIONS(X)                      \
  X(GetErrorName, 6000)                              \
  X(GetErrorString, 6000)                            \
  X(DeviceGetName, 2000)                             \
  X(DeviceGetUuid, 11040)                            \
  X(DeviceTotalMem, 3020)                            \
  X(DeviceGetAttribute, 2000)                        \
  X(DeviceCanAccessPeer, 4000)                       \
  X(CtxGetCurrent, 4000)                             \
  X(CtxSetCurrent, 4000)                             \
  X(CtxPushCurrent, 4000)                            \
  X(CtxPopCurrent, 4000)                             \
  X(CtxGetLimit, 3010)                               \
  X(CtxSetLimit, 3010)                               \
  X(CtxEnablePeerAccess, 4000)                       \
  X(ThreadExchangeStreamCaptureMode, 10010)          \
  X(MemGetInfo, 3020)                                \
  X(MemAlloc, 3020)                                  \
  X(MemAllocManaged, 6000)                           \
  X(MemFree, 3020)                                   \
  X(MemHostAlloc, 2020)                              \
  X(MemFreeHost, 2000)                               \
  X(MemHostRegister, 6050)                           \
  X(MemHostUnregister, 4000)                         \
  X(MemHostGetDevicePointer, 3020)                   \
  X(PointerGetAttributes, 7000)                      \
  X(MemPoolCreate, 11020)                            \
  X(MemPoolDestroy, 11020)                           \
  X(MemPoolSetAttribute, 11020)                      \
  X(MemPoolGetAttribute, 11020)                      \
  X(MemPoolSetAccess, 11020)                         \
  X(MemPoolTrimTo, 11020)                            \
  X(MemAllocFromPoolAsync, 11020)                    \
  X(MemFreeAsync, 11020)                             \
  X(MemAddressReserve, 10020)                        \
  X(MemAddressFree, 10020)                           \
  X(MemGetAllocationGranularity, 10020)              \
  X(MemCreate, 10020)                                \
  X(MemRelease, 10020)                               \
  X(MemMap, 10020)                                   \
  X(MemUnmap, 10020)                                 \
  X(MemSetAccess, 10020)                             \
  X(MemExportToShareableHandle, 10020)               \
  X(MemImportFromShareableHandle, 10020)             \
  X(IpcGetEventHandle, 4010)                         \
  X(IpcOpenEventHandle, 4010)                        \
  X(MemcpyAsync, 4000)                               \
  X(MemcpyPeerAsync, 4000)                           \
  X(Memcpy3DAsync, 3020)                             \
  X(Memcpy3DPeerAsync, 4000)                         \
  X(MemsetD8Async, 3020)                             \
  X(MemsetD16Async, 3020)                            \
  X(MemsetD32Async, 3020)                            \
  X(MemPrefetchAsync, 8000)                          \
  X(StreamCreateWithPriority, 5050)                  \
  X(StreamDestroy, 4000)                             \
  X(StreamGetCtx, 9020)                              \
  X(StreamGetPriority, 5050)                         \
  X(StreamQuery, 2000)                               \
  X(StreamSynchronize, 2000)                         \
  X(StreamWaitEvent, 3020)                           \
  X(StreamAddCallback, 5000)                         \
  X(StreamBeginCapture, 10010)                       \
  X(StreamUpdateCaptureDependencies, 12030)          \
  X(StreamEndCapture, 10000)                         \
  X(StreamGetCaptureInfo, 12030)                     \
  X(EventCreate, 2000)                               \
  X(EventDestroy, 4000)                              \
  X(EventRecord, 2000)                               \
  X(EventRecordWithFlags, 11010)                     \
  X(EventQuery, 2000)                                \
  X(EventSynchronize, 2000)                          \
  X(EventElapsedTime, 2000)                          \
  X(ModuleUnload, 2000)                              \
  X(ModuleGetFunction, 2000)                         \
  X(ModuleGetGlobal, 3020)                           \
  X(FuncGetName, 12030)                              \
  X(FuncGetAttribute, 2020)                          \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(OccupancyMaxPotentialBlockSize, 6050)            \
  X(GraphCreate, 10000)                              \
  X(GraphClone, 10000)                               \
  X(GraphNodeFindInClone, 10000)                     \
  X(GraphAddKernelNode, 12000)                       \
  X(GraphAddMemcpyNode, 10000)                       \
  X(GraphAddMemsetNode, 10000)                       \
  X(GraphAddEmptyNode, 10000)                        \
  X(GraphAddChildGraphNode, 10000)                   \
  X(GraphAddDependencies, 12030)                     \
  X(GraphDestroyNode, 10000)                         \
  X(GraphKernelNodeSetParams, 12000)                 \
  X(GraphInstantiateWithFlags, 11040)                \
  X(GraphLaunch, 10000)                              \
  X(GraphDestroy, 10000)                             \
  X(GraphExecDestroy, 10000)                         \
  X(GraphExecKernelNodeSetParams, 12000)             \
  X(GraphExecMemcpyNodeSetParams, 10020)             \
  X(GraphExecMemsetNodeSetParams, 10020)             \
  X(GraphExecUpdate, 12000)                          \
  X(GraphNodeSetEnabled, 11060)                      \
  X(GraphGetNodes, 10000)                            \
  X(GraphGetEdges, 12030)                            \
  X(GraphNodeGetType, 10000)                         \
  X(GraphKernelNodeGetParams, 12000)                 \
  X(UserObjectCreate, 11030)                         \
  X(UserObjectRelease, 11030)                        \
  X(GraphRetainUserObject, 11030)

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `name`
#define GPUKIT_GPU_ENTRY(name, version) \
  gpu::Entry<PFN_cu##name##_v##version> name{this, "cu" #name, version};
// NOLINTEND(bugprone-macro-parentheses)

namespace gpukit::backend::gpu {

struct Driver;

[[noreturn]] void fail_call(const Driver& driver, CUresult result, const char* name);
[[noreturn]] void fail_missing(const Driver& driver, const char* name, int version);

template <class Pointer>
struct Entry {
  const Driver* driver;
  const char* name;
  int version;
  Pointer pointer = nullptr;

  explicit operator bool() const { return pointer != nullptr; }

  // Throws unless it succeeds.
  template <class... Args>
  void operator()(Args... args) const {
    check(result(args...));
  }

  // For results that the caller tells apart.
  template <class... Args>
  [[nodiscard]] CUresult result(Args... args) const {
    if (pointer == nullptr) [[unlikely]]
      fail_missing(*driver, name, version);
    return pointer(args...);
  }

  void check(CUresult result) const {
    if (result != CUDA_SUCCESS) [[unlikely]]
      fail_call(*driver, result, name);
  }
};

struct Driver : support::Immovable {
  Driver(const char* its_title, const char* its_prefix) : title(its_title), prefix(its_prefix) {}

  // The error for a result of the function `name`.
  [[nodiscard]] support::Error error(CUresult result, std::string_view name) const;
  [[nodiscard]] std::string describe(CUresult result) const;

  GPUKIT_GPU_FUNCTIONS(GPUKIT_GPU_ENTRY)

  const char* title;   // "CUDA"
  const char* prefix;  // of its devices' ids: "cuda"
  std::string path;
  int pool_priority = 0;  // of the stream that a Pool allocates on
};

// "12.4" for 12040.
std::string version_text(int version);

}  // namespace gpukit::backend::gpu

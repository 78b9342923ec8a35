// The CUDA driver, opened on first use. Each function is asked for at a fixed version, none newer
// than 12.4, so that the headers of the build do not decide which drivers work.
#pragma once

#include <string>
#include <string_view>

#include "backend/gpu/driver.hpp"

// Those that only this backend calls.
#define GPUKIT_CUDA_FUNCTIONS(X)        \
  X(Init, 2000)                         \
  X(DriverGetVersion, 2020)             \
  X(DeviceGetCount, 2000)               \
  X(DeviceGet, 2000)                    \
  X(DevicePrimaryCtxRetain, 7000)       \
  X(DevicePrimaryCtxRelease, 11000)     \
  X(DevicePrimaryCtxGetState, 7000)     \
  X(CtxCreate, 3020)                    \
  X(CtxDestroy, 4000)                   \
  X(CtxGetDevice, 2000)                 \
  X(CtxSynchronize, 2000)               \
  X(Array3DCreate, 3020)                \
  X(ArrayDestroy, 2000)                 \
  X(TexObjectCreate, 5000)              \
  X(TexObjectDestroy, 5000)             \
  X(SurfObjectCreate, 5000)             \
  X(SurfObjectDestroy, 5000)            \
  X(TensorMapEncodeTiled, 12000)        \
  X(DeviceGetDevResource, 12040)        \
  X(DevSmResourceSplitByCount, 12040)   \
  X(DevResourceGenerateDesc, 12040)     \
  X(GreenCtxCreate, 12040)              \
  X(GreenCtxDestroy, 12040)             \
  X(CtxFromGreenCtx, 12040)             \
  X(FuncLoad, 12040)                    \
  X(StreamBeginCaptureToGraph, 12030)   \
  X(ModuleLoadDataEx, 2010)             \
  X(ModuleGetFunctionCount, 12040)      \
  X(ModuleEnumerateFunctions, 12040)    \
  X(FuncGetParamInfo, 12040)            \
  X(FuncSetAttribute, 9000)             \
  X(LaunchKernel, 4000)                 \
  X(LaunchKernelEx, 11060)              \
  X(GraphAddNode, 12030)                \
  X(GraphKernelNodeSetAttribute, 11000) \
  X(GraphKernelNodeGetAttribute, 11000) \
  X(GraphUpload, 11010)                 \
  X(GraphConditionalHandleCreate, 12030)

namespace gpukit::backend::cuda {

struct Driver : gpu::Driver {
  Driver() : gpu::Driver("CUDA", "cuda") {}

  GPUKIT_CUDA_FUNCTIONS(GPUKIT_GPU_ENTRY)

  PFN_cuGetProcAddress_v12000 get_address = nullptr;
  std::string version;     // the newest CUDA that it supports
  int version_number = 0;  // the same, as 13000
};

// Loads and initialises the driver, once. Throws why it cannot be used.
const Driver& open_driver();

std::string why_no_device();

// As gpukit_device_get_function().
void* find_function(const std::string& name, std::uint32_t version);

namespace detail {
extern constinit const Driver* driver;
}

// Once open_driver() has succeeded, as it has wherever there is a device.
inline const Driver& cu() {
  return *detail::driver;
}

// The error for a result of the function `name`.
inline support::Error make_error(CUresult result, std::string_view name) {
  return cu().error(result, name);
}

}  // namespace gpukit::backend::cuda

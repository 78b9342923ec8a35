#include "backend/hip/driver/driver.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "backend/hip/faults.hpp"
#include "support/environment.hpp"
#include "support/process.hpp"

namespace gpukit::backend::hip {
namespace {

std::string why_no_gpu() {
  constexpr auto start = "ROCm finds no AMD GPU";
  if (access("/dev/kfd", R_OK | W_OK) != 0) {
    return support::format(
        "{}: {}", start,
        errno == ENOENT
            ? "there is no /dev/kfd; load the amdgpu driver, or in a container pass the GPU through"
            : "this user may not open /dev/kfd; join its group, which is render or video");
  }
  for (const char* variable :
       {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    if (const auto value = support::environment(variable))
      return support::format("{}, with {} set to \"{}\"", start, variable, *value);
  }
  return support::format("{}; see whether rocminfo lists one", start);
}

CUresult describe_error(CUresult result, const char** text) {
  const char* fault = result == CUDA_ERROR_ASSERT ? last_fault_text() : nullptr;
  if (fault == nullptr) return api().DrvGetErrorString(result, text);
  *text = fault;
  return CUDA_SUCCESS;
}

// The runtime would free the code under kernels that run on after a fault.
CUresult unload_module(CUmodule module) {
  return has_faulted(current_ordinal()) ? CUDA_SUCCESS : api().ModuleUnload(module);
}

void bind_devices_and_code(gpu::Driver& to) {
  GPUKIT_BIND_AS(GetErrorName, DrvGetErrorName);
  bind(to.GetErrorString, "hipDrvGetErrorString", describe_error);
  GPUKIT_BIND(DeviceGetName);
  GPUKIT_BIND(DeviceGetUuid);
  GPUKIT_BIND(DeviceTotalMem);
  GPUKIT_BIND(DeviceGetAttribute);
  GPUKIT_BIND(DeviceCanAccessPeer);

  bind(to.ModuleUnload, "hipModuleUnload", unload_module);
  GPUKIT_BIND(ModuleGetFunction);
  GPUKIT_BIND(ModuleGetGlobal);
  GPUKIT_BIND(FuncGetAttribute);
  GPUKIT_BIND_AS(OccupancyMaxActiveBlocksPerMultiprocessor,
                 ModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  // HIP's would go past the kernel's launch bounds.
  bind(
      to.OccupancyMaxPotentialBlockSize, "hipModuleOccupancyMaxPotentialBlockSize",
      [](int* blocks, int* threads, CUfunction function, auto, std::size_t shared_bytes, int most) {
        if (most == 0)
          api().FuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
        return api().ModuleOccupancyMaxPotentialBlockSize(blocks, threads, function, shared_bytes,
                                                          most);
      });
}

}  // namespace

Driver::Driver() : gpu::Driver("HIP", "hip") {
  path = open_api().path;
  // A device's streams of one priority share four queues, so this one seldom waits behind others.
  pool_priority = -1;
  bind_devices_and_code(*this);
  bind_contexts(*this);
  bind_memory(*this);
  bind_mappings(*this);
  bind_streams(*this);
  bind_captures(*this);
  bind_graphs(*this);

  int count = 0;
  CUresult result = api().Init(0);
  if (result == CUDA_SUCCESS) result = api().GetDeviceCount(&count);
  support::shut_down_first_at_exit();
  // ROCm gives the second if the kernel's driver is missing.
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_INVALID_DEVICE ||
      (result == CUDA_SUCCESS && count == 0)) {
    throw support::Error{GPUKIT_ERROR_NOT_FOUND, why_no_gpu(), result};
  }
  contexts.resize(static_cast<std::size_t>(count));
  for (int ordinal = 0; result == CUDA_SUCCESS && ordinal < count; ++ordinal)
    result = api().DevicePrimaryCtxRetain(&contexts[static_cast<std::size_t>(ordinal)], ordinal);
  if (result != CUDA_SUCCESS) {
    throw support::Error{
        GPUKIT_ERROR_UNAVAILABLE,
        support::format("the HIP runtime {} does not start: {}; see whether rocminfo works", path,
                        describe(result)),
        result};
  }
  watch_for_faults(count);
}

int Driver::ordinal_of(CUcontext context) const {
  const auto found = std::ranges::find(contexts, context);
  return found != contexts.end() ? static_cast<int>(found - contexts.begin()) : -1;
}

const Driver& driver() {
  return support::immortal<Driver>();
}

void check_thread_count(const std::array<unsigned, 3>& grid, const std::array<unsigned, 3>& block) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t threads = std::uint64_t{grid[axis]} * block[axis];
    if (threads <= UINT32_MAX) [[likely]]
      continue;
    support::fail(
        GPUKIT_ERROR_INVALID_ARGUMENT,
        "a launch of {} threads along {} exceeds HIP's limit of {}; loop in the kernel, or "
        "use another axis too",
        threads, "xyz"[axis], UINT32_MAX);
  }
}

}  // namespace gpukit::backend::hip

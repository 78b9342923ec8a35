#include "backend/gpu/driver.hpp"

namespace gpukit::backend::gpu {
namespace {

// Newer than the oldest headers that gpukit builds with.
constexpr int error_contained = 226;
constexpr int error_tensor_memory_leak = 721;

gpukit_status status_of(CUresult result) {
  switch (static_cast<int>(result)) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: return GPUKIT_ERROR_INVALID_ARGUMENT;
    case CUDA_ERROR_OUT_OF_MEMORY: return GPUKIT_ERROR_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_UNSUPPORTED_LIMIT:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED: return GPUKIT_ERROR_UNSUPPORTED;
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return GPUKIT_ERROR_UNAVAILABLE;
    case CUDA_ERROR_NOT_PERMITTED: return GPUKIT_ERROR_PERMISSION;
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_CONTEXT_ALREADY_IN_USE: return GPUKIT_ERROR_BUSY;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
    case CUDA_ERROR_SHARED_OBJECT_INIT_FAILED: return GPUKIT_ERROR_INVALID_IMAGE;
    case CUDA_ERROR_ILLEGAL_STATE:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_MERGE:
    case CUDA_ERROR_STREAM_CAPTURE_UNMATCHED:
    case CUDA_ERROR_STREAM_CAPTURE_UNJOINED:
    case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
    case CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD:
    case CUDA_ERROR_CAPTURED_EVENT: return GPUKIT_ERROR_INVALID_STATE;
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case error_contained:
    case error_tensor_memory_leak: return GPUKIT_ERROR_DEVICE_FAULT;
    default: return GPUKIT_ERROR_DRIVER;
  }
}

}  // namespace

std::string version_text(int version) {
  return support::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (GetErrorName) (void)GetErrorName.result(result, &name);
  if (GetErrorString) (void)GetErrorString.result(result, &text);
  if (name == nullptr || text == nullptr)
    return support::format("{} error {}", title, static_cast<int>(result));
  return support::format("{} ({})", text, name);
}

support::Error Driver::error(CUresult result, std::string_view name) const {
  const gpukit_status status = status_of(result);
  // A fault is a kernel's doing, not that of the call that happens to report it.
  const std::string cause = describe(result);
  return {status,
          status == GPUKIT_ERROR_DEVICE_FAULT ? cause : support::format("{}: {}", name, cause),
          result};
}

void fail_call(const Driver& driver, CUresult result, const char* name) {
  throw driver.error(result, name);
}

void fail_missing(const Driver& driver, const char* name, int version) {
  support::fail(GPUKIT_ERROR_UNAVAILABLE,
                "the {} driver {} lacks {} (of CUDA {}); update the driver", driver.title,
                driver.path, name, version_text(version));
}

}  // namespace gpukit::backend::gpu

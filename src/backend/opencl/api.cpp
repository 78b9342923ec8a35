#include "backend/opencl/api.hpp"

#include <algorithm>
#include <array>

#include "support/shared_library.hpp"

namespace gpukit::backend::opencl {
namespace {

// What NVIDIA's driver answers once a kernel has used a bad address.
constexpr cl_int nvidia_fault = -9999;

struct KnownCode {
  cl_int code;
  const char* name;
  gpukit_status status;
};

#define GPUKIT_CODE(code, status)      \
  KnownCode {                          \
    code, #code, GPUKIT_ERROR_##status \
  }
constexpr std::array known_codes{
    GPUKIT_CODE(CL_DEVICE_NOT_AVAILABLE, UNAVAILABLE),
    GPUKIT_CODE(CL_COMPILER_NOT_AVAILABLE, UNAVAILABLE),
    GPUKIT_CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
    GPUKIT_CODE(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    GPUKIT_CODE(CL_INVALID_BUFFER_SIZE, OUT_OF_MEMORY),
    GPUKIT_CODE(CL_OUT_OF_RESOURCES, DRIVER),
    GPUKIT_CODE(CL_INVALID_COMMAND_QUEUE, DRIVER),
    GPUKIT_CODE(CL_INVALID_OPERATION, DRIVER),
    GPUKIT_CODE(CL_BUILD_PROGRAM_FAILURE, COMPILE),
    GPUKIT_CODE(CL_INVALID_BUILD_OPTIONS, COMPILE),
    GPUKIT_CODE(CL_INVALID_BINARY, INVALID_IMAGE),
    GPUKIT_CODE(CL_INVALID_KERNEL_NAME, NOT_FOUND),
    GPUKIT_CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE_FAULT),
    GPUKIT_CODE(CL_INVALID_VALUE, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_MEM_OBJECT, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_SAMPLER, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_ARG_VALUE, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_ARG_SIZE, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_WORK_GROUP_SIZE, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_WORK_ITEM_SIZE, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_INVALID_GLOBAL_WORK_SIZE, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET, INVALID_ARGUMENT),
    GPUKIT_CODE(CL_MEM_COPY_OVERLAP, INVALID_ARGUMENT),
    KnownCode{nvidia_fault, "an illegal address", GPUKIT_ERROR_DEVICE_FAULT},
};
#undef GPUKIT_CODE

const KnownCode* find_code(cl_int code) {
  const auto* const found = std::ranges::find(known_codes, code, &KnownCode::code);
  return found != known_codes.end() ? found : nullptr;
}

support::SharedLibrary open_loader() {
  try {
    return support::SharedLibrary{std::array<std::string, 1>{"libOpenCL.so.1"}};
  } catch (const support::Error& error) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "no OpenCL loader: {}; install one (ocl-icd) and your device's OpenCL driver",
                  error.what());
  }
}

Api load_api() {
  const support::SharedLibrary library = open_loader();
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(library.symbol(name));
    if (function == nullptr) {
      support::fail(GPUKIT_ERROR_UNAVAILABLE,
                    "{} lacks {}; install a loader for OpenCL 1.2 or later", library.path(), name);
    }
  };
  Api api;
#define GPUKIT_FIND(name) find(api.name, "cl" #name);
  GPUKIT_OPENCL_FUNCTIONS(GPUKIT_FIND)
#undef GPUKIT_FIND
  api.path = library.path();
  return api;
}

}  // namespace

const Api& cl() {
  static const Api* const api = new Api{load_api()};
  return *api;
}

std::string name_of(cl_int code) {
  const KnownCode* known = find_code(code);
  return known != nullptr ? known->name : support::format("OpenCL error {}", code);
}

support::Error error_of(cl_int code, std::string_view action) {
  const KnownCode* known = find_code(code);
  return {known != nullptr ? known->status : gpukit_status{GPUKIT_ERROR_DRIVER},
          support::format("cannot {}: {}", action, name_of(code)), code};
}

}  // namespace gpukit::backend::opencl

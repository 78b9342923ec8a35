#include "backend/hip/api.hpp"

#include "backend/hip/rocm.hpp"
#include "support/basics.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace gpukit::backend::hip {

constinit const Api* detail::api = nullptr;

namespace {

struct OpenedApi : Api {
  OpenedApi() {
    support::forbid_fork();
    const support::SharedLibrary library = find_rocm_library("libamdhip64").open();
    path = library.path();
    const auto look_up = [&]<class Function>(Function*& pointer, const char* name) {
      pointer = reinterpret_cast<Function*>(rocm_symbol(library, name));
    };

    // One that the process had loaded may be of any release, whatever its file is called.
    CUresult (*get_version)(int*) = nullptr;
    look_up(get_version, "hipRuntimeGetVersion");
    int number = 0;
    get_version(&number);
    const int major = number / 10'000'000;
    if (major != 6 && major != 7) {
      support::fail(GPUKIT_ERROR_UNAVAILABLE,
                    "{} is of ROCm {}, whose ABI is another; use ROCm 6 or 7", path, major);
    }
    version = support::format("{}.{}", major, number / 100'000 % 100);

    look_up(GetLastError, "hipGetLastError");
#define GPUKIT_LOOK_UP(name, ...) look_up((name).pointer, "hip" #name);
    GPUKIT_HIP_FUNCTIONS(GPUKIT_LOOK_UP)
#undef GPUKIT_LOOK_UP
    detail::api = this;
  }
};

}  // namespace

const Api& open_api() {
  return support::immortal<OpenedApi>();
}

void forget_last_error() {
  api().GetLastError();
}

}  // namespace gpukit::backend::hip

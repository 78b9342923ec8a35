#include "backend/cuda/driver.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include "support/basics.hpp"
#include "support/environment.hpp"
#include "support/process.hpp"
#include "support/shared_library.hpp"

namespace gpukit::backend::cuda {

constinit const Driver* detail::driver = nullptr;

namespace {

using gpu::version_text;
using support::Error;
using support::fail;

support::SharedLibrary open_library() {
  try {
    return support::SharedLibrary{std::array<std::string, 1>{"libcuda.so.1"}};
  } catch (const Error& error) {
    fail(GPUKIT_ERROR_UNAVAILABLE,
         "no CUDA driver: {}; install NVIDIA's driver, or in a container pass the GPU through",
         error.what());
  }
}

[[noreturn]] void fail_to_start(const Driver& driver, CUresult result) {
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    throw Error{
        GPUKIT_ERROR_UNAVAILABLE,
        support::format("{} is the toolkit's stub, not a CUDA driver; take its folder off the "
                        "library path, and install NVIDIA's driver",
                        driver.path),
        result};
  }
  if (result == CUDA_ERROR_NO_DEVICE) throw Error{GPUKIT_ERROR_NOT_FOUND, why_no_device(), result};
  const char* hint = result == CUDA_ERROR_NOT_INITIALIZED
                         ? "was this process forked from one that uses CUDA?"
                         : "see whether nvidia-smi works";
  throw Error{GPUKIT_ERROR_UNAVAILABLE,
              support::format("the CUDA driver {} does not start: {}; {}", driver.path,
                              driver.describe(result), hint),
              result};
}

void look_up_functions(const support::SharedLibrary& library, Driver& driver) {
  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(library.symbol("cuGetProcAddress_v2"));
  if (get_address == nullptr) {
    fail(GPUKIT_ERROR_UNAVAILABLE,
         "the CUDA driver {} lacks cuGetProcAddress_v2, so it is older than CUDA 12; update it",
         driver.path);
  }
  driver.get_address = get_address;
  const auto look_up = [&](auto& entry) {
    void* address = nullptr;
    const CUresult result = get_address(entry.name, &address, entry.version,
                                        CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (result == CUDA_ERROR_STUB_LIBRARY) fail_to_start(driver, result);
    if (result == CUDA_SUCCESS) entry.pointer = reinterpret_cast<decltype(entry.pointer)>(address);
  };
#define GPUKIT_LOOK_UP(name, version) look_up(driver.name);
  GPUKIT_GPU_FUNCTIONS(GPUKIT_LOOK_UP)
  GPUKIT_CUDA_FUNCTIONS(GPUKIT_LOOK_UP)
#undef GPUKIT_LOOK_UP
}

void start(Driver& driver) {
  support::forbid_fork();
  const support::SharedLibrary library = open_library();
  driver.path = library.path();
  detail::driver = &driver;
  look_up_functions(library, driver);
  int version = 0;
  CUresult result = driver.DriverGetVersion.result(&version);
  driver.version = version_text(version);
  driver.version_number = version;
  if (result == CUDA_SUCCESS) result = driver.Init.result(0U);
  if (result != CUDA_SUCCESS) fail_to_start(driver, result);
  support::shut_down_first_at_exit();
}

}  // namespace

std::string why_no_device() {
  const auto visible = support::environment("CUDA_VISIBLE_DEVICES");
  if (!visible) return "the CUDA driver finds no GPU";
  return support::format("the CUDA driver finds no GPU, with CUDA_VISIBLE_DEVICES set to \"{}\"",
                         *visible);
}

void* find_function(const std::string& name, std::uint32_t version) {
  constexpr int oldest_supported = 12040;
  const int wanted = version != 0 ? static_cast<int>(std::min<std::uint32_t>(version, INT32_MAX))
                                  : oldest_supported;
  if (wanted > cu().version_number) {
    fail(GPUKIT_ERROR_UNAVAILABLE,
         "{} is asked for as of CUDA {}, but the driver supports {}; ask for the version that "
         "brought its signature",
         name, version_text(wanted), cu().version);
  }
  void* address = nullptr;
  const CUresult result =
      cu().get_address(name.c_str(), &address, wanted, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  if (result != CUDA_SUCCESS || address == nullptr) {
    fail(GPUKIT_ERROR_NOT_FOUND,
         "the driver has no function \"{}\" as of CUDA {}; give the name with no suffix such as "
         "_v2, and a version that has it",
         name, version_text(wanted));
  }
  return address;
}

const Driver& open_driver() {
  struct Opened {
    std::mutex mutex;
    bool tried = false;
    Driver driver;
    std::optional<Error> problem;
  };
  auto& opened = support::immortal<Opened>();
  const std::scoped_lock lock{opened.mutex};
  try {
    if (!opened.tried) start(opened.driver);
  } catch (const Error& error) {
    opened.problem = error;
  }
  opened.tried = true;
  if (opened.problem) throw Error{*opened.problem};
  return opened.driver;
}

}  // namespace gpukit::backend::cuda

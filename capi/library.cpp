// status.h and library.h.
#include <algorithm>
#include <array>
#include <deque>
#include <mutex>

#include "backend/device.hpp"
#include "capi/structs.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

struct Probe {
  backend::Dependency dependency;
  std::mutex mutex{};
  bool done = false;
  backend::Dependency::Found found{};
  std::string problem{};
};

struct Probes {
  Probes() {
    for (backend::Platform* platform : backend::platforms()) {
      for (auto& dependency : platform->dependencies()) all.emplace_back().dependency = dependency;
    }
  }

  std::deque<Probe> all;
};

std::deque<Probe>& probes() {
  return support::immortal<Probes>().all;
}

void open_once(Probe& probe) {
  const std::scoped_lock lock{probe.mutex};
  if (probe.done) return;
  try {
    probe.found = probe.dependency.open();
  } catch (const support::Error& error) {
    probe.problem = error.what();
  }
  probe.done = true;
}

}  // namespace

const char* gpukit_status_name(gpukit_status status) {
  constexpr std::array names{
      "GPUKIT_OK",
      "GPUKIT_ERROR_INVALID_ARGUMENT",
      "GPUKIT_ERROR_INVALID_HANDLE",
      "GPUKIT_ERROR_INVALID_STATE",
      "GPUKIT_ERROR_NOT_FOUND",
      "GPUKIT_ERROR_UNSUPPORTED",
      "GPUKIT_ERROR_UNAVAILABLE",
      "GPUKIT_ERROR_OUT_OF_MEMORY",
      "GPUKIT_ERROR_COMPILE",
      "GPUKIT_ERROR_INVALID_IMAGE",
      "GPUKIT_ERROR_DEVICE_FAULT",
      "GPUKIT_ERROR_PERMISSION",
      "GPUKIT_ERROR_BUSY",
      "GPUKIT_ERROR_TIMEOUT",
      "GPUKIT_ERROR_DRIVER",
      "GPUKIT_ERROR_OVERRUN",
      "GPUKIT_ERROR_CHECK",
      "GPUKIT_ERROR_COMMUNICATOR",
  };
  const auto index = static_cast<std::size_t>(status);
  return index < names.size() ? names[index] : "GPUKIT_ERROR_UNKNOWN";
}

gpukit_status gpukit_last_error_status(void) {
  const ThreadState* thread = detail::thread_state;
  return thread != nullptr ? thread->error_status : GPUKIT_OK;
}

const char* gpukit_last_error_message(void) {
  const ThreadState* thread = detail::thread_state;
  return thread != nullptr ? thread->error_message.c_str() : "";
}

int64_t gpukit_last_error_native_code(void) {
  const ThreadState* thread = detail::thread_state;
  return thread != nullptr ? thread->error_native_code : 0;
}

uint32_t gpukit_version(void) {
  return GPUKIT_VERSION_MAJOR * 1000000 + GPUKIT_VERSION_MINOR * 1000 + GPUKIT_VERSION_PATCH;
}

const char* gpukit_version_string(void) {
  return GPUKIT_BUILD_VERSION;
}

gpukit_status gpukit_dependency_count(uint32_t* count) {
  return get(count, [](Pins&) { return static_cast<uint32_t>(probes().size()); });
}

gpukit_status gpukit_dependency_get_info(uint32_t index, gpukit_dependency_info* info) {
  return describe(info, [&](Pins&) {
    check_index(index, probes().size(), "dependency");
    Probe& probe = probes()[index];
    open_once(probe);
    return gpukit_dependency_info{.struct_size = 0,
                                  .available = probe.problem.empty(),
                                  .name = probe.dependency.name,
                                  .version = probe.found.version.c_str(),
                                  .path = probe.found.path.c_str(),
                                  .problem = probe.problem.c_str()};
  });
}

gpukit_status gpukit_dependency_find(const char* name, uint32_t* index) {
  return get(index, [&](Pins&) {
    std::vector<std::string> names;
    for (const Probe& probe : probes()) names.emplace_back(probe.dependency.name);
    const auto found = std::ranges::find(names, required(name, "name"));
    if (found == names.end()) {
      support::fail(GPUKIT_ERROR_NOT_FOUND, "no dependency \"{}\"; there is: {}", name,
                    support::join(names));
    }
    return static_cast<uint32_t>(found - names.begin());
  });
}

gpukit_status gpukit_log_set_callback(gpukit_log_callback callback, void* user_data) {
  return call([&](Pins&) { support::set_log_callback(callback, user_data); });
}

gpukit_status gpukit_log_write(gpukit_log_level level, const char* message) {
  return call([&](Pins&) {
    if (level != GPUKIT_LOG_WARNING && level != GPUKIT_LOG_INFO) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} is no log level that this version knows",
                    level);
    }
    support::write_message(level, required(message, "message"));
  });
}

void gpukit_shutdown(void) {
  support::shut_down();
}

#include "support/environment.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string_view>

namespace gpukit::support {
namespace {

unsigned affinity_cpus() {
  cpu_set_t set;
  if (sched_getaffinity(getpid(), sizeof set, &set) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&set));
  }
  return static_cast<unsigned>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

// An unlimited quota is "max" or -1, and a missing file reads as 0.
unsigned quota_cpus(std::istream& quota_file, std::istream& period_file) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  quota_file >> quota;
  period_file >> period;
  return quota > 0 && period > 0 ? static_cast<unsigned>((quota + period - 1) / period) : UINT_MAX;
}

std::string own_cgroup() {
  std::ifstream groups{"/proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) return line.substr(3);
  }
  return "/";
}

unsigned cgroup_cpus() {
  std::ifstream v1_quota{"/sys/fs/cgroup/cpu/cpu.cfs_quota_us"};
  std::ifstream v1_period{"/sys/fs/cgroup/cpu/cpu.cfs_period_us"};
  unsigned cpus = quota_cpus(v1_quota, v1_period);
  for (std::string group = own_cgroup();; group.resize(group.rfind('/'))) {
    std::ifstream limits{"/sys/fs/cgroup" + group + "/cpu.max"};
    cpus = std::min(cpus, quota_cpus(limits, limits));
    if (group.empty()) return cpus;
  }
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = secure_getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

bool environment_flag(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && *value != '\0' && std::string_view{value} != "0";
}

unsigned allowed_cpus() {
  return std::max(1U, std::min(affinity_cpus(), cgroup_cpus()));
}

}  // namespace gpukit::support

#pragma once

#include <optional>
#include <string>

namespace gpukit::support {

// A variable's value, which may be empty. A set-user-ID program sees none.
std::optional<std::string> environment(const char* name);

// Whether a variable is set to something other than "" or "0".
bool environment_flag(const char* name);

// The CPUs that this process may use, given its affinity and its cgroup's quota. At least 1.
unsigned allowed_cpus();

}  // namespace gpukit::support

// What the helpers and main() tell each other.
#pragma once

#include <string>

namespace test::runner {

constexpr const char* child_variable = "GPUKIT_TEST_CHILD";
constexpr int skipped_exit_code = 77;  // as Meson reads it

// Why the running test case was skipped; "" if it was not.
inline std::string skip_reason;

// If set, returns why no test case of this program can run, or "".
inline std::string (*obstacle)() = nullptr;

}  // namespace test::runner

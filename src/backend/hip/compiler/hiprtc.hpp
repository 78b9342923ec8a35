// The hiprtc library, opened on first use.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backend/hip/image/target.hpp"
#include "backend/hip/rocm.hpp"

namespace gpukit::backend::hip {

// What can be known of hiprtc without loading it.
struct HiprtcFiles {
  HiprtcFiles();  // throws "unavailable"

  RocmLibrary library;
  std::vector<std::string> include_folders;  // of ROCm's headers; none if it has none
  std::string identity;
};

const HiprtcFiles& hiprtc_files();

// Loads hiprtc, or throws "unavailable". The version is that in its file's name, since the library
// gives the same one in every release.
std::string hiprtc_version();

// Throws "unsupported", with the targets that there are. hiprtc would end the process.
void check_target(const compile::AmdTarget& target);

struct HiprtcRun {
  int result = 0;  // a hiprtcResult
  std::string log;
  std::string code;                  // empty if it failed
  std::vector<std::string> symbols;  // of the names
};

// A refusal is not an exception.
HiprtcRun run_hiprtc(const compile::AmdTarget& target, const std::string& text,
                     std::vector<std::string> options, std::span<const std::string> names);

}  // namespace gpukit::backend::hip

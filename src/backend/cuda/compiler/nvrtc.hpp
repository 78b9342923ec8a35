// The NVRTC library, opened on first use.
#pragma once

#include <nvrtc.h>

#include <span>
#include <string>
#include <vector>

#include "compile/compiler.hpp"
#include "support/basics.hpp"

namespace gpukit::backend::cuda {

// What can be known of NVRTC without loading it.
struct NvrtcFiles {
  NvrtcFiles();  // throws "unavailable"

  std::string path;
  std::vector<std::string> include_folders;
  std::string identity;
};

const NvrtcFiles& nvrtc_files();

struct NvrtcFacts {
  int major = 0;
  int minor = 0;
  std::string version;
  std::vector<int> architectures;  // in rising order; never empty

  [[nodiscard]] bool is_at_least(int its_major, int its_minor) const {
    return major > its_major || (major == its_major && minor >= its_minor);
  }
};

// Loads NVRTC, or throws "unavailable".
const NvrtcFacts& nvrtc_facts();

// One run of the compiler.
class Program : support::Immovable {
 public:
  Program(const std::string& name, const std::string& text,
          std::span<const compile::Header> headers);
  ~Program();

  // `names` are expressions whose symbols symbol_of() will give. A refusal is not an exception.
  nvrtcResult compile(std::span<const std::string> options, std::span<const std::string> names);

  [[nodiscard]] std::string log() const;
  [[nodiscard]] std::string output(gpukit_format format) const;
  [[nodiscard]] std::string symbol_of(const std::string& name) const;

 private:
  nvrtcProgram program_ = nullptr;
};

}  // namespace gpukit::backend::cuda

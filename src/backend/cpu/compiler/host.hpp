// The host's C++ compiler as a program: finding it, and running it in a folder of its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/basics.hpp"

namespace gpukit::backend::cpu {

using Words = std::vector<std::string>;

// The parts of a list such as PATH, but for empty ones.
Words split_folders(std::string_view list);

// From GPUKIT_CXX or PATH. Throws "unavailable".
std::string find_host_compiler();

struct Outcome {
  bool succeeded = false;
  std::string output;  // standard output and standard error
};

// With no shell, no input, and messages in English.
Outcome run_program(const Words& command);

// A private temporary folder, removed with all that it holds.
class Workspace : support::Immovable {
 public:
  Workspace();
  ~Workspace();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string path(std::string_view name) const;
  // Creates the folders on the way. Returns its path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::string folder_;
};

}  // namespace gpukit::backend::cpu

// Turns preprocessed CUDA C++ into C++, by rewriting the few words that a macro cannot. Every line
// keeps its number.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpukit::backend::cpu {

struct Translation {
  std::string text;
  std::vector<std::string> templates;  // kernel templates, without their namespaces
  std::vector<std::string> files;      // that the preprocessor entered
};

// The array that every `extern __shared__` one is linked to.
constexpr std::string_view dynamic_shared_symbol = "gpukit_cpu_dynamic_shared";

Translation translate(std::string_view preprocessed);

// A declaration that adds what `address` points to, a kernel or a variable, to the object's
// entries.
std::string entry_for(std::string_view address, int name_index, std::size_t position);

}  // namespace gpukit::backend::cpu

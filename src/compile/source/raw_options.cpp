#include "compile/source/raw_options.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace gpukit::compile {
namespace {

using Words = std::vector<std::string>;
using Names = std::initializer_list<std::string_view>;

// One raw option, as "-name", "--name=value", "-Nvalue", or with its value in the next word.
class Option {
 public:
  Option(const Words& words, std::size_t& index) : words_(words), index_(index) {
    std::string_view word = words[index];
    const auto dashes = std::min(word.find_first_not_of('-'), word.size());
    if (dashes == 0) return;
    word.remove_prefix(dashes);
    const bool letter = dashes == 1 && word.find_first_of("DUI") == 0;
    name_ = word.substr(0, letter ? 1 : word.find_first_of("= "));
    value_ = word.substr(std::min(word.size(), name_.size() + (letter ? 0 : 1)));
  }

  [[nodiscard]] bool is(Names names) const { return std::ranges::count(names, name_) != 0; }

  std::string value() {
    if (!value_.empty()) return std::string{value_};
    if (index_ + 1 == words_.size()) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the option {} needs a value", words_[index_]);
    }
    return words_[++index_];
  }

 private:
  const Words& words_;
  std::size_t& index_;
  std::string_view name_;
  std::string_view value_;
};

bool drop_gpu_option(Option& option) {
  if (option.is({"ftz", "prec-div", "prec-sqrt", "maxrregcount", "arch", "gpu-architecture",
                 "Xptxas", "ptxas-options", "diag-suppress", "diag-warn", "diag-error", "dopt",
                 "split-compile", "Ofc", "Ofast-compile"})) {
    option.value();
    return true;
  }
  return option.is({"use_fast_math", "extra-device-vectorization", "restrict", "default-device",
                    "device-as-default-execution-space", "device-int128", "minimal", "no-cache",
                    "Wno-deprecated-gpu-targets", "expt-relaxed-constexpr", "extended-lambda"});
}

}  // namespace

RawOptions take_raw_options(Job& job) {
  RawOptions options;
  Words& passed = options.passed;
  const Words raw = std::exchange(job.raw_options, {});
  for (std::size_t i = 0; i < raw.size(); ++i) {
    Option option{raw, i};
    if (option.is({"D", "define-macro"})) {
      job.defines.push_back(option.value());
    } else if (option.is({"I", "include-path"})) {
      job.include_paths.push_back(absolute_path(option.value()));
    } else if (option.is({"U", "undefine-macro"})) {
      options.undefined.push_back(option.value());
    } else if (option.is({"include", "pre-include"})) {
      options.first.add(job, option.value());
    } else if (option.is({"G", "device-debug"})) {
      job.flags |= GPUKIT_COMPILE_DEBUG;
    } else if (option.is({"lineinfo", "generate-line-info"})) {
      job.flags |= GPUKIT_COMPILE_LINE_INFO;
    } else if (option.is({"fmad"})) {
      options.keeps_products_apart = option.value() == "false";
    } else if (option.is({"disable-warnings"})) {
      passed.emplace_back("-w");
    } else if (option.is({"std"})) {
      // gpukit's headers need C++17.
      const auto standard = option.value();
      if (standard != "c++03" && standard != "c++11" && standard != "c++14") {
        passed.push_back("-std=" + standard);
      }
    } else if (!drop_gpu_option(option)) {
      passed.push_back(raw[i]);
    }
  }
  return options;
}

}  // namespace gpukit::compile

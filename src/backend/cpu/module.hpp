// A CPU image, loaded.
#pragma once

#include <memory>
#include <utility>

#include "backend/cpu/check/traits.hpp"
#include "backend/cpu/runtime/gpukit_cpu/abi.h"
#include "backend/module.hpp"

namespace gpukit::backend::cpu {

namespace check {
class Code;
}

class Function final : public backend::Function {
 public:
  Function(compile::Symbol names, gpukit_cpu::Run run, bool prints, check::Traits traits,
           FunctionInfo info, std::shared_ptr<const check::Code> code)
      : names_(std::move(names)),
        entry_(run),
        prints_(prints),
        traits_(traits),
        info_(std::move(info)),
        code_(std::move(code)) {}

  [[nodiscard]] const FunctionInfo& info() const override { return info_; }
  Shape suggest_shape(std::uint32_t shared_bytes) override;
  std::uint32_t occupancy(std::uint32_t block_threads, std::uint32_t shared_bytes) override;
  std::uint64_t cooperative_blocks(std::uint32_t block_threads) override;

  [[nodiscard]] const compile::Symbol& names() const { return names_; }
  [[nodiscard]] gpukit_cpu::Run entry() const { return entry_; }
  [[nodiscard]] bool prints() const { return prints_; }
  [[nodiscard]] check::Traits traits() const { return traits_; }
  // Null unless its context checks.
  [[nodiscard]] const std::shared_ptr<const check::Code>& code() const { return code_; }

 private:
  compile::Symbol names_;
  gpukit_cpu::Run entry_;
  bool prints_;
  check::Traits traits_;
  FunctionInfo info_;
  std::shared_ptr<const check::Code> code_;
};

// Every load has its own globals.
std::unique_ptr<Module> load(const compile::Image& image, bool checked);

}  // namespace gpukit::backend::cpu

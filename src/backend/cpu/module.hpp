// A CPU image, loaded.
#pragma once

#include <memory>
#include <utility>

#include "backend/cpu/runtime/gpukit_cpu/abi.h"
#include "backend/module.hpp"

namespace gpukit::backend::cpu {

class Function final : public backend::Function {
 public:
  Function(compile::Symbol names, gpukit_cpu::Run run, bool prints, FunctionInfo info)
      : names_(std::move(names)), entry_(run), prints_(prints), info_(std::move(info)) {}

  [[nodiscard]] const FunctionInfo& info() const override { return info_; }
  Shape suggest_shape(std::uint32_t shared_bytes) override;

  [[nodiscard]] const compile::Symbol& names() const { return names_; }
  [[nodiscard]] gpukit_cpu::Run entry() const { return entry_; }
  [[nodiscard]] bool prints() const { return prints_; }

 private:
  compile::Symbol names_;
  gpukit_cpu::Run entry_;
  bool prints_;
  FunctionInfo info_;
};

// Every load has its own globals.
std::unique_ptr<Module> load(const compile::Image& image);

}  // namespace gpukit::backend::cpu

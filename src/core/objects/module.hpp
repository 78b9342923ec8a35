#pragma once

#include <boost/container/small_vector.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/module.hpp"
#include "core/objects/buffer.hpp"
#include "core/objects/parameters.hpp"
#include "image/image.hpp"

namespace gpukit::core {

class Kernel;

class Module final : public Resource, public InContext {
 public:
  Module(Context& context, std::shared_ptr<const compile::Image> image, std::string name);
  // Around another library's function.
  Module(Context& context, std::unique_ptr<backend::Module> borrowed);
  ~Module() override;

  [[nodiscard]] bool destroy_waits() const override { return context().destroy_waits(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::shared_ptr<const compile::Image>& image() const { return image_; }
  [[nodiscard]] std::span<const compile::Kernel> kernels() const {
    return code_->module->kernels();
  }

  std::shared_ptr<Kernel> kernel(std::string_view name);
  std::shared_ptr<Buffer> global(const std::string& name);
  // Any stream can use the module from then on.
  void* native_handle();

 private:
  // Released as one, the module last.
  struct Code final : Garbage {
    std::unique_ptr<backend::Module> module;
    std::map<std::size_t, std::unique_ptr<backend::Function>> functions;
    std::map<std::string, std::unique_ptr<backend::Memory>> globals;
  };

  [[noreturn]] void fail_no_global(const std::string& name) const;

  std::shared_ptr<const compile::Image> image_;
  std::string name_;
  std::mutex loading_;
  std::unique_ptr<Code> code_;
  std::map<std::size_t, Faults::KernelNames> kernel_names_;
};

// It holds its module.
class Kernel final : public Holder {
 public:
  struct Limits {
    backend::Extent grid;
    backend::Extent block;
    std::uint32_t block_threads;
    std::uint32_t shared_bytes;  // dynamic
    backend::Extent default_block;
    bool has_required_shape;  // a block or a cluster, which info() gives
    std::uint32_t flat_block = has_required_shape ? 0 : std::min(block[0], block_threads);
  };

  static std::shared_ptr<Kernel> borrow(Context& context, void* native, Buffer::Release release);

  Kernel(Module& module, const compile::Kernel& symbol, backend::Function& function,
         Faults::KernelNames name);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] bool destroy_waits() const override { return destroy_waits_; }
  [[nodiscard]] Module& module() const { return module_; }
  [[nodiscard]] backend::Function& function() const { return function_; }
  [[nodiscard]] const backend::FunctionInfo& info() const { return function_.info(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& symbol() const { return symbol_; }

  [[nodiscard]] std::size_t parameter_count() const { return accepted_.size(); }
  // The same if its arguments are plain values, as on a device with addresses. Else no count.
  [[nodiscard]] std::size_t plain_parameter_count() const { return plain_parameter_count_; }
  [[nodiscard]] const Accepted* accepted() const { return accepted_.data(); }
  [[nodiscard]] const Rule& rule(std::size_t index) const { return rules_[index]; }
  [[nodiscard]] const Limits& limits() const { return limits_; }

  // Refuses a block that the kernel cannot have.
  void check_block(std::uint64_t threads, std::uint64_t shared_bytes) const {
    if (threads > limits_.block_threads || shared_bytes > limits_.shared_bytes) [[unlikely]] {
      refuse_block(threads, shared_bytes);
    }
  }

 private:
  void note_use(Timeline& timeline, Epoch epoch) override;
  [[noreturn]] void refuse_block(std::uint64_t threads, std::uint64_t shared_bytes) const;

  // A launch finds these beside each other, since the driver leaves little of gpukit in the cache.
  Context& context_;
  backend::Function& function_;
  const std::string name_;
  std::size_t plain_parameter_count_ = SIZE_MAX;
  Limits limits_;
  boost::container::small_vector<Accepted, 8> accepted_;
  std::vector<Rule> rules_;
  bool destroy_waits_ = context_.destroy_waits();
  Module& module_;
  const std::string& symbol_;
  Faults::KernelNames as_suspect_;
};

}  // namespace gpukit::core

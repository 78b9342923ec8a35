#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "backend/cuda/context.hpp"
#include "backend/module.hpp"

namespace gpukit::backend::cuda {

std::unique_ptr<Module> load_module(SharedContext context, const compile::Image& image);
std::unique_ptr<Module> borrow_function(SharedContext context, CUfunction function);

class CudaFunction final : public Function {
 public:
  // `known` is what the image says of the parameters, if it lists the kernel.
  CudaFunction(const CudaContext& context, CUfunction handle, const compile::Kernel& known,
               bool listed);

  [[nodiscard]] CUfunction handle() const { return handle_; }

  // Where the parameters lie in the block that a launch passes, and that block's size.
  [[nodiscard]] const std::vector<std::uint32_t>& offsets() const { return offsets_; }
  [[nodiscard]] std::uint32_t argument_bytes() const { return argument_bytes_; }

  // These opt in to what the driver allows only on request.
  [[nodiscard]] bool allows_shared(std::uint32_t bytes) const {
    return bytes <= allowed_shared_bytes_.load(std::memory_order_acquire);
  }
  void allow_shared(std::uint32_t bytes) {
    if (!allows_shared(bytes)) allow_most_shared();
  }
  void allow_cluster(const Extent& cluster);

  [[nodiscard]] const FunctionInfo& info() const override { return info_; }
  Shape suggest_shape(std::uint32_t shared_bytes) override;
  std::uint32_t occupancy(std::uint32_t block_threads, std::uint32_t shared_bytes) override;
  std::int64_t attribute(std::int32_t attribute) override;
  void set_attribute(std::int32_t attribute, std::int64_t value) override;
  [[nodiscard]] void* native() const override { return handle_; }

 private:
  [[nodiscard]] std::uint32_t number(CUfunction_attribute attribute) const;
  [[nodiscard]] std::vector<compile::Parameter> read_parameters(const compile::Kernel& known,
                                                                bool listed);
  void read_required_cluster();
  void allow_most_shared();

  CUcontext context_;
  CUfunction handle_;
  std::uint32_t multiprocessors_;
  std::vector<std::uint32_t> offsets_;
  std::uint32_t argument_bytes_ = 0;
  FunctionInfo info_;
  std::atomic<std::uint32_t> allowed_shared_bytes_{0};
};

}  // namespace gpukit::backend::cuda

#pragma once

#include <cstdint>
#include <memory>

#include "backend/cuda/context.hpp"
#include "backend/gpu/module.hpp"

namespace gpukit::backend::cuda {

std::unique_ptr<Module> load_module(SharedContext context, const compile::Image& image);
std::unique_ptr<Module> borrow_function(SharedContext context, CUfunction function);

class CudaFunction final : public gpu::GpuFunction {
 public:
  // `known` is what the image says of the parameters, if it lists the kernel.
  CudaFunction(const gpu::GpuContext& context, CUfunction handle, const compile::Kernel& known,
               bool listed);

  // Opts in to what the driver allows only on request.
  void allow_cluster(const Extent& cluster);

  void set_attribute(std::int32_t attribute, std::int64_t value) override;

 private:
  [[nodiscard]] std::vector<compile::Parameter> read_parameters(const compile::Kernel& known,
                                                                bool listed);
  void read_required_cluster();
  void allow_most_shared() override;
};

}  // namespace gpukit::backend::cuda

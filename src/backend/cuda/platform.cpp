#include "backend/cuda/platform.hpp"

#include "backend/cuda/compiler/compiler.hpp"
#include "backend/cuda/counters/dependency.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/nccl/library.hpp"

namespace gpukit::backend::cuda {
namespace {

// A driver that starts but has no GPU to show is still worth describing.
Dependency::Found describe_driver() {
  try {
    open_driver();
  } catch (const support::Error& error) {
    if (error.status() != GPUKIT_ERROR_NOT_FOUND) throw;
  }
  return {cu().version, cu().path};
}

class CudaPlatform final : public Platform {
 public:
  [[nodiscard]] gpukit_backend id() const override { return GPUKIT_BACKEND_CUDA; }
  [[nodiscard]] std::string_view name() const override { return "cuda"; }

  std::vector<Device*> devices() override {
    int count = 0;
    open_driver().DeviceGetCount(&count);
    if (count == 0) throw support::Error{GPUKIT_ERROR_NOT_FOUND, why_no_device()};
    std::vector<Device*> found;
    found.reserve(static_cast<std::size_t>(count));
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      found.push_back(devices_.emplace_back(std::make_unique<CudaDevice>(ordinal)).get());
    }
    return found;
  }

  compile::Compiler* compiler(std::string_view target) override { return compiler_for(target); }

  std::vector<Dependency> dependencies() override {
    std::vector<Dependency> all = compiler_dependencies();
    all.insert(all.begin(), {"cuda-driver", describe_driver});
    all.push_back({"cupti", describe_cupti});
    all.push_back({"nccl", nccl::describe});
    return all;
  }

 private:
  std::vector<std::unique_ptr<CudaDevice>> devices_;
};

}  // namespace

Platform& platform() {
  return support::immortal<CudaPlatform>();
}

}  // namespace gpukit::backend::cuda

#pragma once

#include "backend/cuda/driver.hpp"
#include "backend/gpu/device.hpp"

namespace gpukit::backend::cuda {

class CudaDevice final : public gpu::GpuDevice {
 public:
  explicit CudaDevice(int ordinal);

  [[nodiscard]] Graphs* graphs() const override;
  [[nodiscard]] Counters* counters() const override;
  [[nodiscard]] Textures* textures() const override;
  [[nodiscard]] TensorMaps* tensor_maps() const override;
  [[nodiscard]] Collectives* collectives() const override;

  std::shared_ptr<Context> open_primary() override;
  std::shared_ptr<Context> create_context() override;
  std::shared_ptr<Context> borrow_context(void* native) override;
  [[nodiscard]] bool is_primary(void* native) const override;

  [[nodiscard]] void* driver_function(const std::string& name,
                                      std::uint32_t version) const override {
    return find_function(name, version);
  }
  [[nodiscard]] bool is_current() const override;
  [[nodiscard]] bool registers_read_only() const override;

 private:
  void read_identity();
  void read_features();
};

}  // namespace gpukit::backend::cuda

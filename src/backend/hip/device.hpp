#pragma once

#include "backend/gpu/device.hpp"
#include "backend/hip/image/target.hpp"

namespace gpukit::backend::hip {

class HipDevice final : public gpu::GpuDevice {
 public:
  explicit HipDevice(int ordinal);

  [[nodiscard]] Graphs* graphs() const override;

  // HIP has one context for each device, so these differ only in their streams and their pool.
  std::shared_ptr<Context> create_context() override;
  std::shared_ptr<Context> borrow_context(void* native) override;
  [[nodiscard]] bool is_primary(void* native) const override;
  [[nodiscard]] bool is_current() const override;

  // With its features, which info().target leaves out so that its code runs with any.
  [[nodiscard]] const compile::AmdTarget& target() const { return target_; }

 private:
  void read_identity();
  void narrow_limits();
  void read_features();

  compile::AmdTarget target_;
};

}  // namespace gpukit::backend::hip

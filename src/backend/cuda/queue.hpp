#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backend/cuda/context.hpp"
#include "backend/gpu/queue.hpp"

namespace gpukit::backend::cuda {

class CudaQueue final : public gpu::GpuQueue {
 public:
  static std::unique_ptr<Queue> create(SharedContext context, std::int32_t priority,
                                       Partition* partition = nullptr);
  static std::unique_ptr<Queue> borrow(SharedContext context, CUstream stream);

  explicit CudaQueue(SharedContext context) : GpuQueue(std::move(context)) {}

  void launch(Function& function, const Launch& launch) override;
  void prefetch(const Memory& memory, std::uint64_t offset, std::uint64_t size,
                bool to_host) override;
  void record(Event& event) override;
  void wait_for(Event& event) override;
  [[nodiscard]] std::uint32_t multiprocessors() const override {
    return partition_ != nullptr ? partition_->multiprocessors : 0;
  }

  [[nodiscard]] CudaContext* owner() const {
    return static_cast<CudaContext*>(shared_owner().get());
  }
  // For the next of bodies().
  CUstream stream_for_body();

  struct Body {
    CUstream outer;
    CUgraphNode node = nullptr;
    CUgraphConditionalHandle condition = 0;
    CUdeviceptr source;
    bool loops;
    std::uint64_t capture_id = 0;
  };
  // Being captured, the innermost last.
  std::vector<Body>& bodies() { return bodies_; }

 private:
  bool stream_gives_context_ = false;
  Partition* partition_ = nullptr;
  std::vector<Body> bodies_;
  std::vector<std::unique_ptr<Queue>> body_queues_;
};

std::vector<CUlaunchAttribute> attributes_of(const Launch& launch);

}  // namespace gpukit::backend::cuda

#pragma once

#include <atomic>
#include <cstdint>

#include "backend/gpu/context.hpp"
#include "backend/queue.hpp"

namespace gpukit::backend::gpu {

class GpuEvent final : public Event {
 public:
  GpuEvent(SharedContext context, std::uint32_t flags);
  GpuEvent(SharedContext context, CUevent handle, bool owned = false)
      : context_(std::move(context)), handle_(handle), owned_(owned) {}
  ~GpuEvent() override;

  [[nodiscard]] CUevent handle() const { return handle_; }
  [[nodiscard]] ContextRef context() const { return context_->ref(); }

  bool done() override;
  void wait() override;
  double milliseconds_since(Event& start) override;
  void* native() override { return handle_; }

  // That it was last recorded in, if the body of an `if` or `while` was being captured then.
  std::atomic<std::uint64_t> capture_id{0};

 private:
  [[nodiscard]] const Driver& driver() const { return context_->driver(); }

  SharedContext context_;
  CUevent handle_ = nullptr;
  bool owned_;
};

// All of a stream but its launches.
class GpuQueue : public Queue {
 public:
  ~GpuQueue() override;

  void copy(const Copy& copy) final;
  void fill(const Fill& fill) final;
  void prefetch(const Memory& memory, std::uint64_t offset, std::uint64_t size,
                bool to_host) override;

  void record(Event& event) override;
  void wait_for(Event& event) override;
  void notify(Notification notification) final;

  bool done() final;
  void synchronize() final;
  [[nodiscard]] std::int32_t priority() const final;
  [[nodiscard]] void* native() const final { return stream(); }
  std::uint64_t capture_id() final;

  [[nodiscard]] const SharedContext& shared_owner() const { return owner_; }
  [[nodiscard]] ContextRef context() const { return context_; }
  [[nodiscard]] const Driver& driver() const { return context_.driver; }
  // Where its work goes: its own stream, but for the body of an `if` or `while`.
  [[nodiscard]] CUstream stream() const { return stream_.load(std::memory_order_relaxed); }
  void redirect(CUstream stream) { stream_ = stream; }

 protected:
  // One of the next two gives it a stream.
  explicit GpuQueue(SharedContext context) : owner_(std::move(context)), context_(owner_->ref()) {}
  void create_stream(CUcontext in, std::int32_t priority);
  void borrow_stream(CUstream stream);

 private:
  SharedContext owner_;
  ContextRef context_;
  CUstream own_ = nullptr;
  std::atomic<CUstream> stream_{nullptr};
  bool owned_ = false;
};

// Queues a copy, with the stream's context current.
void enqueue_copy(GpuContext& context, CUstream stream, const Copy& copy);

}  // namespace gpukit::backend::gpu

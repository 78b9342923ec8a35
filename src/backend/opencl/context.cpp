#include "backend/opencl/context.hpp"

#include <algorithm>

#include "backend/opencl/event.hpp"
#include "backend/opencl/first_launches.hpp"
#include "backend/opencl/memory.hpp"
#include "backend/opencl/module.hpp"
#include "backend/opencl/queue.hpp"

namespace gpukit::backend::opencl {
namespace {

class ClContext final : public Context {
 public:
  explicit ClContext(SharedSession session)
      : session_(std::move(session)), service_(open_queue()) {}

  std::unique_ptr<Memory> allocate(gpukit_memory_kind kind, std::uint64_t size) override {
    return kind == GPUKIT_MEMORY_PINNED ? allocate_pinned(*session_, service_, size)
                                        : allocate_on_device(*session_, service_, size);
  }

  std::unique_ptr<Memory> borrow_memory(std::uint64_t native, std::uint64_t size) override {
    return borrow_buffer(*session_, reinterpret_cast<cl_mem>(native), size);
  }

  // OpenCL does not tell what others hold.
  MemoryInfo memory_info() override {
    const std::uint64_t total = device().info().memory_bytes;
    return {total - std::min(total, device().allocated_bytes.load()), total};
  }

  std::unique_ptr<Queue> create_queue(std::int32_t /*priority*/) override {
    return adopt(open_queue(), false);
  }

  std::unique_ptr<Queue> borrow_queue(void* native) override {
    auto* const queue = static_cast<cl_command_queue>(native);
    const auto get = cl().GetCommandQueueInfo;
    if (query<cl_context>(get, queue, CL_QUEUE_CONTEXT) != handle() ||
        query<cl_device_id>(get, queue, CL_QUEUE_DEVICE) != device().id) {
      refuse_foreign(native, "cl_command_queue");
    }
    if ((query<cl_command_queue_properties>(get, queue, CL_QUEUE_PROPERTIES) &
         CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      support::fail(
          GPUKIT_ERROR_INVALID_ARGUMENT,
          "the cl_command_queue runs its work out of order; a stream needs an in-order one");
    }
    return adopt(QueueRef::retain(queue), true);
  }

  std::unique_ptr<Event> create_event(std::uint32_t /*flags*/) override {
    return std::make_unique<ClEvent>();
  }

  std::unique_ptr<Event> borrow_event(void* native) override {
    auto* const event = static_cast<cl_event>(native);
    if (query<cl_context>(cl().GetEventInfo, event, CL_EVENT_CONTEXT) != handle()) {
      refuse_foreign(native, "cl_event");
    }
    auto borrowed = std::make_unique<ClEvent>();
    borrowed->set(EventRef::retain(event));
    return borrowed;
  }

  std::unique_ptr<Module> load(const compile::Image& image) override {
    return load_module(session_, image);
  }

  // OpenCL cannot wait for a context, only for each queue.
  void synchronize() override {
    std::vector<EventRef> ends;
    {
      const std::scoped_lock lock{mutex_};
      for (const auto& known : queues_) {
        if (const auto queue = known.lock()) ends.push_back(queue->end());
      }
    }
    for (const EventRef& end : ends) await(end);
  }

  [[nodiscard]] void* native() const override { return handle(); }

 private:
  [[nodiscard]] ClDevice& device() const { return session_->device; }
  [[nodiscard]] cl_context handle() const { return session_->context.get(); }

  [[nodiscard]] QueueRef open_queue() const {
    return QueueRef{create("create a command queue", cl().CreateCommandQueue, handle(), device().id,
                           cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE})};
  }

  std::unique_ptr<Queue> adopt(QueueRef queue, bool borrowed) {
    auto progress = std::make_shared<Progress>(std::move(queue), borrowed);
    const std::scoped_lock lock{mutex_};
    std::erase_if(queues_, [](const auto& known) { return known.expired(); });
    queues_.push_back(progress);
    return make_queue(session_, std::move(progress));
  }

  [[noreturn]] void refuse_foreign(void* native, const char* type) const {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} is not a {} of this context on {}", native,
                  type, device().info().target);
  }

  SharedSession session_;
  QueueRef service_;  // prepares memory, and never waits for the user's work
  std::mutex mutex_;
  std::vector<std::weak_ptr<Progress>> queues_;
};

}  // namespace

std::shared_ptr<Context> make_context(SharedSession session) {
  hold_exit_early();
  return std::make_shared<ClContext>(std::move(session));
}

}  // namespace gpukit::backend::opencl

// Waiting for work. A null event stands for no work, and work that failed throws "device fault".
#pragma once

#include <mutex>

#include "backend/opencl/api.hpp"
#include "backend/queue.hpp"

namespace gpukit::backend::opencl {

bool has_ended(const EventRef& event);
void await(const EventRef& event);
void notify_after(const EventRef& event, Queue::Notification notification);

// A cl_event stands for one command, so each record brings a new one.
class ClEvent final : public Event {
 public:
  void set(EventRef event);
  EventRef get();

  bool done() override { return has_ended(get()); }
  void wait() override { await(get()); }
  double milliseconds_since(Event& start) override;
  void* native() override;

 private:
  std::mutex mutex_;
  EventRef event_;
};

}  // namespace gpukit::backend::opencl

// Queues and events. Each queue has a thread of its own, so one that is held up holds up no other.
#pragma once

#include <memory>
#include <vector>

#include "backend/cpu/shared_event.hpp"
#include "backend/cpu/work.hpp"
#include "backend/graphs.hpp"

namespace gpukit::backend::cpu {

struct Line;

// The queues of one context, which a fault ends together.
class QueueGroup : public std::enable_shared_from_this<QueueGroup>, support::Immovable {
 public:
  std::unique_ptr<Queue> create_queue();
  // `shared` is null unless other processes can use it.
  std::unique_ptr<Event> create_event(std::shared_ptr<SharedEvent> shared);
  void synchronize();

  Health health;
  std::shared_ptr<check::Findings> findings;  // null unless its work is checked

 private:
  std::vector<std::weak_ptr<Line>> lines_;
};

Graphs& cpu_graphs();

// Queues it, or captures it as that node.
void submit_task(Queue& queue, Task task,
                 const std::function<backend::Graph::NodeInfo()>& describe);

SharedEvent& shared_part_of(Event& event);

}  // namespace gpukit::backend::cpu

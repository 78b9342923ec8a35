#include "backend/cpu/graph.hpp"

#include "backend/cpu/memory.hpp"

namespace gpukit::backend::cpu {

std::size_t Graph::add(Task task, NodeInfo info) {
  tasks_.push_back(std::move(task));
  nodes_.push_back(std::move(info));
  return nodes_.size() - 1;
}

Graph::Node Graph::node_at(std::size_t index) {
  return pointer_to(index + 1);
}

std::size_t Graph::find_stray(const std::set<std::size_t>& ends) const {
  std::vector<bool> joined(size());
  for (const auto end : ends) joined[end] = true;
  for (auto node = size(); node-- > 0;) {
    if (!joined[node]) return node;
    for (const auto earlier : nodes_[node].after) joined[earlier] = true;
  }
  return size();
}

void Graph::update(Node node, backend::Function& function, const Launch* launch) {
  auto task = launch != nullptr ? launch_task(function, *launch) : nullptr;
  const std::scoped_lock lock{mutex_};
  tasks_.at(reinterpret_cast<std::uintptr_t>(node) - 1) = std::move(task);
  snapshot_ = nullptr;
}

Task Graph::replay_task() {
  const std::scoped_lock lock{mutex_};
  if (!snapshot_) snapshot_ = std::make_shared<const Tasks>(tasks_);
  return [tasks = snapshot_](Health& health) {
    for (const Task& task : *tasks) {
      if (task && !health.failed()) task(health);
    }
  };
}

}  // namespace gpukit::backend::cpu

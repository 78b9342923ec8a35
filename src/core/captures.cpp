#include "core/captures.hpp"

#include <array>

#include "core/graph.hpp"

namespace gpukit::core {

void Captures::add(std::uint64_t id, const std::shared_ptr<Graph>& graph) {
  const std::scoped_lock lock{mutex_};
  graphs_[id] = graph;
  for (const auto& weak : handed_out_) {
    if (const auto resource = weak.lock()) graph->hold(std::array{resource.get()});
  }
}

std::shared_ptr<Graph> Captures::find(std::uint64_t id) const {
  const std::scoped_lock lock{mutex_};
  const auto found = graphs_.find(id);
  return found != graphs_.end() ? found->second : nullptr;
}

void Captures::remove(std::uint64_t id) {
  const std::scoped_lock lock{mutex_};
  graphs_.erase(id);
}

void Captures::add_handed_out(Resource& resource) {
  const std::scoped_lock lock{mutex_};
  if (handed_out_.size() >= prune_at_) {
    std::erase_if(handed_out_, [](const auto& weak) { return weak.expired(); });
    prune_at_ = 2 * handed_out_.size() + 64;
  }
  handed_out_.push_back(resource.weak_from_this());
  for (const auto& [id, graph] : graphs_) graph->hold(std::array{&resource});
}

}  // namespace gpukit::core

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace gpukit::core {

class Graph;
class Resource;

// The captures that gpukit has begun in a context, by the backend's id. Captured work can reach any
// memory whose address was handed out, so each of their graphs is made to hold all of that.
class Captures {
 public:
  void add(std::uint64_t id, const std::shared_ptr<Graph>& graph);
  // Null if another library began it.
  [[nodiscard]] std::shared_ptr<Graph> find(std::uint64_t id) const;
  void remove(std::uint64_t id);

  void add_handed_out(Resource& resource);

 private:
  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Graph>> graphs_;
  std::vector<std::weak_ptr<Resource>> handed_out_;
  std::size_t prune_at_ = 64;
};

}  // namespace gpukit::core

#pragma once

#include <gpukit/launch.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/arguments.hpp"
#include "core/stream.hpp"

namespace gpukit::core {

// It exists from the start of its capture, to hold what the captured work uses.
class Graph : public Resource {
 public:
  Graph(Context& context, std::string_view name);
  ~Graph() override;

  void hold(std::span<Resource* const> resources);
  void complete(std::unique_ptr<backend::Graph> native);

  void replay(Stream& stream);
  const std::string& dot();
  backend::Graph& expose();

 private:
  friend class Node;

  struct Held {
    std::shared_ptr<Resource> resource;
    std::size_t uses = 0;
  };

  // These need the lock.
  void add_uses(std::span<Resource* const> resources);
  [[nodiscard]] std::vector<std::shared_ptr<Resource>> remove_uses(
      std::span<Resource* const> resources);
  std::span<Resource* const> resources();

  std::string name_;
  std::mutex mutex_;
  std::unique_ptr<backend::Graph> native_;  // null until the capture has ended well
  std::unordered_map<Resource*, Held> held_;
  std::vector<Resource*> listed_;  // this graph and the keys of `held_`; empty when out of date
  std::string dot_;
  bool exposed_ = false;
};

// A captured launch that can be changed.
class Node : support::Immovable {
 public:
  // Captures the launch.
  Node(Stream& stream, const gpukit_launch_config& config, const Arguments& arguments);

  [[nodiscard]] Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] bool destroy_waits() const { return graph_->destroy_waits(); }
  [[nodiscard]] void* expose() const;

  void update(const gpukit_launch_config& config, const Arguments& arguments);

 private:
  std::shared_ptr<Graph> graph_;
  Kernel* kernel_;  // which the graph holds
  backend::Graph::Node native_ = nullptr;
  std::uint32_t flags_ = 0;
  backend::Extent cluster_{};
  std::vector<Resource*> resources_;  // under the graph's lock
};

}  // namespace gpukit::core

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "backend/graphs.hpp"
#include "core/graph/temporaries.hpp"
#include "core/objects/module.hpp"

namespace gpukit::core {

// A captured launch that can be changed, as it is now.
struct NodeState {
  // It points into `values`.
  [[nodiscard]] backend::Graph::Update as_update();

  Kernel* kernel;  // which the recording holds
  backend::Graph::Node native = nullptr;
  backend::Launch plan{};  // a grid x of 0 skips it
  std::vector<std::string> values{};
  std::vector<Resource*> owners{};             // what the arguments use, in their order
  std::vector<std::ptrdiff_t> owner_counts{};  // of each argument
  std::vector<void*> pointers{};
  bool updated = false;
};

// A resource that must see each replay of the recordings that use it.
class ReplayWatcher : public Resource {
 public:
  virtual void around_replay(Stream& stream, const std::function<void()>& replay) = 0;
  // A recording keeps it until the backend's graph is destroyed.
  [[nodiscard]] virtual std::shared_ptr<const void> graph_token() const = 0;
};

// What one capture gave. It exists from the capture's start, to hold what the captured work uses.
class Recording final : public InContext, public Holder {
 public:
  // `on_destroy` is called first by the destructor.
  Recording(Context& context, std::shared_ptr<Temporaries> temporaries,
            std::function<void()> on_destroy);
  ~Recording() override;

  [[nodiscard]] bool destroy_waits() const override { return context().destroy_waits(); }

  // It may also be called after the capture has ended.
  void add(const Work& work);
  void note_body();
  // It replaces `earlier`, if there is one. Returns whether it could take that one's executable.
  bool complete(std::unique_ptr<backend::Graph> native, Recording* earlier);

  void replay(Stream& stream, std::string_view name);
  // Captures a copy on the stream. The last two are that capture's, if it has them.
  void copy_into_capture(Stream& stream, std::string_view name, Recording* into,
                         Temporaries* reused);

  [[nodiscard]] bool has_watchers();
  [[nodiscard]] std::vector<backend::Graph::NodeInfo> describe();
  // Other libraries can replay it from then on.
  backend::Graph& native_handle();

 private:
  friend class Node;

  std::vector<backend::Graph::Update> all_updates();

  void note_use(Timeline& timeline, Epoch epoch) override;
  void submit_replay(Stream& stream, std::string_view name, std::size_t first_watcher);

  std::function<void()> on_destroy_;
  std::mutex mutex_;
  std::unique_ptr<backend::Graph> native_;  // null until the capture has ended well
  std::set<std::string, std::less<>> known_kernels_;
  std::shared_ptr<std::vector<std::string>> kernels_;  // in the order of capture
  std::deque<NodeState> nodes_;
  const std::uint64_t id_ = support::unique_id();
  std::set<std::shared_ptr<Temporaries>> temporaries_;  // its own, and those of graphs it copied
  std::vector<ReplayWatcher*> watchers_;                // among what it holds
  std::vector<std::shared_ptr<const void>> tokens_;     // theirs
  bool has_bodies_ = false;
  bool shared_ = false;
  bool replaced_ = false;
};

}  // namespace gpukit::core

#include "core/graph/recording.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::core {

backend::Graph::Update NodeState::as_update() {
  pointers.clear();
  for (std::string& value : values) pointers.push_back(value.data());
  plan.values = pointers.data();
  return {native, &kernel->function(), plan.grid[0] != 0 ? &plan : nullptr};
}

Recording::Recording(Context& context, std::shared_ptr<Temporaries> temporaries,
                     std::function<void()> on_destroy)
    : InContext(context),
      on_destroy_(std::move(on_destroy)),
      kernels_(std::make_shared<std::vector<std::string>>()),
      temporaries_{std::move(temporaries)} {}

Recording::~Recording() {
  on_destroy_();
  if (!native_) return;
  support::attempt("destroy a graph", [this] {
    context().reclaimer().defer(
        make_garbage([native = std::move(native_), tokens = std::move(tokens_)]() mutable {
          native.reset();
        }),
        uses(context().timelines()));
  });
}

void Recording::add(const Work& work) {
  const std::scoped_lock lock{mutex_};
  hold(work.resources);
  for (Resource* resource : work.resources) {
    auto* const watcher = dynamic_cast<ReplayWatcher*>(resource);
    if (watcher == nullptr || std::ranges::count(watchers_, watcher) != 0) continue;
    watchers_.push_back(watcher);
    tokens_.push_back(watcher->graph_token());
  }
  if (work.kind != Work::Kind::kernel || known_kernels_.contains(work.name)) return;
  known_kernels_.emplace(work.name);
  // After the capture, the list may have been given out.
  if (native_) kernels_ = std::make_shared<std::vector<std::string>>(*kernels_);
  kernels_->emplace_back(work.name);
}

void Recording::note_body() {
  const std::scoped_lock lock{mutex_};
  has_bodies_ = true;
}

bool Recording::complete(std::unique_ptr<backend::Graph> native, Recording* earlier) {
  // An executable knows only the nodes and conditions of the graph that it was made from.
  std::unique_lock lock{mutex_};
  const bool is_plain = nodes_.empty() && !has_bodies_;
  lock.unlock();
  if (earlier != nullptr) lock = std::unique_lock{earlier->mutex_};
  const bool taken = earlier != nullptr && is_plain && !earlier->has_bodies_ && !earlier->shared_ &&
                     context().call([&] { return native->take_over(*earlier->native_); });
  if (!taken) context().call([&] { native->instantiate(); });
  if (earlier != nullptr) earlier->replaced_ = true;
  lock = {};
  lock = std::unique_lock{mutex_};
  native_ = std::move(native);
  return taken;
}

void Recording::replay(Stream& stream, std::string_view name) {
  Timeline& timeline = stream.timeline();
  const std::scoped_lock lock{mutex_};
  boost::container::small_vector<std::unique_lock<std::mutex>, 4> replaying;
  for (const auto& shared : temporaries_) {
    replaying.emplace_back(shared->replaying);
    const Stamp& last = shared->last_replay;
    // The backend orders the replays of one recording.
    if (!last.timeline || last.timeline.get() == &timeline || shared->last_replayed == id_)
      continue;
    stream.submit({Work::Kind::marker, "wait"},
                  [&](backend::Queue&) { last.timeline->precede(last.epoch, timeline); });
  }
  submit_replay(stream, name, 0);
  for (const auto& shared : temporaries_) {
    Stamp& last = shared->last_replay;
    if (last.timeline.get() != &timeline) last.timeline = timeline.shared_from_this();
    last.epoch = timeline.now();
    shared->last_replayed = id_;
  }
}

void Recording::submit_replay(Stream& stream, std::string_view name, std::size_t first_watcher) {
  if (first_watcher < watchers_.size()) {
    const auto rest = [&] { submit_replay(stream, name, first_watcher + 1); };
    return watchers_[first_watcher]->around_replay(stream, std::cref(rest));
  }
  stream.submit(
      {Work::Kind::graph, name, std::array<Resource*, 1>{this}},
      [&](backend::Queue& queue) { context().device().graphs().replay(queue, *native_); });
}

std::vector<backend::Graph::Update> Recording::all_updates() {
  std::vector<backend::Graph::Update> updates;
  for (NodeState& node : nodes_) {
    if (node.updated) updates.push_back(node.as_update());
  }
  return updates;
}

void Recording::copy_into_capture(Stream& stream, std::string_view name, Recording* into,
                                  Temporaries* reused) {
  const std::scoped_lock lock{mutex_};
  if (has_bodies_) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "{} has an if or a while, so it cannot be launched in a capture; capture its "
                  "work again instead",
                  name);
  }
  const auto updates = all_updates();
  // The copy holds the resources themselves, since this one may let go of them; and this one, which
  // is still given the buffers whose address was taken.
  std::vector<Resource*> held = all_held();
  if (reused != nullptr) reused->check_copy(name, held);
  held.push_back(this);
  stream.submit({Work::Kind::graph, name, held}, [&](backend::Queue& queue) {
    context().device().graphs().capture_graph(queue, *native_, updates);
  });
  if (into == nullptr) return;
  for (const std::string& kernel : *kernels_) into->add({Work::Kind::kernel, kernel});
  const std::scoped_lock its_lock{into->mutex_};
  for (const auto& shared : temporaries_) {
    if (shared->has_reused()) into->temporaries_.insert(shared);
  }
}

void Recording::note_use(Timeline& timeline, Epoch epoch) {
  context().faults().suspect(&timeline, epoch, kernels_);
}

bool Recording::has_watchers() {
  const std::scoped_lock lock{mutex_};
  return !watchers_.empty();
}

std::vector<backend::Graph::NodeInfo> Recording::describe() {
  const std::scoped_lock lock{mutex_};
  return context().call([this] { return native_->describe(); });
}

backend::Graph& Recording::native_handle() {
  context().device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  const std::scoped_lock lock{mutex_};
  use_anywhere();
  shared_ = true;
  return *native_;
}

}  // namespace gpukit::core

// 1. Between begin and end, the stream's timeline gives commands to the batch and not to the queue.
//    They are stamped as if queued, and the timeline sends them before it fences or waits.
// 2. Steps that were never seen are sent one by one, since a graph costs more than that to build.
// 3. The second time, a graph is built and remembered.
// 4. From then on the commands whose values differ are patched, and the graph is launched.
// 5. If many launches keep changing, it is built again, as a graph that the device patches.
#include "core/graph/batch.hpp"

#include <algorithm>
#include <unordered_map>

#include "backend/graphs.hpp"
#include "core/graph/command_list.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::core {
namespace {

// A longer batch is sent in pieces, which also lets the device start.
constexpr std::size_t most_recorded = 4096;
constexpr std::size_t most_recorded_bytes = 1 << 20;

constexpr std::size_t most_graphs = 64;
constexpr std::size_t most_remembered = 32768;  // commands
constexpr std::size_t most_seen = 4096;
constexpr std::uint64_t sends_after_failure = 64;  // of a graph, until it is built again

// From this many changed launches on, the device patches more quickly than the host.
constexpr std::size_t many_changes = 16;

class Batch final : public Timeline::Batch {
 public:
  // A graph that is built node by node would run on all multiprocessors.
  explicit Batch(const Stream& stream)
      : graphs_(stream.confined() ? nullptr : stream.context().device().native().graphs()),
        timeline_(stream.timeline()),
        reclaimer_(stream.context().reclaimer()) {}
  ~Batch() override {
    for (auto& [hash, graph] : remembered_) drop_sequence(graph);
  }

  backend::Commands& commands() override { return recorded_; }
  [[nodiscard]] Fill fill() const override {
    if (recorded_.size() == 0) return Fill::empty;
    const bool full =
        recorded_.size() >= most_recorded || recorded_.value_bytes() >= most_recorded_bytes;
    return full ? Fill::full : Fill::partly;
  }
  bool send(backend::Queue& queue, bool shared, bool may_stop) noexcept override;

  [[nodiscard]] bool records() const { return depth > 0 && graphs_ != nullptr; }
  [[nodiscard]] gpukit_batch_info info() const {
    gpukit_batch_info info = counts;
    info.graphs = static_cast<std::uint32_t>(remembered_.size());
    return info;
  }

  std::uint64_t depth = 0;
  bool prepared = false;  // for patching on the device
  bool will_add_to_backlog = false;
  bool sent_any = false;  // since the outermost began
  gpukit_batch_info counts{};
  std::exception_ptr failure;        // of a command
  std::exception_ptr graph_failure;  // which only made it slower

 private:
  struct Remembered {
    CommandList list;
    std::unique_ptr<backend::Sequence> sequence;
    std::uint64_t last_sent = 0;
    bool on_device = false;
    std::uint64_t streak = 0;    // of sends that the device could have patched better
    std::uint64_t patience = 2;  // the streak that is worth building again
  };
  using Entry = std::unordered_map<std::uint64_t, Remembered>::iterator;

  bool send_as_graph(backend::Queue& queue);
  bool send_one_by_one(backend::Queue& queue, bool may_stop);
  bool make_room();
  void replay(Remembered& graph, backend::Queue& queue);
  bool choose_who_patches(Remembered& graph, bool only_arguments, backend::Queue& queue);
  void drop_sequence(Remembered& graph) noexcept;
  void forget(Entry entry);

  backend::Graphs* graphs_;  // null if it can use none
  Timeline& timeline_;
  Reclaimer& reclaimer_;
  CommandList recorded_;
  std::vector<std::uint32_t> changed_;
  std::size_t first_unsent_ = 0;
  std::uint64_t clock_ = 0;  // counts sends
  // Both by the hash of the steps.
  std::unordered_map<std::uint64_t, Remembered> remembered_;
  std::unordered_map<std::uint64_t, std::uint64_t> last_seen_;
  std::size_t remembered_commands_ = 0;
};

bool Batch::send(backend::Queue& queue, bool shared, bool may_stop) noexcept {
  try {
    if (shared && queue.capture_id() != 0) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "another library began a capture while a batch held {}, which did not run; "
                    "flush the batch before calling other libraries",
                    support::count_of(recorded_.size(), "operation"));
    }
    const bool sent = first_unsent_ == 0 && send_as_graph(queue);
    if (!sent && !send_one_by_one(queue, may_stop)) return false;
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
  recorded_.clear();
  first_unsent_ = 0;
  sent_any = true;
  return true;
}

bool Batch::send_one_by_one(backend::Queue& queue, bool may_stop) {
  for (; first_unsent_ < recorded_.size(); ++first_unsent_) {
    try {
      recorded_.give(first_unsent_, queue);
    } catch (const support::Error& error) {
      if (error.status() == GPUKIT_ERROR_DEVICE_FAULT) throw;
      if (error.status() == GPUKIT_ERROR_OUT_OF_MEMORY && may_stop) return false;
      if (failure) continue;
      failure = std::make_exception_ptr(support::Error{
          error.status(), support::format("{}: {}", recorded_.name(first_unsent_), error.what()),
          error.native_code()});
    }
  }
  ++counts.plain;
  return true;
}

bool Batch::send_as_graph(backend::Queue& queue) {
  if (recorded_.size() < 2) return false;
  ++clock_;
  auto entry = remembered_.find(recorded_.hash_of_steps());
  if (entry == remembered_.end()) {
    if (!make_room()) return false;
    entry = remembered_.try_emplace(recorded_.hash_of_steps()).first;
    entry->second.list.assign(recorded_);
    remembered_commands_ += recorded_.size();
  } else if (!entry->second.list.has_steps_of(recorded_)) {
    return false;
  }
  try {
    replay(entry->second, queue);
    return true;
  } catch (...) {
    graph_failure = std::current_exception();
    forget(entry);
    last_seen_[recorded_.hash_of_steps()] = clock_ + sends_after_failure;
    return false;
  }
}

// For steps that were seen before. A graph makes way only if it has not been used since then: else
// a cycle of too many sequences would build every graph, and never use one.
bool Batch::make_room() {
  if (last_seen_.size() == most_seen) last_seen_.clear();
  std::uint64_t& last_seen = last_seen_[recorded_.hash_of_steps()];
  if (last_seen > clock_) return false;
  const std::uint64_t seen = std::exchange(last_seen, clock_);
  if (seen == 0) return false;
  while (remembered_.size() == most_graphs ||
         (remembered_commands_ + recorded_.size() > most_remembered)) {
    const auto oldest = std::ranges::min_element(
        remembered_, {}, [](const auto& entry) { return entry.second.last_sent; });
    if (oldest->second.last_sent > seen) return false;
    forget(oldest);
  }
  return true;
}

void Batch::replay(Remembered& graph, backend::Queue& queue) {
  const bool is_new = !graph.sequence;
  bool give_all = is_new;
  changed_.clear();
  if (is_new) {
    graph.sequence = graphs_->create_sequence(queue);
  } else if (!recorded_.has_values_of(graph.list)) {
    give_all = choose_who_patches(graph, recorded_.find_changes(graph.list, changed_), queue);
    graph.list.assign(recorded_);
  }
  backend::Sequence& sequence = *graph.sequence;
  const auto give_commands = [&] {
    for (std::size_t i = 0; i < (give_all ? recorded_.size() : changed_.size()); ++i) {
      sequence.place = give_all ? i : changed_[i];
      if (graph.on_device && !give_all) {
        recorded_.patch(sequence);
      } else {
        recorded_.give(sequence.place, sequence);
      }
    }
  };
  sequence.replay(queue, std::cref(give_commands));
  graph.last_sent = clock_;
  std::uint64_t& reused = changed_.empty() ? counts.replayed : counts.patched;
  ++(is_new ? counts.built : reused);
}

// Returns whether the graph has a new sequence.
bool Batch::choose_who_patches(Remembered& graph, bool only_arguments, backend::Queue& queue) {
  if (graph.on_device) {
    if (only_arguments) return false;
    drop_sequence(graph);
    graph.sequence = graphs_->create_sequence(queue);
    graph.patience *= 16;
  } else if (graph.sequence->worn_out) {
    graph.sequence = graphs_->create_sequence(queue);
  } else {
    graph.streak = only_arguments && changed_.size() >= many_changes ? graph.streak + 1 : 0;
    auto better = graph.streak >= graph.patience ? graph.sequence->patched_on_device() : nullptr;
    if (!better) return false;
    graph.sequence = std::move(better);
    graph.on_device = will_add_to_backlog = true;
  }
  graph.streak = 0;
  return true;
}

void Batch::drop_sequence(Remembered& graph) noexcept {
  if (!std::exchange(graph.on_device, false)) return;
  support::attempt("release a batch's graph", [&] {
    auto garbage = make_garbage([sequence = std::move(graph.sequence)] {});
    garbage->blocks = true;
    Stamps uses;
    uses.add(timeline_, timeline_.now());
    reclaimer_.defer(std::move(garbage), std::move(uses));
  });
}

void Batch::forget(Entry entry) {
  drop_sequence(entry->second);
  remembered_commands_ -= entry->second.list.size();
  last_seen_.erase(entry->first);
  remembered_.erase(entry);
}

template <class Function>
void with_batch(Stream& stream, const Function& function) {
  const auto change = [&](std::unique_ptr<Timeline::Batch>& owned) {
    if (!owned) owned = std::make_unique<Batch>(stream);
    auto& batch = static_cast<Batch&>(*owned);
    function(batch);
    return batch.records();
  };
  stream.timeline().change_batch(std::cref(change));
}

void report_failures(Stream& stream) {
  std::exception_ptr failure;
  std::exception_ptr graph_failure;
  with_batch(stream, [&](Batch& batch) {
    std::swap(failure, batch.failure);
    std::swap(graph_failure, batch.graph_failure);
  });
  if (graph_failure && !failure) support::log_failure("send a batch as a graph", graph_failure);
  stream.context().faults().guard([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

// It would wait for running kernels, one of which may be waiting for the caller.
void prepare_if_idle(Stream& stream) {
  Timeline& own = stream.timeline();
  // A shared timeline is idle only by its fences, which lag if another library does the waiting.
  const auto is_idle = [&](const auto& one) { return one.get() == &own || one->idle(); };
  if (own.capture_id() != 0 ||
      !std::ranges::all_of(stream.context().timelines().active(), is_idle) || !own.done()) {
    return;
  }
  with_batch(stream, [](Batch& batch) { batch.prepared = true; });
  stream.context().device().graphs().prepare_patching(stream.timeline().queue());
}

}  // namespace

void begin_batch(Stream& stream) {
  stream.context().faults().check();
  bool prepared = false;
  bool must_pay = false;
  with_batch(stream, [&](Batch& batch) {
    if (batch.depth++ == 0) batch.sent_any = false;
    prepared = batch.prepared || !batch.records() || batch.fill() != Batch::Fill::empty;
    must_pay = std::exchange(batch.will_add_to_backlog, false);
  });
  if (must_pay)
    support::attempt("release the backlog", [&] { stream.context().reclaimer().make_room(); });
  if (!prepared) support::attempt("prepare to patch graphs", [&] { prepare_if_idle(stream); });
}

void flush_batch(Stream& stream) {
  stream.flush();
  report_failures(stream);
}

void end_batch(Stream& stream) {
  bool outermost = false;
  with_batch(stream, [&](Batch& batch) {
    if (batch.depth == 0) {
      support::fail(GPUKIT_ERROR_INVALID_STATE, "no batch was begun on {}", stream.label());
    }
    outermost = batch.depth == 1;
    if (!outermost) --batch.depth;
  });
  if (!outermost) return;
  {
    const support::Finally close{[&] {
      with_batch(stream, [](Batch& batch) {
        if (batch.depth == 1 && !batch.sent_any) ++batch.counts.plain;
        if (batch.depth > 0) --batch.depth;
      });
    }};
    stream.flush();
  }
  report_failures(stream);
}

gpukit_batch_info batch_info(Stream& stream) {
  gpukit_batch_info info{};
  with_batch(stream, [&](const Batch& batch) { info = batch.info(); });
  return info;
}

}  // namespace gpukit::core

#include "core/tools/recorder.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::core {
namespace {

// A float of 1000 milliseconds is good to 0.06 microseconds, and clocks drift little in that time.
constexpr double anchor_life_us = 1e6;

// A device may hold even an idle queue behind other work, and tracing must not wait for that.
constexpr double anchor_patience_us = 200;
constexpr double first_anchor_patience_us = 100'000;

constexpr std::size_t most_waiting_operations = 32768;

// Indexed by Work::Kind.
constexpr std::array work_categories{"kernel",   "graph",   "copy",      "fill",
                                     "prefetch", "foreign", "collective"};

}  // namespace

Recorder::Recorder(const Context& context, std::shared_ptr<TraceFile> file)
    : native_(context.reclaimer().native()), file_(std::move(file)) {}

std::unique_ptr<backend::Event> Recorder::take_event() {
  if (spare_events_.empty()) return native_->create_event(0);
  auto event = std::move(spare_events_.back());
  spare_events_.pop_back();
  return event;
}

// The event happens between two readings of the host's clock. Of a few tries, the narrowest counts.
void Recorder::renew_anchor() {
  if (!idle_queue_) idle_queue_ = native_->create_queue(0);
  const double patience = anchor_ ? anchor_patience_us : first_anchor_patience_us;
  double narrowest = patience;
  for (int tries = 0; tries < 3; ++tries) {
    auto event = take_event();
    const double before = file_->now_us();
    idle_queue_->record(*event);
    // A blocking wait would blur the time, and could be long.
    while (!event->done() && file_->now_us() - before < patience) std::this_thread::yield();
    const double width = file_->now_us() - before;
    if (width < narrowest || !anchor_) {
      anchor_ = std::make_shared<Anchor>(Anchor{std::move(event), before + width / 2});
      narrowest = width;
    }
    if (width >= patience) break;
  }
  renew_at_us_ = file_->now_us() + anchor_life_us;
}

std::optional<Recorder::Operation> Recorder::begin(Stream& stream, const Work& work) {
  std::unique_lock lock{mutex_};
  if (waiting_ >= most_waiting_operations) return std::nullopt;
  if (file_->now_us() >= renew_at_us_) renew_anchor();
  const char* category = work_categories.at(static_cast<std::size_t>(work.kind));
  const std::string_view name = work.route != nullptr ? work.route : work.name;
  Operation operation{category,     std::string{name.empty() ? category : name},
                      work.bytes,   anchor_,
                      take_event(), take_event()};
  lock.unlock();
  stream.timeline().queue().record(*operation.start);
  return operation;
}

void Recorder::end(Stream& stream, Operation operation) {
  stream.timeline().queue().record(*operation.end);
  // Another thread may have begun a capture, and asking about an event in it would spoil it.
  if (stream.timeline().capture_id() != 0) return;
  const std::scoped_lock lock{mutex_};
  const auto [entry, is_new] = rows_.try_emplace(stream.number());
  Row& row = entry->second;
  if (is_new) {
    row.track = file_->stream_track(stream.context().device(), stream.number(), stream.name());
    row.timeline = stream.timeline().weak_from_this();
  }
  row.waiting.push_back(std::move(operation));
  ++waiting_;
}

bool Recorder::write_first(Row& row) {
  Operation& operation = row.waiting.front();
  const Anchor& anchor = *operation.anchor;
  if (!operation.end->done() || !anchor.event->done()) return false;
  const double start = anchor.time_us + operation.start->milliseconds_since(*anchor.event) * 1e3;
  const double duration = std::max(operation.end->milliseconds_since(*operation.start) * 1e3, 0.0);
  // Anchors disagree a little, and viewers drop slices that overlap on one track.
  const double placed = std::max(start, row.free_from_us);
  const double length = std::max(duration - (placed - start), 0.0);
  row.free_from_us = placed + length + 0.002;
  file_->add({row.track, operation.category, operation.name, placed, length, operation.bytes});
  spare_events_.push_back(std::move(operation.start));
  spare_events_.push_back(std::move(operation.end));
  return true;
}

// False if it is still running. Work that ended in a fault has no time.
bool Recorder::collect_first(std::uint64_t stream) {
  const std::scoped_lock lock{mutex_};
  const auto entry = rows_.find(stream);
  if (entry == rows_.end() || entry->second.waiting.empty()) return false;
  Row& row = entry->second;
  bool ended = true;
  if (!support::attempt("time traced work", [&] { ended = write_first(row); })) file_->leave_out(1);
  if (!ended) return false;
  row.waiting.pop_front();
  --waiting_;
  return true;
}

// The lock is taken for each operation, so that launches go on in between.
std::size_t Recorder::collect() {
  std::vector<std::pair<std::uint64_t, std::size_t>> counts;
  std::unique_lock lock{mutex_};
  std::erase_if(rows_, [](const auto& entry) {
    return entry.second.waiting.empty() && entry.second.timeline.expired();
  });
  counts.reserve(rows_.size());
  for (const auto& [stream, row] : rows_) counts.emplace_back(stream, row.waiting.size());
  lock.unlock();
  for (auto [stream, left] : counts) {
    while (left > 0 && collect_first(stream)) --left;
  }
  lock.lock();
  return waiting_;
}

void Recorder::drain() {
  while (collect() != 0 && !support::process_has_ended()) {
    std::unique_lock lock{mutex_};
    const auto row = std::ranges::find_if(
        rows_, [](const auto& entry) { return !entry.second.waiting.empty(); });
    if (row == rows_.end()) continue;
    const Operation& first = row->second.waiting.front();  // only collect() removes it
    lock.unlock();
    support::attempt("wait for traced work", [&] {
      first.end->wait();
      first.anchor->event->wait();
    });
  }
}

}  // namespace gpukit::core

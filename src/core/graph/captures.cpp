#include "core/graph/captures.hpp"

#include <gpukit/graph.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/log.hpp"
#include "support/thread_pool.hpp"

namespace gpukit::core {
namespace {

using support::fail;

// The graph of another library holds the resources, and may be replayed on any stream.
void attach_to_foreign_capture(Stream& stream, std::span<Resource* const> resources) {
  auto held = std::make_shared<std::vector<std::shared_ptr<Resource>>>();
  for (Resource* resource : resources) {
    resource->use_anywhere();
    held->push_back(resource->shared_from_this());
  }
  stream.context().device().graphs().attach_to_capture(stream.timeline().queue(), [held] {
    support::thread_pool().post([held] { held->clear(); });
  });
}

std::uint64_t capture_id_on(Stream& stream) {
  return stream.context().faults().guard([&] { return stream.timeline().capture_id(); });
}

}  // namespace

Captures& Captures::of(const Context& context) {
  for (const auto& observer : context.observers()) {
    if (auto* captures = dynamic_cast<Captures*>(observer.get())) return *captures;
  }
  backend::unsupported("graphs");
}

void Captures::begin(Stream& stream, Graph::Options options, std::shared_ptr<Graph> graph) {
  Context& context = stream.context();
  backend::Graphs& graphs = context.device().graphs();
  const auto id = std::make_shared<std::uint64_t>(0);
  const auto recording =
      std::make_shared<Recording>(context, options.temporaries, [this, id] { forget(*id); });
  stream.submit({Work::Kind::marker, "begin a capture"}, [&](backend::Queue& queue) {
    const std::scoped_lock changing{changing_};
    stream.refuse_capture("begin a capture of");
    options.temporaries->begin_capture();
    bool begun = false;
    try {
      stream.timeline().enter_capture([&] {
        // A submit that finds the capture must find its recording too.
        const std::scoped_lock lock{mutex_};
        graphs.begin_capture(queue);
        begun = true;
        *id = queue.capture_id();
        const bool reuses = (options.flags & GPUKIT_CAPTURE_NO_REUSE) == 0;
        const bool holds_all = (options.flags & GPUKIT_CAPTURE_HOLD_ONLY_USED) == 0;
        by_id_[*id] = {recording, reuses ? options.temporaries : nullptr,
                       holds_all ? by_end_.emplace(Time::max(), recording) : by_end_.end()};
      });
      in_progress_[&stream] = {*id, recording, options, graph};
    } catch (...) {
      options.temporaries->end_capture();
      if (begun) support::attempt("discard a capture", [&] { graphs.end_capture(queue); });
      throw;
    }
  });
}

void Captures::discard_bodies(InProgress& capture, const Stream* only_on) {
  for (std::size_t i = capture.bodies.size(); i-- > 0;) {
    Stream& stream = *capture.bodies[i].stream;
    if (only_on != nullptr && only_on != &stream) continue;
    capture.spoilt = true;
    capture.bodies.erase(capture.bodies.begin() + static_cast<std::ptrdiff_t>(i));
    support::attempt("discard the body of an if or while", [&] {
      stream.context().device().graphs().end_body(stream.timeline().queue());
    });
  }
}

std::unique_ptr<backend::Graph> Captures::close(Stream& stream, InProgress& capture) {
  const support::Finally ended{[&] {
    capture.options.temporaries->end_capture();
    const std::scoped_lock lock{mutex_};
    Known& known = by_id_.at(capture.id);
    known.temporaries = nullptr;
    if (known.listed == by_end_.end()) return;
    auto entry = by_end_.extract(known.listed);
    entry.key() = std::chrono::steady_clock::now();
    known.listed = by_end_.insert(std::move(entry));
  }};
  discard_bodies(capture, nullptr);
  return stream.context().device().graphs().end_capture(stream.timeline().queue());
}

// The caller drops `capture` outside the locks.
std::unique_ptr<backend::Graph> Captures::finish(Stream& stream, bool again, InProgress& capture) {
  try {
    const std::scoped_lock changing{changing_};
    const auto found = in_progress_.find(&stream);
    if (found == in_progress_.end() || (again && !found->second.graph)) {
      fail(GPUKIT_ERROR_INVALID_STATE,
           "no {} was begun on {}; end a capture on the stream that began it",
           again ? "recapture" : "capture", stream.label());
    }
    capture = std::move(in_progress_.extract(found).mapped());
    auto native = close(stream, capture);
    if (capture.spoilt) {
      fail(GPUKIT_ERROR_INVALID_STATE,
           "the capture has an if or while that failed or was not ended; end each with "
           "gpukit_stream_end_conditional");
    }
    return native;
  } catch (...) {
    std::rethrow_exception(stream.context().faults().explain(std::current_exception()));
  }
}

std::shared_ptr<Graph> Captures::end(Stream& stream) {
  InProgress capture;
  auto native = finish(stream, false, capture);
  auto graph = std::make_shared<Graph>(stream.context(), capture.options);
  graph->set_recording(capture.recording, std::move(native));
  return graph;
}

bool Captures::end_again(Stream& stream) {
  InProgress capture;
  auto native = finish(stream, true, capture);
  return capture.graph->set_recording(capture.recording, std::move(native));
}

void Captures::stream_destroyed(Stream& stream) {
  InProgress capture;
  const std::scoped_lock changing{changing_};
  for (auto& [origin, one] : in_progress_) discard_bodies(one, &stream);
  if (auto entry = in_progress_.extract(&stream))
    close(stream, capture = std::move(entry.mapped()));
}

Captures::InProgress& Captures::in_progress_on(Stream& stream, std::string_view action) {
  const std::uint64_t own = stream.timeline().capture_id();
  const std::scoped_lock lock{mutex_};
  const auto body = capture_of_body_.find(own);
  const std::uint64_t id = body != capture_of_body_.end() ? body->second : own;
  for (auto& [origin, capture] : in_progress_) {
    if (capture.id == id) return capture;
  }
  fail(GPUKIT_ERROR_INVALID_STATE, "{} needs a capture that gpukit began on {}", action,
       stream.label());
}

void Captures::begin_body(Stream& stream, Buffer& condition, std::uint64_t offset, bool loops) {
  backend::Graphs& graphs = stream.context().device().graphs();
  if (stream.confined())
    fail(GPUKIT_ERROR_UNSUPPORTED, "{} is confined, so it takes no if or while", stream.label());
  stream.context().require_same(condition.context(), "the condition", stream.label());
  condition.check_range("read a condition of", offset, sizeof(std::uint32_t));
  if ((condition.address() + offset) % sizeof(std::uint32_t) != 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "the condition at offset {} is not aligned to 4 bytes; offsets count bytes", offset);
  }
  const std::array<Resource*, 1> owner{&condition.owner()};
  std::optional<bool> was_spoilt;  // before the first try
  stream.submit({Work::Kind::marker, "begin a body", owner}, [&](backend::Queue& queue) {
    const std::scoped_lock changing{changing_};
    InProgress& capture = in_progress_on(stream, loops ? "a while" : "an if");
    capture.recording->note_body();
    // One that is half made would run wrongly.
    was_spoilt = was_spoilt.value_or(std::exchange(capture.spoilt, true));
    const std::uint64_t id =
        graphs.begin_body(queue, {condition.memory(), condition.offset() + offset, loops});
    capture.bodies.push_back({&stream, capture.options.temporaries->enter_body()});
    capture.spoilt = *was_spoilt;
    const std::scoped_lock lock{mutex_};
    capture_of_body_[id] = capture.id;
    by_id_.at(capture.id).body_ids.push_back(id);
  });
}

void Captures::end_body(Stream& stream) {
  stream.context().faults().guard([&] {
    const std::scoped_lock changing{changing_};
    for (auto& [origin, capture] : in_progress_) {
      auto& bodies = capture.bodies;
      const auto body = std::ranges::find(bodies.rbegin(), bodies.rend(), &stream, &Body::stream);
      if (body == bodies.rend()) continue;
      capture.options.temporaries->leave_body(body->number);
      bodies.erase(std::prev(body.base()));
      const bool was_spoilt = std::exchange(capture.spoilt, true);
      stream.context().device().graphs().end_body(stream.timeline().queue());
      capture.spoilt = was_spoilt;
      return;
    }
    fail(GPUKIT_ERROR_INVALID_STATE, "no if or while was begun on {}", stream.label());
  });
}

void Captures::refuse_collectives_in_body(Stream& stream) {
  const std::uint64_t id = capture_id_on(stream);
  const std::scoped_lock changing{changing_};
  const bool began_one = std::ranges::any_of(in_progress_, [&](const auto& capture) {
    return std::ranges::count(capture.second.bodies, &stream, &Body::stream) != 0;
  });
  const std::scoped_lock lock{mutex_};
  if (began_one || (capture_of_body_.contains(id) && !by_id_.contains(id))) {
    fail(GPUKIT_ERROR_UNSUPPORTED,
         "collectives cannot be part of an if or while; capture them before or after it");
  }
}

void Captures::launch(Stream& stream, Graph& graph) {
  stream.context().require_same(graph.context(), "the graph", "the stream");
  if (capture_id_on(stream) == 0) return graph.replay(stream);
  if (graph.has_watchers()) of(stream.context()).refuse_collectives_in_body(stream);
  const auto [recording, temporaries] = of(stream.context()).find(capture_id_on(stream));
  graph.copy_into_capture(stream, recording.get(), temporaries.get());
}

std::shared_ptr<Buffer> Captures::create_temporary(Stream& stream, std::uint64_t size,
                                                   std::string_view name) {
  const std::uint64_t id = capture_id_on(stream);
  if (id == 0 || size == 0 || stream.context().margin()) return nullptr;
  const auto temporaries = of(stream.context()).find(id).temporaries;
  return temporaries ? temporaries->create(stream, size, name) : nullptr;
}

std::shared_ptr<Recording> Captures::recording_on(Stream& stream) const {
  return find(capture_id_on(stream)).recording;
}

Captures::Found Captures::find(std::uint64_t id) const {
  const std::scoped_lock lock{mutex_};
  const auto body = capture_of_body_.find(id);
  const auto found = by_id_.find(body != capture_of_body_.end() ? body->second : id);
  if (found == by_id_.end()) return {};
  return {found->second.recording.lock(), found->second.temporaries};
}

void Captures::forget(std::uint64_t id) {
  const std::scoped_lock lock{mutex_};
  const auto entry = by_id_.extract(id);
  if (!entry) return;
  if (entry.mapped().listed != by_end_.end()) by_end_.erase(entry.mapped().listed);
  for (const std::uint64_t body : entry.mapped().body_ids) capture_of_body_.erase(body);
}

void Captures::captured(Stream& stream, const Work& work, std::uint64_t capture_id) {
  if (work.kind == Work::Kind::collective) refuse_collectives_in_body(stream);
  Timeline& timeline = stream.timeline();
  for (Resource* resource : work.resources) resource->note_capture(timeline, capture_id);
  const auto [recording, temporaries] = find(capture_id);
  if (temporaries) temporaries->note_work(timeline, work);
  if (work.resources.empty()) return;
  if (recording) return recording->add(work);
  try {
    attach_to_foreign_capture(stream, work.resources);
  } catch (const support::Error&) {
    if (timeline.capture_id() == capture_id) throw;  // or it has ended, and holds nothing
  }
}

void Captures::address_dropped(Resource& memory, Time taken) {
  std::vector<std::shared_ptr<Recording>> recordings;
  std::unique_lock lock{mutex_};
  for (auto one = by_end_.lower_bound(taken); one != by_end_.end(); ++one) {
    recordings.push_back(one->second.lock());
  }
  lock.unlock();
  for (const auto& recording : recordings) {
    if (recording) recording->add({Work::Kind::foreign, "", std::array{&memory}});
  }
}

}  // namespace gpukit::core

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/graph/graph.hpp"

namespace gpukit::core {

// The captures of one context. It has each recording hold what its captured work uses.
//
// That work can also reach any memory whose address was taken. Such memory counts as used by every
// stream, so a recording need only keep it alive: it gets the memory when the last handle goes, if
// the address was known during its capture.
class Captures final : public Observer {
 public:
  static Captures& of(const Context& context);

  // `graph` is the one that end_again() will update, if any.
  void begin(Stream& stream, Graph::Options options, std::shared_ptr<Graph> graph);
  std::shared_ptr<Graph> end(Stream& stream);
  // As Graph::set_recording().
  bool end_again(Stream& stream);

  void begin_body(Stream& stream, Buffer& condition, std::uint64_t offset, bool loops);
  void end_body(Stream& stream);

  // Replays it, or captures a copy.
  static void launch(Stream& stream, Graph& graph);
  // A stream-ordered buffer. Null unless the stream's capture has memory to reuse for it.
  static std::shared_ptr<Buffer> create_temporary(Stream& stream, std::uint64_t size,
                                                  std::string_view name);

  // Of the stream's capture. Null if there is none, or another library began it.
  [[nodiscard]] std::shared_ptr<Recording> recording_on(Stream& stream) const;

  void captured(Stream& stream, const Work& work, std::uint64_t capture_id) override;
  void stream_destroyed(Stream& stream) override;
  void address_dropped(Resource& memory, std::chrono::steady_clock::time_point taken) override;

 private:
  using Time = std::chrono::steady_clock::time_point;
  // A capture in progress ends at the latest time there is.
  using ByEnd = std::multimap<Time, std::weak_ptr<Recording>>;

  // It lasts as long as its recording, since a launch that races the end reports late.
  struct Known {
    std::weak_ptr<Recording> recording;
    std::shared_ptr<Temporaries> temporaries;  // null if it reuses no memory, or has ended
    ByEnd::iterator listed;                    // the end, if it holds only what is used
    std::vector<std::uint64_t> body_ids{};
  };

  struct Body {
    Stream* stream;
    std::uint64_t number;  // from Temporaries
  };

  struct InProgress {
    std::uint64_t id = 0;
    std::shared_ptr<Recording> recording;
    Graph::Options options;
    std::shared_ptr<Graph> graph;
    std::vector<Body> bodies{};
    bool spoilt = false;
  };

  struct Found {
    std::shared_ptr<Recording> recording;
    std::shared_ptr<Temporaries> temporaries;
  };

  [[nodiscard]] Found find(std::uint64_t id) const;
  void forget(std::uint64_t id);
  // NCCL's nodes are not allowed there.
  void refuse_collectives_in_body(Stream& stream);
  std::unique_ptr<backend::Graph> finish(Stream& stream, bool again, InProgress& capture);

  // These need `changing_`.
  InProgress& in_progress_on(Stream& stream, std::string_view action);
  std::unique_ptr<backend::Graph> close(Stream& stream, InProgress& capture);
  static void discard_bodies(InProgress& capture, const Stream* only_on);

  std::mutex changing_;  // held while a capture or a body begins or ends
  std::map<const Stream*, InProgress> in_progress_;  // by the stream that began it

  mutable std::mutex mutex_;
  ByEnd by_end_;
  std::map<std::uint64_t, Known> by_id_;
  std::map<std::uint64_t, std::uint64_t> capture_of_body_;
};

}  // namespace gpukit::core

// Capture and replay, for the backends that have them.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/queue.hpp"

namespace gpukit::backend {

// Destroyed after its last replay has run, and perhaps after the memory and code that it names.
class Graph : support::Immovable {
 public:
  using Node = void*;

  struct NodeInfo {
    std::string kind;                // "kernel", "copy", "fill", ...
    std::string symbol;              // of a kernel
    std::string detail;              // its shape, or its size
    std::vector<std::size_t> after;  // indices of the nodes that it waits for
  };

  // New values for a launch. A null launch skips the node.
  struct Update {
    Node node;
    Function* function;
    const Launch* launch;
  };

  virtual ~Graph() = default;

  // Makes it ready to replay. Called first, and again only if it throws.
  virtual void instantiate();
  // Does so more quickly, if it has the structure of an earlier graph, which is then never
  // replayed again. Returns whether it did.
  virtual bool take_over(Graph& earlier) = 0;
  virtual std::vector<NodeInfo> describe() = 0;
  // Changes later replays and not those queued.
  virtual void update(const Update& update) = 0;
  // Starts afresh once it is worn out, given the last update of each node that has had one.
  virtual void renew(std::span<const Update> /*updates*/) {}

  [[nodiscard]] virtual void* native() const;
  [[nodiscard]] virtual void* native_executable() const;

  bool worn_out = false;  // its updates have left much memory behind
};

// Commands that run one after another, as a graph that was made without a capture. It can be
// destroyed while it runs, and outlives the memory and code that it names.
class Sequence : public Commands {
 public:
  // Calls `give_commands`, and then queues all the commands. The first time they are all given, in
  // order. Later ones replace a command of the same kernel, flags and cluster, or the same kinds
  // of memory. Once this has thrown, the sequence is of no more use.
  virtual void replay(Queue& queue, const std::function<void()>& give_commands) = 0;

  // A new sequence for the same commands, or null if there can be none. It is quicker if many
  // launches change, but takes changes only through patch(). It is destroyed only after its work,
  // and that can wait for unrelated work.
  [[nodiscard]] virtual std::unique_ptr<Sequence> patched_on_device() const { return nullptr; }
  // Replaces a launch's grid and its arguments, which lie in the function's slots.
  virtual void patch(const Extent& /*grid*/, std::span<const std::byte> /*arguments*/) {}

  std::size_t place = 0;  // of the next command
  bool worn_out = false;  // as a graph can be; a new one then takes its place
};

// What decides whether a body runs: 32 bits that are not zero.
struct Condition {
  const Memory* memory;
  std::uint64_t offset;
  bool loops;
};

// Capture, as in CUDA: a queue that waits for an event recorded in a capture joins that capture.
// The core does not query, synchronise, notify or copy ordinary memory on a captured queue.
class Graphs : support::Immovable {
 public:
  virtual ~Graphs() = default;

  virtual void begin_capture(Queue& queue) = 0;
  // Ends the capture on all its queues, even if it throws.
  virtual std::unique_ptr<Graph> end_capture(Queue& queue) = 0;
  // The node of the launch just captured.
  virtual Graph::Node last_node(Queue& queue) = 0;
  // Hands `release` to the graph that another library is capturing, to call when it has ended.
  // `release` takes only short locks and calls no backend.
  virtual void attach_to_capture(Queue& queue, std::function<void()> release);

  // Captures a copy of a graph that has no bodies. `updates` are the latest of each updated node.
  virtual void capture_graph(Queue& queue, Graph& graph,
                             std::span<const Graph::Update> updates) = 0;
  // Captures a record of the event, which each replay then makes.
  virtual void capture_record(Queue& queue, Event& event) = 0;
  // The queue's work goes into the body of an `if` or `while` until end_body(). Its capture's id
  // stays; this returns the id for queues that join the body.
  virtual std::uint64_t begin_body(Queue& queue, const Condition& condition) = 0;
  // Ends the innermost body, even if it throws.
  virtual void end_body(Queue& queue) = 0;

  // Replays of one graph run one after another, even on different queues.
  virtual void replay(Queue& queue, Graph& graph) = 0;

  virtual std::unique_ptr<Sequence> create_sequence(Queue& queue) = 0;
  // Readies the queue's context for Sequence::patched_on_device(). It may wait for running kernels.
  virtual void prepare_patching(Queue& /*queue*/) {}
};

[[noreturn]] void refuse_record_in_body();

}  // namespace gpukit::backend

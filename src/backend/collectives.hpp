// Communicators, for the backends that have them.
#pragma once

#include <gpukit/collectives.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "backend/queue.hpp"

namespace gpukit::backend {

// One rank's call.
struct Collective {
  enum class Kind : std::uint8_t {
    all_reduce,
    reduce,
    reduce_scatter,
    broadcast,
    all_gather,
    send,
    receive
  };

  Kind kind;
  gpukit_type type = 0;
  gpukit_reduction reduction = 0;  // 0 unless it reduces
  std::uint32_t peer = 0;          // or the root; 0 if it has neither
  std::uint64_t bytes = 0;         // of one rank's part, if it gathers or scatters
  std::uint64_t input = 0;         // addresses; 0 for what this rank does not use
  std::uint64_t output = 0;
  std::uint32_t element_size = 1;
  const char* type_name = "";

  [[nodiscard]] bool reduces() const { return kind <= Kind::reduce_scatter; }
  [[nodiscard]] bool is_pairwise() const { return kind >= Kind::send; }
  [[nodiscard]] std::uint64_t input_bytes(std::uint32_t ranks) const {
    return kind == Kind::reduce_scatter ? bytes * ranks : bytes;
  }
  [[nodiscard]] std::uint64_t output_bytes(std::uint32_t ranks) const {
    return kind == Kind::all_gather ? bytes * ranks : bytes;
  }
  [[nodiscard]] std::string_view name() const;
  // "all_reduce (sum) of 1000 x float", or "send of 8 x int to rank 1".
  [[nodiscard]] std::string describe() const;

  // Whether another rank's call is the other side of this one. Peers are not compared.
  [[nodiscard]] bool matches(const Collective& other) const;
};

// "rank 0 calls ..., but rank 1 calls ...", with the lower rank first.
std::string describe_disagreement(std::uint32_t rank, std::string call, std::uint32_t other_rank,
                                  std::string other_call);

// What a reduction computes. Bools and complex numbers have become bytes and floats.
struct Arithmetic {
  explicit Arithmetic(const Collective& operation);

  gpukit_type type;
  gpukit_reduction reduction;
  std::uint64_t count;
};

// The core makes one call at a time, but for abort() and leave(). It calls close() last.
class Communicator : support::Immovable {
 public:
  // Told, on any thread and under no lock, why it has failed: before any work ends for that.
  using OnFailure = std::function<void(const std::string& why)>;

  virtual ~Communicator() = default;

  // Blocks until all ranks have come, or until abort().
  virtual void join() = 0;
  // The same. It gives one that needs no join(), or null for a negative color.
  virtual std::shared_ptr<Communicator> split(std::int32_t color, std::int32_t key) = 0;

  virtual void take_over() noexcept {}

  // As one group. A failure other than "invalid argument" or "unsupported" is the communicator's.
  virtual void enqueue(Queue& queue, std::span<const Collective> operations) = 0;

  // Calls `on_failure` if it has failed in the background. It calls no driver.
  virtual void poll() {}
  // Makes its work and its calls end soon, if it is gpukit's own. It calls no driver.
  virtual void abort(const std::string& why) noexcept = 0;

  // Its work has ended, and its graphs are destroyed. Unless `in_process`, this can wait for
  // unrelated work.
  virtual void close() noexcept = 0;
  // At the process's end. It must `finish` only if it could be closed, and does so on a thread.
  virtual void leave(bool /*finish*/) noexcept {}

  [[nodiscard]] virtual void* native() const;

  std::uint32_t rank = 0;
  std::uint32_t size = 0;
  // All its ranks are in this process, and it does not order work on different queues.
  bool in_process = false;
  OnFailure on_failure;  // set before any call
};

class Collectives : support::Immovable {
 public:
  virtual ~Collectives() = default;

  virtual gpukit_communicator_id create_id() = 0;
  virtual std::shared_ptr<Communicator> create(Context& context, const gpukit_communicator_id& id,
                                               std::uint32_t rank, std::uint32_t size) = 0;
  // Gives one that needs no join(). With `to_take_over`, its take_over() follows if all goes well.
  virtual std::shared_ptr<Communicator> borrow(Context& context, void* native, bool to_take_over);

  // What `enqueue` queues on these communicators is one group.
  virtual void as_one_group(std::span<Communicator* const> /*members*/,
                            const std::function<void()>& enqueue) {
    enqueue();
  }

  // After each Communicator::leave(): waits a while for those that finish, and for late closes.
  virtual void wait_for_leavers() {}
};

// How the ids of the CPU device begin, so that no backend takes another's for its own.
inline constexpr std::string_view cpu_id_prefix = "gpukit cpu ";

}  // namespace gpukit::backend

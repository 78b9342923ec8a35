#include "backend/cpu/collectives.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "backend/cpu/check/launch.hpp"
#include "backend/cpu/queue.hpp"
#include "backend/cpu/world.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::backend::cpu {
namespace {

// Each has a thread or two.
constexpr std::uint32_t most_ranks = 1024;

// The ids that have been made, until all their ranks have come.
class OpenIds {
 public:
  gpukit_communicator_id create() {
    gpukit_communicator_id id{};
    const std::string text = support::format("{}{}", own_prefix(), support::unique_id());
    text.copy(id.bytes, sizeof id.bytes);
    const std::scoped_lock lock{mutex_};
    open_[text] = {};
    return id;
  }

  std::shared_ptr<World> enter(const gpukit_communicator_id& id, const Context& context,
                               std::uint32_t rank, std::uint32_t size) {
    const std::string text{id.bytes, strnlen(id.bytes, sizeof id.bytes)};
    const std::scoped_lock lock{mutex_};
    const auto found = open_.find(text);
    if (found == open_.end()) refuse(text);
    auto& [world, come] = found->second;
    if (!world) world = std::make_shared<World>(size);
    std::string why;
    if (size != world->size()) {
      why =
          support::format("the ranks disagree: rank {} says that there are {}, but rank {} says {}",
                          come.begin()->first, world->size(), rank, size);
    } else if (come.contains(rank)) {
      why = support::format("two threads have joined as rank {}", rank);
    } else if (const auto twin =
                   std::ranges::find(come, &context, [](auto& one) { return one.second; });
               twin != come.end()) {
      why = support::format(
          "ranks {} and {} are in one context; give each a device of its own, which "
          "GPUKIT_CPU_DEVICES makes, or a private context",
          std::min(rank, twin->first), std::max(rank, twin->first));
    }
    come.emplace(rank, &context);
    auto entered = world;
    if (!why.empty() || come.size() == size) open_.erase(found);
    if (why.empty()) return entered;
    entered->fail_all(why);
    throw support::Error{GPUKIT_ERROR_COMMUNICATOR, why};
  }

 private:
  struct Open {
    std::shared_ptr<World> world;
    std::map<std::uint32_t, const Context*> come;  // by rank
  };

  static std::string own_prefix() { return support::format("{}{} ", cpu_id_prefix, getpid()); }

  [[noreturn]] static void refuse(const std::string& id) {
    if (id.starts_with(own_prefix())) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "the id has been used; make a new one for each communicator");
    }
    if (id.starts_with(cpu_id_prefix)) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "the id is from another process, but ranks on CPU devices must be threads of "
                    "one");
    }
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "the id was not made for a CPU device; make it with this context's device");
  }

  std::mutex mutex_;
  std::map<std::string, Open> open_;
};

// Each rank answers for its own buffers, on its own stream.
void check_accesses(const check::Ticket& ticket, const Collective& call, std::uint32_t ranks) {
  if (call.bytes == 0) return;
  check::Transfer checked{ticket, call.output, call.input, std::string{call.name()}};
  checked.add_sides({call.output, call.output_bytes(ranks)}, {call.input, call.input_bytes(ranks)});
  checked.finish();
}

class CpuCommunicator final : public Communicator,
                              public std::enable_shared_from_this<CpuCommunicator> {
 public:
  explicit CpuCommunicator(World::Part part) : world_(std::move(part.world)) {
    rank = part.rank;
    size = world_->size();
    in_process = true;
  }
  ~CpuCommunicator() override { CpuCommunicator::close(); }

  void join() override { world_->join(rank); }

  std::shared_ptr<Communicator> split(std::int32_t color, std::int32_t key) override {
    World::Part part = world_->split(rank, color, key);
    return part.world ? std::make_shared<CpuCommunicator>(std::move(part)) : nullptr;
  }

  void enqueue(Queue& queue, std::span<const Collective> operations) override {
    Task task = [self = shared_from_this(),
                 group = std::vector(operations.begin(), operations.end())](Health& health) {
      self->run(group, health);
    };
    submit_task(queue, std::move(task), [&] {
      const std::size_t count = operations.size();
      return backend::Graph::NodeInfo{
          "collective",
          "",
          count == 1 ? operations[0].describe() : support::count_of(count, "operation"),
          {}};
    });
  }

  void abort(const std::string& why) noexcept override { leave_as("has failed: ", why); }
  void close() noexcept override { leave_as("has destroyed its communicator", ""); }

 private:
  void run(std::span<const Collective> group, Health& health) {
    try {
      world_->run(rank, group, health.failed());
    } catch (const support::Error& error) {
      return on_failure(error.what());
    }
    if (const check::Ticket* ticket = running_ticket()) {
      for (const Collective& call : group) check_accesses(*ticket, call, size);
    }
  }

  void leave_as(const char* how, const std::string& why) noexcept {
    support::attempt("leave a communicator", [&] { world_->leave(rank, how + why); });
  }

  std::shared_ptr<World> world_;
};

class CpuCollectives final : public Collectives {
 public:
  gpukit_communicator_id create_id() override { return ids_.create(); }

  std::shared_ptr<Communicator> create(Context& context, const gpukit_communicator_id& id,
                                       std::uint32_t rank, std::uint32_t size) override {
    if (size > most_ranks) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "the communicator has {} ranks, but one on CPU devices at most {}", size,
                    most_ranks);
    }
    return std::make_shared<CpuCommunicator>(
        World::Part{ids_.enter(id, context, rank, size), rank});
  }

 private:
  OpenIds ids_;
};

}  // namespace

Collectives& cpu_collectives() {
  return support::immortal<CpuCollectives>();
}

}  // namespace gpukit::backend::cpu

#include "core/collectives/communicator.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <array>

#include "support/error.hpp"

namespace gpukit::core {
namespace {

constexpr std::uint64_t default_timeout_ns = 600'000'000'000;

// Enough for a halo exchange along three axes.
constexpr std::size_t usual_group_size = 12;

std::uint64_t timeout_or_default(std::uint64_t timeout_ns) {
  return timeout_ns != 0 ? timeout_ns : default_timeout_ns;
}

}  // namespace

Communicator::Communicator(Context& context, std::shared_ptr<backend::Communicator> native,
                           bool borrowed, const Options& options)
    : rank_(native->rank),
      size_(native->size),
      borrowed_(borrowed),
      member_(std::make_shared<Membership>(
          context, Session::start(context, std::move(native),
                                  timeout_or_default(options.timeout_ns), options.name))) {
  session().set_membership(member_);
}

std::shared_ptr<Communicator> Communicator::create(Context& context,
                                                   const gpukit_communicator_id& id,
                                                   std::uint32_t rank, std::uint32_t size,
                                                   const Options& options) {
  backend::Collectives& collectives = context.device().collectives();
  if (size == 0 || size > INT32_MAX) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "the number of ranks is {}, but must be from 1 to {}", size, INT32_MAX);
  }
  if (rank >= size) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the rank is {}, but with {} it is at most {}",
                  rank, support::count_of(size, "rank"), size - 1);
  }
  if (std::ranges::all_of(id.bytes, [](char byte) { return byte == 0; })) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "the id is all zeros; make it on one rank, and pass its bytes to the others");
  }
  context.reclaimer().make_room();
  auto native =
      context.faults().guard([&] { return collectives.create(context.native(), id, rank, size); });
  auto joined = std::make_shared<Communicator>(context, std::move(native), false, options);
  joined->session().meet("join", [member = joined->member_] { member->session().native().join(); });
  return joined;
}

std::shared_ptr<Communicator> Communicator::borrow(Context& context, void* native, bool take_over,
                                                   const Options& options) {
  backend::Collectives& collectives = context.device().collectives();
  auto wrapped = context.faults().guard(
      [&] { return collectives.borrow(context.native(), native, take_over); });
  auto communicator = std::make_shared<Communicator>(context, wrapped, !take_over, options);
  if (take_over) wrapped->take_over();
  return communicator;
}

std::shared_ptr<Communicator> Communicator::split(std::int32_t color, std::int32_t key,
                                                  Options options) {
  if (has_group()) {
    support::fail(GPUKIT_ERROR_INVALID_STATE, "cannot split {} in a group; end the group first",
                  session().label());
  }
  context().faults().check();
  context().reclaimer().make_room();
  const auto part = std::make_shared<std::shared_ptr<backend::Communicator>>();
  session().meet("split", [member = member_, part, color, key] {
    *part = member->session().native().split(color, key);
  });
  if (!*part) return nullptr;
  if (options.timeout_ns == 0) options.timeout_ns = session().work().timeout_ns;
  return std::make_shared<Communicator>(context(), *part, false, options);
}

void Communicator::set_timeout(std::uint64_t timeout_ns) const {
  session().work().timeout_ns = timeout_or_default(timeout_ns);
}

backend::Collective Communicator::plan(const Stream& stream, const CollectiveCall& call) const {
  context().require_same(stream.context(), "the stream", "the communicator");
  return plan_collective(call, context(), rank_, size_);
}

void Communicator::run(Stream& stream, const CollectiveCall& call) {
  const std::array operation{plan(stream, call)};
  if (operation.front().is_pairwise()) check_sends_to_self(operation, rank_);
  std::array<Resource*, 3> resources{member_.get()};
  std::size_t count = 1;
  for (const Buffer* buffer : {call.input, call.output}) {
    if (buffer != nullptr) resources.at(count++) = &buffer->owner();
  }
  Membership::submit(
      std::array{Membership::Share{member_.get(), &stream, operation, {resources.data(), count}}});
}

void Communicator::set_aside(const std::shared_ptr<Stream>& stream, const CollectiveCall& call) {
  const backend::Collective operation = plan(*stream, call);
  session().check();
  std::unique_lock lock{mutex_};
  if (!has_group()) {  // another thread has just ended it
    lock.unlock();
    return run(*stream, call);
  }
  if (group_.operations.empty()) {
    group_.stream = stream;
    group_.operations.reserve(usual_group_size);
    group_.buffers.reserve(usual_group_size);
  } else if (group_.stream.owner_before(stream) || stream.owner_before(group_.stream)) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "{}: a communicator's group runs on one stream, but this call names another than "
                  "the first did",
                  operation.name());
  }
  for (Buffer* buffer : {call.input, call.output}) {
    if (buffer != nullptr) group_.buffers.push_back(buffer->shared_from_this());
  }
  group_.operations.push_back(operation);
}

void Communicator::begin_group() {
  const std::scoped_lock lock{mutex_};
  depth_.store(depth_ + 1, std::memory_order_relaxed);
}

bool Communicator::leave_group(bool cancel, Group& outermost) {
  const std::scoped_lock lock{mutex_};
  if (!has_group()) return false;
  group_.cancelled = group_.cancelled || cancel;
  depth_.store(depth_ - 1, std::memory_order_relaxed);
  if (!has_group()) std::swap(group_, outermost);
  return true;
}

void Communicator::refuse_end() const {
  support::fail(GPUKIT_ERROR_INVALID_STATE, "no group was begun on {}", session().label());
}

void Communicator::cancel_group() {
  Group dropped;
  if (!leave_group(true, dropped)) refuse_end();
}

void Communicator::end_groups(std::span<Communicator*> communicators) {
  using boost::container::small_vector;
  std::ranges::sort(communicators, {}, [](const Communicator* one) { return one->member_.get(); });
  small_vector<Group, 1> groups(communicators.size());
  const Communicator* without_group = nullptr;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (!communicators[i]->leave_group(false, groups[i])) without_group = communicators[i];
  }
  if (without_group != nullptr) without_group->refuse_end();

  small_vector<std::shared_ptr<Stream>, 1> streams;
  small_vector<Membership::Share, 1> shares;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    Group& group = groups[i];
    const Communicator& own = *communicators[i];
    if (group.cancelled) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "a group inside this one of {} was cancelled, so nothing is queued",
                    own.session().label());
    }
    if (group.operations.empty()) continue;
    if (!streams.emplace_back(group.stream.lock()))
      support::fail(GPUKIT_ERROR_INVALID_HANDLE, "the group's stream was destroyed before its end");
    const Device& device = own.context().device();
    if (const Device& first = streams.front()->context().device();
        device.backend() != first.backend()) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "one group cannot have communicators on {} and on {}", first.label(),
                    device.label());
    }
    check_sends_to_self(group.operations, own.rank_);
    group.resources.reserve(group.buffers.size() + 1);
    group.resources.push_back(own.member_.get());
    for (const auto& buffer : group.buffers) group.resources.push_back(&buffer->owner());
    shares.push_back({own.member_.get(), streams.back().get(), group.operations, group.resources});
  }
  if (!shares.empty()) Membership::submit({shares.data(), shares.size()});
}

}  // namespace gpukit::core

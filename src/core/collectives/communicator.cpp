#include "core/collectives/communicator.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "support/error.hpp"

namespace gpukit::core {
namespace {

constexpr std::uint64_t default_timeout_ns = 600'000'000'000;

std::uint64_t timeout_or_default(std::uint64_t timeout_ns) {
  return timeout_ns != 0 ? timeout_ns : default_timeout_ns;
}

}  // namespace

void Communicator::Group::choose_stream(const std::shared_ptr<Stream>& chosen,
                                        CollectiveCall::Kind kind) {
  if (!operations.empty()) {
    CollectiveCall::refuse(kind,
                           "a communicator's group runs on one stream, but this call names another "
                           "than the first did");
  }
  live_stream = chosen;
  stream = chosen.get();
}

inline void Communicator::Clear::operator()(Group* group) const noexcept {
  group->operations.clear();
  group->buffers.clear();
  group->resources.erase(group->resources.begin() + 1, group->resources.end());
  group->ending = group->involves_self = group->cancelled = false;
}

Communicator::Communicator(Context& context, std::shared_ptr<backend::Communicator> native,
                           bool borrowed, const Options& options)
    : context_(context),
      rank_(native->rank),
      size_(native->size),
      borrowed_(borrowed),
      member_(std::make_shared<Membership>(
          context, Session::start(context, std::move(native),
                                  timeout_or_default(options.timeout_ns), options.name))) {}

Communicator::~Communicator() {
  session().note_handle_destroyed();
  for (Group* group = groups_; group != nullptr;) delete std::exchange(group, group->next);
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

std::shared_ptr<Communicator> Communicator::split(Caller caller, std::int32_t color,
                                                  std::int32_t key, Options options) {
  if (has_group(caller)) {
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

[[gnu::hot]] void Communicator::run(Stream& stream, const backend::Collective& operation,
                                    const Buffer* input, const Buffer* output) {
  if (operation.is_pairwise() && operation.peer == rank_)
    check_sends_to_self({&operation, 1}, rank_);
  const std::array<Resource*, 3> resources{member_.get(),
                                           &(input != nullptr ? input : output)->owner(),
                                           &(output != nullptr ? output : input)->owner()};
  const std::size_t count = resources[1] != resources[2] ? 3 : 2;
  Membership::submit({member_.get(), &stream, {&operation, 1}, {resources.data(), count}});
}

void Communicator::add_group(Caller caller) {
  auto* const group = new Group{caller, groups_, {member_.get()}};
  while (!groups_.compare_exchange_weak(group->next, group)) {
  }
}

inline Communicator::EndedGroup Communicator::leave(Group& group) {
  group.ending = --group.depth == 0;
  return EndedGroup{group.ending ? &group : nullptr};
}

void Communicator::refuse_end() const {
  support::fail(GPUKIT_ERROR_INVALID_STATE, "no group was begun on {} by this thread",
                session().label());
}

void Communicator::cancel_group(Caller caller) {
  Group* const open = open_group(caller);
  if (open == nullptr) refuse_end();
  open->cancelled = true;
  leave(*open).reset();
}

inline std::shared_ptr<Stream> Communicator::stream_to_run(const Group* group) const {
  if (group == nullptr) return nullptr;
  if (group->cancelled) {
    support::fail(GPUKIT_ERROR_INVALID_STATE,
                  "a group inside this one of {} was cancelled, so nothing is queued",
                  session().label());
  }
  if (group->operations.empty()) return nullptr;
  auto stream = group->live_stream.lock();
  if (!stream)
    support::fail(GPUKIT_ERROR_INVALID_HANDLE, "the group's stream was destroyed before its end");
  if (group->involves_self) check_sends_to_self(group->operations, rank_);
  return stream;
}

[[gnu::hot]] void Communicator::end_group(Caller caller) {
  Group* const open = open_group(caller);
  if (open == nullptr) refuse_end();
  const EndedGroup group = leave(*open);
  if (const auto stream = stream_to_run(group.get()))
    Membership::submit({member_.get(), stream.get(), group->operations, group->resources});
}

void Communicator::end_groups(Caller caller, std::span<Communicator*> communicators) {
  std::vector<EndedGroup> groups(communicators.size());
  const Communicator* without_group = nullptr;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (Group* const open = communicators[i]->open_group(caller)) {
      groups[i] = leave(*open);
    } else {
      without_group = communicators[i];
    }
  }
  if (without_group != nullptr) without_group->refuse_end();

  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<Membership::Share> shares;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const Communicator& own = *communicators[i];
    auto stream = own.stream_to_run(groups[i].get());
    if (!stream) continue;
    shares.push_back(
        {own.member_.get(), stream.get(), groups[i]->operations, groups[i]->resources});
    streams.push_back(std::move(stream));
    const Device& first = streams.front()->context().device();
    if (const Device& device = own.context().device(); device.backend() != first.backend()) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "one group cannot have communicators on {} and on {}", first.label(),
                    device.label());
    }
  }
  if (!shares.empty()) Membership::submit_together(shares);
}

}  // namespace gpukit::core

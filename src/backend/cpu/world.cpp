#include "backend/cpu/world.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>

#include "backend/cpu/memory.hpp"
#include "backend/cpu/reduce.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace gpukit::backend::cpu {
namespace {

// How often a waiting rank looks for what nobody announces: a deadlock, a fault, the process's end.
constexpr std::chrono::milliseconds look_around_interval{20};

[[noreturn]] void give_up(const std::string& why) {
  throw support::Error{GPUKIT_ERROR_COMMUNICATOR, why};
}

bool is_for_all(const Collective* operation) {
  return !operation->is_pairwise();
}

void move_bytes(std::uint64_t to, std::uint64_t from, std::uint64_t bytes) {
  if (to != 0 && to != from) std::memmove(pointer_to(to), pointer_to(from), bytes);
}

// `calls` are those of all ranks in order, or a send and its receive.
void move_data(std::span<const Collective* const> calls) {
  using Kind = Collective::Kind;
  const Collective& first = *calls.front();
  if (first.bytes == 0) return;
  const auto reduce_from = [&](std::uint64_t offset, std::span<const Collective* const> receivers) {
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
    for (const Collective* call : calls) inputs.push_back(pointer_to(call->input + offset));
    for (const Collective* call : receivers) outputs.push_back(pointer_to(call->output));
    reduce(Arithmetic{first}, inputs, outputs);
  };
  if (first.kind == Kind::send) return move_bytes(calls.back()->output, first.input, first.bytes);
  if (first.kind == Kind::all_reduce) return reduce_from(0, calls);
  if (first.kind == Kind::reduce) return reduce_from(0, calls.subspan(first.peer, 1));
  for (std::size_t rank = 0; rank < calls.size(); ++rank) {
    const std::uint64_t part = rank * first.bytes;
    if (first.kind == Kind::reduce_scatter) {
      reduce_from(part, calls.subspan(rank, 1));
    } else if (first.kind == Kind::broadcast) {
      move_bytes(calls[rank]->output, calls[first.peer]->input, first.bytes);
    } else {
      for (const Collective* to : calls)
        move_bytes(to->output + part, calls[rank]->input, first.bytes);
    }
  }
}

}  // namespace

void World::check_own(std::uint32_t rank) const {
  support::require_running();
  const Rank& own = ranks_[rank];
  if (own.failure) give_up(*own.failure);
  if (own.gone) give_up(support::format("rank {} {}", rank, *own.gone));
}

void World::check_peer(std::uint32_t peer, const std::string& call) const {
  if (const auto& gone = ranks_[peer].gone)
    give_up(support::format("{} needs rank {}, which {}", call, peer, *gone));
}

void World::leave(std::uint32_t rank, std::string how) {
  const Lock lock{mutex_};
  if (!ranks_[rank].gone) ranks_[rank].gone = std::move(how);
  ranks_[rank].unmatched.clear();
  changed_.notify_all();
}

void World::fail_all(const std::string& why) {
  const Lock lock{mutex_};
  for (Rank& rank : ranks_) rank.failure = rank.failure.value_or(why);
  changed_.notify_all();
}

void World::join(std::uint32_t rank) {
  Lock lock{mutex_};
  for (std::uint32_t peer = 0; peer < size(); ++peer) check_peer(peer, "joining");
  ranks_[rank].joined = true;
  changed_.notify_all();
  while (!std::ranges::all_of(ranks_, &Rank::joined)) {
    check_own(rank);
    for (std::uint32_t peer = 0; peer < size(); ++peer) check_peer(peer, "joining");
    changed_.wait_for(lock, look_around_interval);
  }
}

World::Part World::split(std::uint32_t rank, std::int32_t color, std::int32_t key) {
  Lock lock{mutex_};
  check_own(rank);
  Rank& own = ranks_[rank];
  own.split = {color, key};
  if (std::ranges::all_of(ranks_, [](const Rank& one) { return one.split && !one.gone; }))
    finish_split();
  while (!own.part) {
    check_own(rank);
    for (std::uint32_t peer = 0; peer < size(); ++peer) check_peer(peer, "a split");
    changed_.wait_for(lock, look_around_interval);
  }
  return *std::exchange(own.part, std::nullopt);
}

void World::finish_split() {
  std::map<std::int32_t, std::multimap<std::int32_t, Rank*>> by_color_and_key;
  for (Rank& rank : ranks_) {
    if (const auto split = std::exchange(rank.split, std::nullopt))
      by_color_and_key[split->color].emplace(split->key, &rank);
  }
  for (const auto& [color, members] : by_color_and_key) {
    const auto world = color >= 0 ? std::make_shared<World>(members.size()) : nullptr;
    for (std::uint32_t next = 0; const auto& member : members)
      member.second->part = {world, next++};
  }
  changed_.notify_all();
}

// In the order that move_data() wants. Empty if there is none yet.
std::vector<World::Side> World::find_match(std::uint32_t rank) const {
  for (const Collective* own : ranks_[rank].unmatched) {
    if (!own->is_pairwise()) continue;
    const auto& theirs = ranks_[own->peer].unmatched;
    const auto other = std::ranges::find_if(theirs, [&](const Collective* one) {
      return one->is_pairwise() && one->kind != own->kind && one->peer == rank;
    });
    if (other == theirs.end()) continue;
    std::vector<Side> pair{{rank, own}, {own->peer, *other}};
    if (own->kind == Collective::Kind::receive) std::swap(pair[0], pair[1]);
    return pair;
  }
  std::vector<Side> all;
  for (std::uint32_t each = 0; each < size(); ++each) {
    const auto first = std::ranges::find_if(ranks_[each].unmatched, is_for_all);
    if (first == ranks_[each].unmatched.end()) return {};
    all.push_back({each, *first});
  }
  return all;
}

void World::complete(Lock& lock, const std::vector<Side>& match) {
  const Side& first = match.front();
  std::vector<const Collective*> calls{first.operation};
  for (const Side& side : std::span{match}.subspan(1)) {
    calls.push_back(side.operation);
    if (first.operation->matches(*side.operation)) continue;
    const std::string why = describe_disagreement(first.rank, first.operation->describe(),
                                                  side.rank, side.operation->describe());
    for (const Side& each : match) {
      ranks_[each.rank].failure = why;
      ranks_[each.rank].unmatched.clear();
    }
    return changed_.notify_all();
  }
  for (const Side& side : match) {
    std::erase(ranks_[side.rank].unmatched, side.operation);
    ++ranks_[side.rank].moving;
  }
  lock.unlock();
  const support::Finally moved{[&] {
    lock.lock();
    for (const Side& side : match) --ranks_[side.rank].moving;
    changed_.notify_all();
  }};
  move_data(calls);
}

// The ranks that have not yet posted their side, each with the operation that waits for it.
std::vector<World::Side> World::awaited_by(std::uint32_t rank) const {
  std::vector<Side> awaited;
  std::ptrdiff_t earlier_for_all = 0;
  for (const Collective* own : ranks_[rank].unmatched) {
    if (own->is_pairwise()) {
      awaited.push_back({own->peer, own});
      continue;
    }
    for (std::uint32_t peer = 0; peer < size(); ++peer) {
      if (std::ranges::count_if(ranks_[peer].unmatched, is_for_all) <= earlier_for_all)
        awaited.push_back({peer, own});
    }
    ++earlier_for_all;
  }
  return awaited;
}

// A rank posts nothing more until its group has ended, so a cycle of waits is certain. While data
// moves, the mover may not yet have made all its matches.
void World::check_for_deadlock(std::uint32_t rank) {
  if (std::ranges::any_of(ranks_, [](const Rank& one) { return one.moving != 0; })) return;
  std::vector<Side> reached_from(size(), {0, nullptr});
  std::vector<std::uint32_t> reached{rank};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Side& awaited : awaited_by(reached[next])) {
      if (reached_from[awaited.rank].operation != nullptr) continue;
      reached_from[awaited.rank] = {reached[next], awaited.operation};
      reached.push_back(awaited.rank);
    }
  }
  if (reached_from[rank].operation == nullptr) return;

  std::map<std::uint32_t, const Collective*> cycle;
  for (Side side = reached_from[rank]; cycle.emplace(side.rank, side.operation).second;)
    side = reached_from[side.rank];
  std::vector<std::string> calls;
  calls.reserve(cycle.size());
  for (const auto& [member, call] : cycle)
    calls.push_back(support::format("rank {} calls {}", member, call->describe()));
  for (const auto& [member, call] : cycle) {
    ranks_[member].failure = support::format(
        "the ranks wait for each other: {}; make the same calls in the same order, and put sends "
        "and receives that cross in a group",
        support::join(calls, 8));
    ranks_[member].unmatched.clear();
  }
  changed_.notify_all();
}

void World::run(std::uint32_t rank, std::span<const Collective> operations,
                const std::atomic<bool>& stop) {
  Lock lock{mutex_};
  Rank& own = ranks_[rank];
  changed_.wait(lock, [&] { return !own.in_group; });  // only racing threads can meet here
  check_own(rank);
  own.in_group = true;
  const support::Finally withdraw{[&] {
    own.unmatched.clear();
    changed_.wait(lock, [&] { return own.moving == 0; });
    own.in_group = false;
    changed_.notify_all();
  }};
  for (const Collective& operation : operations) own.unmatched.push_back(&operation);
  for (auto match = find_match(rank); !match.empty(); match = find_match(rank))
    complete(lock, match);

  const auto is_gone = [](const Rank& one) { return one.gone.has_value(); };
  for (check_own(rank); !own.unmatched.empty() && !stop; check_own(rank)) {
    if (std::ranges::any_of(ranks_, is_gone)) {
      for (const Side& awaited : awaited_by(rank))
        check_peer(awaited.rank, awaited.operation->describe());
    }
    if (changed_.wait_for(lock, look_around_interval) == std::cv_status::timeout)
      check_for_deadlock(rank);
  }
}

}  // namespace gpukit::backend::cpu

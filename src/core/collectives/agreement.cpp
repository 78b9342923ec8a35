#include "core/collectives/agreement.hpp"

#include <algorithm>
#include <array>

#include "core/objects/types.hpp"
#include "support/error.hpp"

namespace gpukit::core {
namespace {

using backend::Collective;

// The calls of a group that one peer takes part in. Ranks may run different releases of gpukit, so
// a new layout needs a new mark.
struct RankMessage {
  static constexpr std::uint32_t own_mark = 0x67706b31;

  struct Call {
    std::uint64_t bytes;
    std::uint32_t peer;
    std::uint16_t type;
    std::uint8_t kind;
    std::uint8_t reduction;
  };

  [[nodiscard]] std::span<const Call> listed() const {
    return std::span{calls}.first(std::min<std::size_t>(count, calls.size()));
  }

  std::uint32_t mark = own_mark;
  std::uint32_t count = 0;
  std::uint64_t hash = 0;  // of all the calls, and the same from both sides
  std::array<Call, 255> calls{};
};

// In an order that both ranks share: collectives, what the lower rank sends, what the higher sends.
RankMessage message_for(std::span<const Collective> group, std::uint32_t rank, std::uint32_t peer) {
  const auto section_of = [&](const Collective& call) -> std::uint64_t {
    if (!call.is_pairwise()) return 0;
    return (call.kind == Collective::Kind::send) == (rank < peer) ? 1 : 2;
  };
  RankMessage message;
  for (std::uint64_t section = 0; section < 3; ++section) {
    for (const Collective& call : group) {
      if (section_of(call) != section || (section != 0 && call.peer != peer)) continue;
      const auto kind = static_cast<std::uint8_t>(call.kind);
      if (message.count < message.calls.size()) {
        message.calls.at(message.count) = {call.bytes, call.peer,
                                           static_cast<std::uint16_t>(call.type), kind,
                                           static_cast<std::uint8_t>(call.reduction)};
      }
      ++message.count;
      const std::uint64_t which =
          section != 0 ? section << 8 : std::uint64_t{call.peer} << 16 | kind;
      for (const std::uint64_t field :
           {which, call.bytes, std::uint64_t{call.type} << 8 | call.reduction})
        message.hash = (message.hash ^ field) * 0x100000001b3 + 1;
    }
  }
  return message;
}

bool is_well_formed(const RankMessage& message) {
  return message.mark == RankMessage::own_mark &&
         std::ranges::all_of(message.listed(), [](const RankMessage::Call& call) {
           return call.kind <= static_cast<std::uint8_t>(Collective::Kind::receive) &&
                  call.type < types.size() && call.reduction <= GPUKIT_REDUCE_AVERAGE;
         });
}

Collective as_collective(const RankMessage::Call& call) {
  Collective whole{static_cast<Collective::Kind>(call.kind), call.type, call.reduction, call.peer,
                   call.bytes};
  whole.element_size = std::max(types.at(call.type).size, 1U);
  whole.type_name = types.at(call.type).name;
  return whole;
}

// Empty if they agree.
std::string find_disagreement(const RankMessage& ours, std::uint32_t rank,
                              const RankMessage& theirs, std::uint32_t peer) {
  if (!is_well_formed(theirs)) {
    return support::format("rank {} is in debug mode, but rank {} is not; set it for all ranks",
                           rank, peer);
  }
  if (ours.count == theirs.count && ours.hash == theirs.hash) return {};
  const auto [own, other] = std::ranges::mismatch(
      ours.listed(), theirs.listed(), &Collective::matches, as_collective, as_collective);
  const auto describe = [](const RankMessage& message, auto call) {
    if (call != message.listed().end()) return as_collective(*call).describe();
    return message.count > message.calls.size()
               ? support::format("something else after the first {}", message.calls.size())
               : "nothing more";
  };
  std::string text =
      backend::describe_disagreement(rank, describe(ours, own), peer, describe(theirs, other));
  if (ours.count != theirs.count) {
    text += support::format(
        "; their groups have {} and {} calls for each other, and debug mode needs them grouped "
        "alike",
        rank < peer ? ours.count : theirs.count, rank < peer ? theirs.count : ours.count);
  }
  return text;
}

std::vector<std::uint32_t> peers_in(std::span<const Collective> group, std::uint32_t rank,
                                    std::uint32_t size) {
  std::vector<std::uint32_t> peers;
  for (std::uint32_t peer = 0; peer < size; ++peer) {
    const auto involves = [&](const Collective& call) {
      return !call.is_pairwise() || call.peer == peer;
    };
    if (peer != rank && std::ranges::any_of(group, involves)) peers.push_back(peer);
  }
  return peers;
}

}  // namespace

Agreement::Agreement(Context& context, std::uint32_t rank, std::uint32_t size)
    : rank_(rank),
      size_(size),
      queue_(context.call([&] { return context.native().create_queue(0); })),
      messages_(context.call([&] {
        return context.native().allocate(GPUKIT_MEMORY_DEVICE, 2 * sizeof(RankMessage) * size);
      })) {}

std::vector<Collective> Agreement::prepare(std::span<const Collective> group) {
  std::vector<RankMessage> outgoing;
  std::vector<Collective> swaps;
  for (const std::uint32_t peer : peers_in(group, rank_, size_)) {
    const std::uint64_t out = messages_->address + outgoing.size() * sizeof(RankMessage);
    const std::uint64_t in = out + size_ * sizeof(RankMessage);
    swaps.push_back({Collective::Kind::send, 0, 0, peer, sizeof(RankMessage), out, 0});
    swaps.push_back({Collective::Kind::receive, 0, 0, peer, sizeof(RankMessage), 0, in});
    outgoing.push_back(message_for(group, rank_, peer));
  }
  if (outgoing.empty()) return {};
  queue_->copy({.to = {.memory = messages_.get()},
                .from = {.host = reinterpret_cast<std::byte*>(outgoing.data())},
                .width = outgoing.size() * sizeof(RankMessage)});
  return swaps;
}

void Agreement::judge(std::span<const Collective> group) const {
  const auto peers = peers_in(group, rank_, size_);
  if (peers.empty()) return;
  std::vector<RankMessage> incoming(peers.size());
  queue_->copy({.to = {.host = reinterpret_cast<std::byte*>(incoming.data())},
                .from = {.memory = messages_.get(), .offset = size_ * sizeof(RankMessage)},
                .width = incoming.size() * sizeof(RankMessage)});
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const std::string why =
        find_disagreement(message_for(group, rank_, peers[i]), rank_, incoming[i], peers[i]);
    if (!why.empty()) throw support::Error{GPUKIT_ERROR_INVALID_ARGUMENT, why};
  }
}

}  // namespace gpukit::core

#include "core/collectives/operations.hpp"

#include <vector>

namespace gpukit::core {

using backend::Collective;

// The same on every backend, so that what passes on CPU devices passes on NCCL.
[[gnu::hot]] void CollectiveCall::check_reduction(Kind of, gpukit_type elements,
                                                  gpukit_reduction how) {
  if (how > GPUKIT_REDUCE_AVERAGE) refuse(of, "{} is not a gpukit_reduction", how);
  switch (elements) {
    case GPUKIT_TYPE_UNKNOWN: refuse(of, "only numbers can be reduced; give their type");
    case GPUKIT_TYPE_I16:
    case GPUKIT_TYPE_U16:
    case GPUKIT_TYPE_F8_E8M0:
    case GPUKIT_TYPE_F4_E2M1:
      refuse(of, "elements of {} cannot be reduced; convert them to a wider type",
             types[elements].name);
    case GPUKIT_TYPE_BOOL:
      if (how == GPUKIT_REDUCE_AVERAGE) refuse(of, "bools have no average");
      break;
    case GPUKIT_TYPE_C64:
    case GPUKIT_TYPE_C128:
      if (how != GPUKIT_REDUCE_SUM && how != GPUKIT_REDUCE_AVERAGE)
        refuse(of, "of complex numbers there are only sums and averages");
      break;
    default: break;
  }
}

void CollectiveCall::refuse_sizes(Kind of, std::uint64_t input_count, std::uint64_t output_count,
                                  std::uint32_t parts) {
  const bool scatters = of == Kind::reduce_scatter;
  refuse(of, "the input has {} and the output {}, but {}; a view gives a part",
         support::count_of(input_count, "element"), output_count,
         !scatters && of != Kind::all_gather
             ? std::string{"they must be of one size"}
             : support::format("with {} the {} must have {} times as many",
                               support::count_of(parts, "rank"), scatters ? "input" : "output",
                               parts));
}

void check_overlaps(std::span<const Collective> group, std::uint32_t size) {
  struct Use {
    std::uint64_t start;
    std::uint64_t end;
    bool writes;
    const Collective* call;
  };
  std::vector<Use> uses;
  for (const Collective& call : group) {
    const auto add = [&](std::uint64_t start, std::uint64_t bytes, bool writes) {
      if (start != 0 && bytes != 0) uses.push_back({start, start + bytes, writes, &call});
    };
    add(call.input, call.input_bytes(size), false);
    add(call.output, call.output_bytes(size), true);
  }
  std::ranges::sort(uses, {}, &Use::start);
  for (auto one = uses.begin(); one != uses.end(); ++one) {
    for (auto other = one + 1; other != uses.end() && other->start < one->end; ++other) {
      if (one->call == other->call || (!one->writes && !other->writes)) continue;
      const auto [writer, user] = one->writes ? std::pair{one, other} : std::pair{other, one};
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "the output of the {} overlaps a buffer of the {}, and a group runs them side "
                    "by side; give it another buffer",
                    writer->call->describe(), user->call->describe());
    }
  }
}

void check_sends_to_self(std::span<const Collective> group, std::uint32_t rank) {
  const auto next = [&](auto from, Collective::Kind kind) {
    return std::find_if(from, group.end(), [&](const Collective& call) {
      return call.kind == kind && call.peer == rank;
    });
  };
  for (auto send = group.begin(), receive = send;; ++send, ++receive) {
    send = next(send, Collective::Kind::send);
    receive = next(receive, Collective::Kind::receive);
    if (send == group.end() && receive == group.end()) return;
    if (send == group.end() || receive == group.end()) {
      CollectiveCall::refuse(
          (send != group.end() ? send : receive)->kind,
          "the peer is this rank, {}, so the same group needs the other side too", rank);
    }
    if (!send->matches(*receive)) {
      CollectiveCall::refuse(send->kind, "this rank's {} meets its {}", send->describe(),
                             receive->describe());
    }
  }
}

}  // namespace gpukit::core

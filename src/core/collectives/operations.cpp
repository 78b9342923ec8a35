#include "core/collectives/operations.hpp"

#include <algorithm>
#include <vector>

#include "core/objects/types.hpp"
#include "support/error.hpp"

namespace gpukit::core {
namespace {

using backend::Collective;

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_call(const Collective& call,
                                                        fmt::format_string<const Args&...> pattern,
                                                        const Args&... args) {
  support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: {}", call.name(),
                support::format_with(pattern, fmt::make_format_args(args...)));
}

// The same on every backend, so that what passes on CPU devices passes on NCCL.
void check_reduction(const Collective& call) {
  if (call.reduction > GPUKIT_REDUCE_AVERAGE)
    refuse_call(call, "{} is not a gpukit_reduction", call.reduction);
  switch (call.type) {
    case GPUKIT_TYPE_UNKNOWN: refuse_call(call, "only numbers can be reduced; give their type");
    case GPUKIT_TYPE_I16:
    case GPUKIT_TYPE_U16:
    case GPUKIT_TYPE_F8_E8M0:
    case GPUKIT_TYPE_F4_E2M1:
      refuse_call(call, "elements of {} cannot be reduced; convert them to a wider type",
                  call.type_name);
    case GPUKIT_TYPE_BOOL:
      if (call.reduction == GPUKIT_REDUCE_AVERAGE) refuse_call(call, "bools have no average");
      break;
    case GPUKIT_TYPE_C64:
    case GPUKIT_TYPE_C128:
      if (call.reduction != GPUKIT_REDUCE_SUM && call.reduction != GPUKIT_REDUCE_AVERAGE)
        refuse_call(call, "of complex numbers there are only sums and averages");
      break;
    default: break;
  }
}

// Its address and size; zeros for none.
std::pair<std::uint64_t, std::uint64_t> checked_side(const Collective& call, const Buffer* buffer,
                                                     const Context& context) {
  if (buffer == nullptr) return {};
  context.require_same(buffer->context(), "the buffer", "the communicator");
  const std::uint64_t size = buffer->size();
  const std::uint64_t odd_bits = call.element_size - 1;
  if ((size & odd_bits) != 0) {
    refuse_call(call, "{} of {} is no whole number of elements of {}", buffer->label(),
                support::count_of(size, "byte"), call.type_name);
  }
  const bool is_complex = call.type == GPUKIT_TYPE_C64 || call.type == GPUKIT_TYPE_C128;
  if (call.reduces() && (buffer->address() & (is_complex ? odd_bits / 2 : odd_bits)) != 0) {
    refuse_call(call, "{} is not aligned for elements of {}; a view's offset counts bytes",
                buffer->label(), call.type_name);
  }
  return {buffer->address(), size};
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_sizes(const Collective& call,
                                                         std::uint64_t input_size,
                                                         std::uint64_t output_size,
                                                         std::uint32_t parts) {
  const bool scatters = call.kind == Collective::Kind::reduce_scatter;
  const bool splits = scatters || call.kind == Collective::Kind::all_gather;
  refuse_call(call, "the input has {} and the output {}, but {}; a view gives a part",
              support::count_of(input_size / call.element_size, "element"),
              output_size / call.element_size,
              !splits ? std::string{"they must be of one size"}
                      : support::format("with {} the {} must have {} times as many",
                                        support::count_of(parts, "rank"),
                                        scatters ? "input" : "output", parts));
}

// One side has `parts` times the other's size. In place, the smaller lies at its rank's part.
void check_pair(const Collective& call, std::uint64_t input_size, std::uint64_t output_size,
                std::uint32_t parts, std::uint32_t own_part) {
  const bool scatters = call.kind == Collective::Kind::reduce_scatter;
  const std::uint64_t whole_size = scatters ? input_size : output_size;
  if (std::uint64_t wanted = 0;
      __builtin_mul_overflow(call.bytes, parts, &wanted) || wanted != whole_size) {
    refuse_sizes(call, input_size, output_size, parts);
  }
  const std::uint64_t whole = scatters ? call.input : call.output;
  const std::uint64_t part = scatters ? call.output : call.input;
  if (part != whole + own_part * call.bytes && part < whole + whole_size &&
      whole < part + call.bytes) {
    refuse_call(call,
                "the input and the output overlap, but in place the {} starts at element {} of the "
                "{}",
                scatters ? "output" : "input", own_part * call.bytes / call.element_size,
                scatters ? "input" : "output");
  }
}

}  // namespace

[[gnu::hot]] Collective plan_collective(const CollectiveCall& call, const Context& context,
                                        std::uint32_t rank, std::uint32_t size) {
  using Kind = Collective::Kind;
  Collective plan{call.kind, call.type, call.reduction, call.peer};
  if (call.type >= types.size()) refuse_call(plan, "{} is not a gpukit_type", call.type);
  plan.element_size = std::max(types[call.type].size, 1U);
  plan.type_name = types[call.type].name;
  if (plan.reduces()) check_reduction(plan);
  if (call.peer >= size) {
    refuse_call(plan, "the {} is rank {}, but the communicator has ranks 0 to {}",
                plan.is_pairwise() ? "peer" : "root", call.peer, size - 1);
  }

  const auto [input, input_size] = checked_side(plan, call.input, context);
  const auto [output, output_size] = checked_side(plan, call.output, context);
  if (output_size != 0 && call.output->read_only()) call.output->check_writable("write");
  plan.input = input;
  plan.output = output;
  plan.bytes =
      call.input == nullptr || call.kind == Kind::reduce_scatter ? output_size : input_size;
  if (call.input != nullptr && call.output != nullptr) {
    const bool splits = call.kind == Kind::all_gather || call.kind == Kind::reduce_scatter;
    check_pair(plan, input_size, output_size, splits ? size : 1, splits ? rank : 0);
  }
  return plan;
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
      refuse_call(send != group.end() ? *send : *receive,
                  "the peer is this rank, {}, so the same group needs the other side too", rank);
    }
    if (!send->matches(*receive))
      refuse_call(*send, "this rank's {} meets its {}", send->describe(), receive->describe());
  }
}

}  // namespace gpukit::core

// Checks one rank's call, before any backend sees it.
//
// These checks are inline, so that each API function keeps only those of its own kind of call.
#pragma once

#include <algorithm>
#include <span>

#include "backend/collectives.hpp"
#include "core/objects/buffer.hpp"
#include "core/objects/types.hpp"
#include "support/error.hpp"

namespace gpukit::core {

// A call as the user made it. A buffer that this rank does not use is null.
struct CollectiveCall {
  using Kind = backend::Collective::Kind;

  [[nodiscard]] backend::Collective plan(const Context& context, std::uint32_t rank,
                                         std::uint32_t size) const {
    if (type >= types.size()) refuse(kind, "{} is not a gpukit_type", type);
    backend::Collective planned{kind, type, reduction, peer};
    planned.element_size = std::max(types[type].size, 1U);
    planned.type_name = types[type].name;
    if (planned.reduces()) check_reduction(kind, type, reduction);
    if (peer >= size) {
      refuse(kind, "the {} is rank {}, but the communicator has ranks 0 to {}",
             planned.is_pairwise() ? "peer" : "root", peer, size - 1);
    }

    const std::uint64_t input_size = checked_size(planned, input, context);
    const std::uint64_t output_size = checked_size(planned, output, context);
    if (output_size != 0 && output->read_only()) output->check_writable("write");
    planned.input = input != nullptr ? input->address() : 0;
    planned.output = output != nullptr ? output->address() : 0;
    planned.bytes = input == nullptr || kind == Kind::reduce_scatter ? output_size : input_size;
    if (input != nullptr && output != nullptr) {
      const bool splits = kind == Kind::all_gather || kind == Kind::reduce_scatter;
      check_pair(planned, input_size, output_size, splits ? size : 1, splits ? rank : 0);
    }
    return planned;
  }

  template <class... Args>
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(
      Kind of, fmt::format_string<const Args&...> pattern, Args... args) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: {}", backend::Collective{of}.name(),
                  support::format_with(pattern, fmt::make_format_args(args...)));
  }

  Kind kind;
  Buffer* input;
  Buffer* output;
  gpukit_type type;
  gpukit_reduction reduction = 0;
  std::uint32_t peer = 0;

 private:
  static void check_reduction(Kind of, gpukit_type elements, gpukit_reduction how);
  [[noreturn, gnu::cold]] static void refuse_sizes(Kind of, std::uint64_t input_count,
                                                   std::uint64_t output_count, std::uint32_t parts);

  static std::uint64_t checked_size(const backend::Collective& call, const Buffer* buffer,
                                    const Context& context) {
    if (buffer == nullptr) return 0;
    context.require_same(buffer->context(), "the buffer", "the communicator");
    const std::uint64_t size = buffer->size();
    const std::uint64_t odd_bits = call.element_size - 1;
    if ((size & odd_bits) != 0) {
      refuse(call.kind, "{} of {} is no whole number of elements of {}", buffer->label(),
             support::count_of(size, "byte"), call.type_name);
    }
    const bool is_complex = call.type == GPUKIT_TYPE_C64 || call.type == GPUKIT_TYPE_C128;
    if (call.reduces() && (buffer->address() & (is_complex ? odd_bits / 2 : odd_bits)) != 0) {
      refuse(call.kind, "{} is not aligned for elements of {}; a view's offset counts bytes",
             buffer->label(), call.type_name);
    }
    return size;
  }

  // One side has `parts` times the other's size. In place, the smaller lies at its rank's part.
  static void check_pair(const backend::Collective& call, std::uint64_t input_size,
                         std::uint64_t output_size, std::uint32_t parts, std::uint32_t own_part) {
    const bool scatters = call.kind == Kind::reduce_scatter;
    const std::uint64_t whole_size = scatters ? input_size : output_size;
    if (std::uint64_t wanted = 0;
        __builtin_mul_overflow(call.bytes, parts, &wanted) || wanted != whole_size) {
      refuse_sizes(call.kind, input_size / call.element_size, output_size / call.element_size,
                   parts);
    }
    const std::uint64_t whole = scatters ? call.input : call.output;
    const std::uint64_t part = scatters ? call.output : call.input;
    if (part != whole + own_part * call.bytes && part < whole + whole_size &&
        whole < part + call.bytes) {
      refuse(call.kind,
             "the input and the output overlap, but in place the {} starts at element {} of the {}",
             scatters ? "output" : "input", own_part * call.bytes / call.element_size,
             scatters ? "input" : "output");
    }
  }
};

// The operations of a group run side by side, so none may write what another uses.
void check_overlaps(std::span<const backend::Collective> group, std::uint32_t size);

// A rank that sends to itself must receive that in the same group.
void check_sends_to_self(std::span<const backend::Collective> group, std::uint32_t rank);

}  // namespace gpukit::core

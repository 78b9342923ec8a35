// Checks one rank's call, before any backend sees it.
#pragma once

#include <span>

#include "backend/collectives.hpp"
#include "core/objects/buffer.hpp"

namespace gpukit::core {

// A call as the user made it. A buffer that this rank does not use is null.
struct CollectiveCall {
  backend::Collective::Kind kind;
  Buffer* input;
  Buffer* output;
  gpukit_type type;
  gpukit_reduction reduction = 0;
  std::uint32_t peer = 0;
};

backend::Collective plan_collective(const CollectiveCall& call, const Context& context,
                                    std::uint32_t rank, std::uint32_t size);

// The operations of a group run side by side, so none may write what another uses.
void check_overlaps(std::span<const backend::Collective> group, std::uint32_t size);

// A rank that sends to itself must receive that in the same group.
void check_sends_to_self(std::span<const backend::Collective> group, std::uint32_t rank);

}  // namespace gpukit::core

// Memory that is mapped by hand, and events for other processes.
#pragma once

#include "backend/gpu/context.hpp"
#include "backend/sharing.hpp"

namespace gpukit::backend::gpu {

VirtualMemory& gpu_virtual_memory();
Sharing& gpu_sharing();

std::unique_ptr<Memory> allocate_shareable(SharedContext context, std::uint64_t size);

// What is mapped now and later. A context is current.
void open_mapped_memory(GpuContext& context, CUdevice peer);

}  // namespace gpukit::backend::gpu

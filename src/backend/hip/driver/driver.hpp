// HIP's runtime as a gpu::Driver. Most of its functions are CUDA's under another name. The files in
// this folder make the others keep CUDA's promises, and say where ROCm 6.3 does not.
#pragma once

#include <vector>

#include "backend/gpu/driver.hpp"
#include "backend/hip/api.hpp"

namespace gpukit::backend::hip {

struct Driver : gpu::Driver {
  // Starts the runtime. Throws why it cannot be used, also if it finds no GPU.
  Driver();

  // HIP has one for each device.
  std::vector<CUcontext> contexts;
  // -1 if it is no context.
  [[nodiscard]] int ordinal_of(CUcontext context) const;
};

const Driver& driver();

// `name` is for messages.
template <class Pointer>
void bind(gpu::Entry<Pointer>& entry, const char* name, std::type_identity_t<Pointer> function) {
  entry.name = name;
  entry.pointer = function;
}

// Binds an entry of `to` to a function of HIP's that means the same.
#define GPUKIT_BIND_AS(entry, function) \
  bind(to.entry, "hip" #function, [](auto... arguments) { return api().function(arguments...); })
#define GPUKIT_BIND(function) GPUKIT_BIND_AS(function, function)

void bind_contexts(gpu::Driver& to);
void bind_memory(gpu::Driver& to);
void bind_mappings(gpu::Driver& to);
void bind_streams(gpu::Driver& to);
void bind_captures(gpu::Driver& to);
void bind_graphs(gpu::Driver& to);

// Of the calling thread.
int current_ordinal();

// For an event that no capture has.
CUresult wait_for_event(CUevent event);

// Throws unless the threads along each axis can be counted in 32 bits, as HIP does.
void check_thread_count(const std::array<unsigned, 3>& grid, const std::array<unsigned, 3>& block);

// How many of those bytes lie in one mapping. HIP refuses a fill or a copy that spans two.
std::size_t piece_at(CUdeviceptr address, std::size_t size);

}  // namespace gpukit::backend::hip

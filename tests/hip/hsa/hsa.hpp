// A libhsa-runtime64.so.1 for tests, under ROCm's real libamdhip64. It has two GPUs, whose memory
// is the host's. It reads the real packets from the real queues, and hands each dispatch to the
// same source compiled for the CPU device, its twin. It runs no AMD instruction.
//
// It is loaded with LD_PRELOAD, and so also sees the calls that compile: see twins.cpp.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#pragma GCC visibility push(default)
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#pragma GCC visibility pop

#include "support/format.hpp"

namespace hsa {

constexpr hsa_status_t ok = HSA_STATUS_SUCCESS;
constexpr std::uint64_t host_agent = 1;  // the GPUs follow
constexpr std::uint64_t gpu_count = 2;
constexpr std::uint64_t gpu_bytes = 4ULL << 30;

// Such as "gfx90a:sramecc+:xnack-", which GPUKIT_TEST_HSA_TARGET can change.
std::string target();

// For what the stand-in lacks, and for a use that a GPU would not survive.
[[noreturn]] void abort_with(const std::string& message);

template <class T>
hsa_status_t give(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
  return ok;
}

template <class T, class Handle>
T& object_of(Handle handle) {
  return *reinterpret_cast<T*>(handle.handle);
}

template <class Handle>
Handle handle_of(const void* object) {
  return {reinterpret_cast<std::uintptr_t>(object)};
}

// signals.cpp
std::uint64_t nanoseconds();
bool holds(hsa_signal_condition_t condition, hsa_signal_value_t value, hsa_signal_value_t operand);
// `condition` is tested whenever a signal changes, or notify() is called.
void wait_until(const std::function<bool()>& condition);
void notify();
void wait_for_zero(std::span<const hsa_signal_t> signals);
// Of work that began at `start`. The signal may be null.
void complete(hsa_signal_t signal, std::uint64_t start);

// memory.cpp
std::uint64_t bytes_in_use(hsa_agent_t agent);

// code.cpp
void run(const hsa_kernel_dispatch_packet_t& packet, bool is_cooperative);

// blits.cpp: the kernels that libamdhip64 brings, given the addresses of their arguments.
void run_blit(std::string_view name, std::span<void* const> arguments);

// One side of a pitched copy.
struct Rows {
  char* start;
  std::uint64_t row_pitch;
  std::uint64_t slice_pitch;
};
void copy_rows(Rows to, Rows from, std::uint64_t width, std::uint64_t height, std::uint64_t depth);

}  // namespace hsa

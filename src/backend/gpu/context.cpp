#include "backend/gpu/context.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "backend/gpu/memory.hpp"
#include "backend/gpu/queue.hpp"
#include "backend/gpu/sharing.hpp"

namespace gpukit::backend::gpu {
namespace {

bool is_mapped(std::uint64_t address) {
  const auto page = static_cast<std::uint64_t>(getpagesize());
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(address - address % page), 1, &resident) == 0;
}

CUlimit native_limit(gpukit_limit limit) {
  if (limit == GPUKIT_LIMIT_STACK_BYTES) return CU_LIMIT_STACK_SIZE;
  return limit == GPUKIT_LIMIT_HEAP_BYTES ? CU_LIMIT_MALLOC_HEAP_SIZE : CU_LIMIT_PRINTF_FIFO_SIZE;
}

}  // namespace

GpuContext::GpuContext(GpuDevice& device, std::shared_ptr<CUctx_st> native)
    : device_(device), native_(std::move(native)), pool_(ref(), device), stager_(ref(), device) {}

std::unique_ptr<Memory> GpuContext::allocate(gpukit_memory_kind kind, std::uint64_t size) {
  if (kind == GPUKIT_MEMORY_SHAREABLE) return allocate_shareable(shared_from_this(), size);
  return GpuMemory::allocate(shared_from_this(), kind, size);
}

std::unique_ptr<Memory> GpuContext::register_memory(void* host, std::uint64_t size,
                                                    bool read_only) {
  return GpuMemory::register_host(shared_from_this(), host, size, read_only);
}

std::unique_ptr<Memory> GpuContext::borrow_memory(std::uint64_t native, std::uint64_t size) {
  return GpuMemory::borrow(shared_from_this(), native, size);
}

MemoryInfo GpuContext::memory_info() {
  const Relaxed scope{ref()};
  std::size_t free = 0;
  std::size_t total = 0;
  driver().MemGetInfo(&free, &total);
  return {free, total};
}

bool GpuContext::may_use_address(std::uint64_t address) {
  const Current scope{ref()};
  // One past the end is a valid pointer too.
  return std::ranges::any_of(std::array{address, address - 1}, [this](std::uint64_t byte) {
    return look_up(driver(), byte).known() || (device_.reads_pageable() && is_mapped(byte));
  });
}

std::unique_ptr<Event> GpuContext::create_event(std::uint32_t flags) {
  return std::make_unique<GpuEvent>(shared_from_this(), flags);
}

std::unique_ptr<Event> GpuContext::borrow_event(void* native) {
  return std::make_unique<GpuEvent>(shared_from_this(), static_cast<CUevent>(native));
}

// During a capture, freeing memory is the one wait for all earlier work that the driver allows.
void GpuContext::drain() {
  const Relaxed scope{ref()};
  CUdeviceptr byte = 0;
  driver().MemAlloc(&byte, std::size_t{1});
  driver().MemFree(byte);
}

bool GpuContext::reaches(const Context& other) const {
  if (&other == this) return true;
  const auto* gpu = dynamic_cast<const GpuContext*>(&other);
  return gpu != nullptr && &gpu->driver() == &driver();
}

void GpuContext::enable_peer_access(Context& peer) {
  auto& other = dynamic_cast<GpuContext&>(peer);
  const Relaxed scope{ref()};
  const CUresult result = driver().CtxEnablePeerAccess.result(other.handle(), 0U);
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) driver().CtxEnablePeerAccess.check(result);
  other.pool_.open_to(device_.handle());
  open_mapped_memory(other, device_.handle());
}

std::uint64_t GpuContext::limit(gpukit_limit limit) {
  if (limit == GPUKIT_LIMIT_COPY_THREADS) return stager_.threads();
  const Relaxed scope{ref()};
  std::size_t value = 0;
  driver().CtxGetLimit(&value, native_limit(limit));
  return value;
}

void GpuContext::set_limit(gpukit_limit limit, std::uint64_t value) {
  if (limit == GPUKIT_LIMIT_COPY_THREADS) {
    stager_.set_threads(value);
    return;
  }
  const Relaxed scope{ref()};
  const CUresult result = driver().CtxSetLimit.result(native_limit(limit), value);
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw support::Error{
        GPUKIT_ERROR_INVALID_ARGUMENT,
        support::format("the driver refuses a limit of {}: it is too large, or a kernel that uses "
                        "the heap or printf has run already",
                        support::format_bytes(value)),
        result};
  }
  driver().CtxSetLimit.check(result);
}

void GpuContext::push() {
  driver().CtxPushCurrent(handle());
}

void GpuContext::pop() {
  CUcontext popped = nullptr;
  driver().CtxPopCurrent(&popped);
}

void GpuContext::make_current() {
  driver().CtxSetCurrent(handle());
}

}  // namespace gpukit::backend::gpu

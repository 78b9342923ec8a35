#include "backend/gpu/memory.hpp"

#include <array>

namespace gpukit::backend::gpu {

using support::fail;

GpuMemory::GpuMemory(SharedContext context, CUdeviceptr start, std::uint64_t bytes)
    : context_(std::move(context)) {
  address = native = start;
  size = bytes;
}

GpuMemory::~GpuMemory() {
  switch (kind_) {
    case GPUKIT_MEMORY_DEVICE: context_->pool().free(address); break;
    case GPUKIT_MEMORY_UNPOOLED:
    case GPUKIT_MEMORY_MANAGED: release(context(), driver().MemFree, address); break;
    case GPUKIT_MEMORY_PINNED: release(context(), driver().MemFreeHost, host); break;
    case GPUKIT_MEMORY_REGISTERED: release(context(), driver().MemHostUnregister, host); break;
    default: break;
  }
}

void GpuMemory::own(gpukit_memory_kind kind, CUdeviceptr start) {
  kind_ = kind;
  address = native = start;
  release_blocks = kind != GPUKIT_MEMORY_DEVICE;
  if (kind != GPUKIT_MEMORY_DEVICE && kind != GPUKIT_MEMORY_UNPOOLED) {
    host = reinterpret_cast<std::byte*>(start);  // NOLINT(performance-no-int-to-ptr)
  }
}

std::unique_ptr<Memory> GpuMemory::allocate(SharedContext context, gpukit_memory_kind kind,
                                            std::uint64_t size) {
  if (kind == GPUKIT_MEMORY_DEVICE && !context->device().has_pools()) kind = GPUKIT_MEMORY_UNPOOLED;
  auto memory = std::make_unique<GpuMemory>(std::move(context), 0, size);
  const Driver& driver = memory->driver();
  const Relaxed scope{memory->context()};
  CUdeviceptr start = 0;
  if (kind == GPUKIT_MEMORY_DEVICE) {
    start = memory->context_->pool().allocate(size);
  } else if (kind == GPUKIT_MEMORY_UNPOOLED) {
    driver.MemAlloc(&start, size);
  } else if (kind == GPUKIT_MEMORY_MANAGED) {
    driver.MemAllocManaged(&start, size, CU_MEM_ATTACH_GLOBAL);
  } else {
    void* host = nullptr;
    driver.MemHostAlloc(&host, size,
                        unsigned{CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP});
    start = address_of(host);
  }
  memory->own(kind, start);
  return memory;
}

std::unique_ptr<Memory> GpuMemory::register_host(SharedContext context, void* host,
                                                 std::uint64_t size, bool read_only) {
  unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  if (read_only && context->device().registers_read_only()) flags |= CU_MEMHOSTREGISTER_READ_ONLY;
  auto memory = std::make_unique<GpuMemory>(std::move(context), 0, size);
  const Driver& driver = memory->driver();
  const Relaxed scope{memory->context()};
  driver.MemHostRegister(host, size, flags);
  memory->own(GPUKIT_MEMORY_REGISTERED, address_of(host));
  CUdeviceptr on_device = 0;
  driver.MemHostGetDevicePointer(&on_device, host, 0U);
  memory->address = memory->native = on_device;
  return memory;
}

std::unique_ptr<Memory> GpuMemory::borrow(SharedContext context, CUdeviceptr address,
                                          std::uint64_t size) {
  const Driver& driver = context->driver();
  const Current scope{context->ref()};
  const PointerFacts first = look_up(driver, address);
  if (!first.known() || !look_up(driver, address + size - 1).known()) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "{} at {:#x} are not all memory that the {} driver knows; register ordinary memory",
         support::format_bytes(size), address, driver.title);
  }
  const bool on_device = first.type == CU_MEMORYTYPE_DEVICE && first.managed == 0;
  if (on_device && first.device != context->device().handle()) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the memory at {:#x} is on {}:{}, but the context on {}:{}",
         address, driver.prefix, first.device, driver.prefix, context->device().handle());
  }
  auto memory = std::make_unique<GpuMemory>(std::move(context), address, size);
  if (!on_device) memory->host = static_cast<std::byte*>(first.host);
  return memory;
}

PointerFacts look_up(const Driver& driver, CUdeviceptr address) {
  PointerFacts facts;
  std::array wanted{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                    CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void*, wanted.size()> outputs{&facts.type, &facts.device, &facts.managed,
                                           static_cast<void*>(&facts.host)};
  driver.PointerGetAttributes(unsigned{wanted.size()}, wanted.data(), outputs.data(), address);
  return facts;
}

}  // namespace gpukit::backend::gpu

#include "backend/gpu/pool.hpp"

namespace gpukit::backend::gpu {

Pool::~Pool() {
  if (stream_ != nullptr) {
    release(context_, driver_.StreamSynchronize, stream_);
    release(context_, driver_.StreamDestroy, stream_);
  }
  if (pool_ != nullptr) release(context_, driver_.MemPoolDestroy, pool_);
}

// With the context current.
void Pool::start() {
  if (started_) return;
  const std::scoped_lock lock{starting_};
  if (stream_ == nullptr)
    driver_.StreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING, driver_.pool_priority);
  if (pool_ == nullptr) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device_.handle();
    driver_.MemPoolCreate(&pool_, &properties);
  }
  // By default the pool gives its memory back at every synchronisation. The core decides when.
  cuuint64_t never = UINT64_MAX;
  driver_.MemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &never);
  started_ = true;
}

CUdeviceptr Pool::allocate(std::uint64_t size) {
  const Relaxed scope{context_};
  start();
  CUdeviceptr address = 0;
  driver_.MemAllocFromPoolAsync(&address, size, pool_, stream_);
  // Only then is it valid on every stream.
  const CUresult result = driver_.StreamSynchronize.result(stream_);
  if (result != CUDA_SUCCESS) free(address);
  driver_.StreamSynchronize.check(result);
  return address;
}

void Pool::free(CUdeviceptr address) noexcept {
  release(context_, driver_.MemFreeAsync, address, stream_);
}

std::uint64_t Pool::idle_bytes() {
  if (!started_) return 0;
  const Relaxed scope{context_};
  cuuint64_t reserved = 0;
  cuuint64_t used = 0;
  driver_.MemPoolGetAttribute(pool_, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
  driver_.MemPoolGetAttribute(pool_, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
  return reserved > used ? reserved - used : 0;
}

void Pool::trim(std::uint64_t keep_bytes) {
  if (!started_) return;
  const Relaxed scope{context_};
  driver_.StreamSynchronize(stream_);  // the pool trims only what it has seen freed
  driver_.MemPoolTrimTo(pool_, keep_bytes);
}

void Pool::open_to(CUdevice peer) {
  if (!device_.has_pools()) return;
  const Relaxed scope{context_};
  start();
  CUmemAccessDesc access{};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = peer;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  driver_.MemPoolSetAccess(pool_, &access, std::size_t{1});
}

}  // namespace gpukit::backend::gpu

#include "backend/cuda/pool.hpp"

#include "backend/cuda/scopes.hpp"

namespace gpukit::backend::cuda {

Pool::~Pool() {
  if (stream_ != nullptr) {
    release(context_, cu().StreamSynchronize, stream_);
    release(context_, cu().StreamDestroy, stream_);
  }
  if (pool_ != nullptr) release(context_, cu().MemPoolDestroy, pool_);
}

// With the context current.
void Pool::start() {
  if (started_) return;
  const std::scoped_lock lock{starting_};
  if (stream_ == nullptr) cu().StreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING, 0);
  if (pool_ == nullptr) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device_.handle();
    cu().MemPoolCreate(&pool_, &properties);
  }
  // By default the pool gives its memory back at every synchronisation. The core decides when.
  cuuint64_t never = UINT64_MAX;
  cu().MemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &never);
  started_ = true;
}

CUdeviceptr Pool::allocate(std::uint64_t size) {
  const Relaxed scope{context_};
  start();
  CUdeviceptr address = 0;
  cu().MemAllocFromPoolAsync(&address, size, pool_, stream_);
  // Only then is it valid on every stream.
  const CUresult result = cu().StreamSynchronize.result(stream_);
  if (result != CUDA_SUCCESS) free(address);
  cu().StreamSynchronize.check(result);
  return address;
}

void Pool::free(CUdeviceptr address) noexcept {
  release(context_, cu().MemFreeAsync, address, stream_);
}

std::uint64_t Pool::idle_bytes() {
  if (!started_) return 0;
  const Relaxed scope{context_};
  cuuint64_t reserved = 0;
  cuuint64_t used = 0;
  cu().MemPoolGetAttribute(pool_, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
  cu().MemPoolGetAttribute(pool_, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
  return reserved > used ? reserved - used : 0;
}

void Pool::trim(std::uint64_t keep_bytes) {
  if (!started_) return;
  const Relaxed scope{context_};
  cu().StreamSynchronize(stream_);  // the pool trims only what it has seen freed
  cu().MemPoolTrimTo(pool_, keep_bytes);
}

void Pool::open_to(CUdevice peer) {
  if (!device_.has_pools()) return;
  const Relaxed scope{context_};
  start();
  CUmemAccessDesc access{};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = peer;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  cu().MemPoolSetAccess(pool_, &access, std::size_t{1});
}

}  // namespace gpukit::backend::cuda

// Allocations, copies and fills.
#include "backend/gpu/memory.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "backend/hip/driver/driver.hpp"
#include "backend/hip/faults.hpp"

namespace gpukit::backend::hip {
namespace {

// Its type is 0 for ordinary memory.
PointerAttributes attributes_at(CUdeviceptr address) {
  PointerAttributes found{};
  return api().PointerGetAttributes(&found, address) == CUDA_SUCCESS ? found : PointerAttributes{};
}

CUresult get_attributes(unsigned count, CUpointer_attribute* wanted, void** outputs,
                        CUdeviceptr address) {
  const PointerAttributes found = attributes_at(address);
  const bool is_managed = found.type == managed_memory || found.is_managed != 0;
  for (unsigned i = 0; i < count; ++i) {
    const auto give = [&]<class T>(T value) { *static_cast<T*>(outputs[i]) = value; };
    switch (wanted[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        give(is_managed ? unsigned{CU_MEMORYTYPE_DEVICE} : found.type);
        break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: give(found.device); break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: give(is_managed ? 1U : 0U); break;
      case CU_POINTER_ATTRIBUTE_HOST_POINTER: give(found.on_host); break;
      default: return CUDA_ERROR_NOT_SUPPORTED;
    }
  }
  return CUDA_SUCCESS;
}

// HIP takes the same memory twice, and then forgets both at the first release.
CUresult register_once(void* start, std::size_t size, unsigned flags) {
  const CUdeviceptr first = gpu::address_of(start);
  if (attributes_at(first).type != 0 || attributes_at(first + size - 1).type != 0)
    return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  return api().HostRegister(start, size, flags);
}

using Clock = std::chrono::steady_clock;
constinit std::atomic<Clock::time_point> last_free{};

// Freed memory comes back only once a thread of HIP's has retired the commands that used it.
template <class Allocate>
CUresult patiently(const Allocate& allocate) {
  using namespace std::chrono_literals;
  for (const auto end = last_free.load() + 250ms;; std::this_thread::sleep_for(2ms)) {
    const CUresult result = allocate();
    if (result != CUDA_ERROR_OUT_OF_MEMORY || Clock::now() > end) return result;
  }
}

// The usual pool of ROCm 7 is a heap of mapped chunks, which loses its addresses and corrupts its
// lists when memory runs out. A pool for sharing is made of whole allocations, as in ROCm 6.
CUresult create_pool(CUmemoryPool* pool, const CUmemPoolProps* wanted) {
  CUmemPoolProps properties = *wanted;
  if (!api().version.starts_with("6."))
    properties.handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  return api().MemPoolCreate(pool, &properties);
}

// HIP's pool never splits a block, and would give one of a gigabyte for a byte. So it only serves
// to free without waiting for the device, and the core's cache is the real pool.
CUresult allocate_afresh(CUdeviceptr* address, std::size_t size, CUmemoryPool pool,
                         CUstream stream) {
  api().StreamSynchronize(stream);
  return patiently([&] {
    api().MemPoolTrimTo(pool, 0);
    return api().MallocFromPoolAsync(address, size, pool, stream);
  });
}

// Kernels run on after a fault, and the core no longer waits for them. The other ways to free do.
CUresult free_to_pool(CUdeviceptr address, CUstream stream) {
  last_free = Clock::now();
  return has_faulted(current_ordinal()) ? CUDA_SUCCESS : api().FreeAsync(address, stream);
}

CUresult allocate_alone(CUdeviceptr* address, std::size_t size) {
  return patiently([&] { return api().Malloc(address, size); });
}

CUresult free_alone(CUdeviceptr address) {
  const CUresult result = api().Free(address);
  last_free = Clock::now();
  return or_fault(result);
}

// Unlike HIP's copies between peers and its driver-style ones, these two can be captured.
CUresult copy_bytes(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  for (std::size_t at = 0, piece = 0; result == CUDA_SUCCESS && at < size; at += piece) {
    piece = piece_at(to + at, piece_at(from + at, size - at));
    result = api().MemcpyAsync(to + at, from + at, piece, copy_by_address, stream);
  }
  return result;
}

template <auto memset, class Value>
CUresult fill(CUdeviceptr start, Value value, std::size_t count, CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  const std::size_t size = count * sizeof value;
  for (std::size_t at = 0, piece = 0; result == CUDA_SUCCESS && at < size; at += piece) {
    piece = piece_at(start + at, size - at);
    result = (api().*memset)(start + at, value, piece / sizeof value, stream);
  }
  return result;
}

template <class Box>
CUresult copy_row_by_row(const Box& box, CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  for (std::size_t row = 0; result == CUDA_SUCCESS && row < box.Height * box.Depth; ++row) {
    const std::size_t y = row % box.Height;
    const std::size_t z = row / box.Height;
    result = copy_bytes(box.dstDevice + (z * box.dstHeight + y) * box.dstPitch,
                        box.srcDevice + (z * box.srcHeight + y) * box.srcPitch, box.WidthInBytes,
                        stream);
  }
  return result;
}

template <class Box>
CUresult copy_pitched(const Box* box, CUstream stream) {
  const auto is_split = [&](CUdeviceptr start, std::size_t pitch, std::size_t height) {
    const std::size_t size =
        ((box->Depth - 1) * height + box->Height - 1) * pitch + box->WidthInBytes;
    return piece_at(start, size) < size;
  };
  if (is_split(box->srcDevice, box->srcPitch, box->srcHeight) ||
      is_split(box->dstDevice, box->dstPitch, box->dstHeight)) {
    return copy_row_by_row(*box, stream);
  }
  // With a width of 0, HIP leaves out a check that takes each side for a whole allocation.
  const BoxCopy copy{.from = {nullptr, {}, box->srcDevice, box->srcPitch, 0, box->srcHeight},
                     .to = {nullptr, {}, box->dstDevice, box->dstPitch, 0, box->dstHeight},
                     .extent = {box->WidthInBytes, box->Height, box->Depth},
                     .kind = copy_by_address};
  const CUresult result = api().Memcpy3DAsync(&copy, stream);
  // HIP may still be reading ordinary memory.
  if (result != CUDA_SUCCESS || attributes_at(box->srcDevice).type != 0) return result;
  return api().StreamSynchronize(stream);
}

}  // namespace

void bind_memory(gpu::Driver& to) {
  GPUKIT_BIND(MemGetInfo);
  bind(to.MemAlloc, "hipMalloc", allocate_alone);
  GPUKIT_BIND_AS(MemAllocManaged, MallocManaged);
  bind(to.MemFree, "hipFree", free_alone);
  GPUKIT_BIND_AS(MemHostAlloc, HostMalloc);
  GPUKIT_BIND_AS(MemFreeHost, HostFree);
  bind(to.MemHostRegister, "hipHostRegister", register_once);
  GPUKIT_BIND_AS(MemHostUnregister, HostUnregister);
  GPUKIT_BIND_AS(MemHostGetDevicePointer, HostGetDevicePointer);
  bind(to.PointerGetAttributes, "hipPointerGetAttributes", get_attributes);

  bind(to.MemPoolCreate, "hipMemPoolCreate", create_pool);
  GPUKIT_BIND(MemPoolDestroy);
  GPUKIT_BIND(MemPoolSetAttribute);
  GPUKIT_BIND(MemPoolGetAttribute);
  GPUKIT_BIND(MemPoolSetAccess);
  GPUKIT_BIND(MemPoolTrimTo);
  bind(to.MemAllocFromPoolAsync, "hipMallocFromPoolAsync", allocate_afresh);
  bind(to.MemFreeAsync, "hipFreeAsync", free_to_pool);

  bind(to.MemcpyAsync, "hipMemcpyAsync", copy_bytes);
  bind(to.MemcpyPeerAsync, "hipMemcpyAsync",
       [](CUdeviceptr into, CUcontext, CUdeviceptr from, CUcontext, std::size_t size,
          CUstream stream) { return copy_bytes(into, from, size, stream); });
  bind(to.Memcpy3DAsync, "hipMemcpy3DAsync", copy_pitched);
  bind(to.Memcpy3DPeerAsync, "hipMemcpy3DAsync", copy_pitched);
  bind(to.MemsetD8Async, "hipMemsetD8Async", fill<&Api::MemsetD8Async, unsigned char>);
  bind(to.MemsetD16Async, "hipMemsetD16Async", fill<&Api::MemsetD16Async, unsigned short>);
  bind(to.MemsetD32Async, "hipMemsetD32Async", fill<&Api::MemsetD32Async, unsigned>);
  GPUKIT_BIND(MemPrefetchAsync);
}

}  // namespace gpukit::backend::hip

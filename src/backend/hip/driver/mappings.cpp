// Virtual memory, for buffers that grow or are shared.
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "backend/hip/driver/driver.hpp"
#include "backend/hip/faults.hpp"

namespace gpukit::backend::hip {
namespace {

struct Mappings {
  std::mutex mutex;
  std::map<CUdeviceptr, CUdeviceptr> start_by_end;
  std::set<CUdeviceptr> reservations;  // their starts
};

constinit std::atomic<bool> has_mapped{false};

CUresult reserve_addresses(CUdeviceptr* start, std::size_t size, std::size_t alignment,
                           CUdeviceptr wanted, Flags64 flags) {
  const CUresult result = api().MemAddressReserve(start, size, alignment, wanted, flags);
  auto& mappings = support::immortal<Mappings>();
  const std::scoped_lock lock{mappings.mutex};
  if (result == CUDA_SUCCESS) mappings.reservations.insert(*start);
  return result;
}

CUresult free_addresses(CUdeviceptr start, std::size_t size) {
  {
    auto& mappings = support::immortal<Mappings>();
    const std::scoped_lock lock{mappings.mutex};
    mappings.reservations.erase(start);
  }
  return api().MemAddressFree(start, size);
}

CUdeviceptr reservation_of(CUdeviceptr address) {
  auto& mappings = support::immortal<Mappings>();
  const std::scoped_lock lock{mappings.mutex};
  const auto above = mappings.reservations.upper_bound(address);
  return above != mappings.reservations.begin() ? *std::prev(above) : address;
}

// ROCm 7 refuses a piece of a reservation without those before it.
CUresult set_access(CUdeviceptr address, std::size_t size, const CUmemAccessDesc* access,
                    std::size_t count) {
  const CUdeviceptr start = reservation_of(address);
  return api().MemSetAccess(start, address + size - start, access, count);
}

// If the memory is too small, HIP reports success and maps nothing, and then crashes as it unmaps.
CUresult map_memory(CUdeviceptr address, std::size_t size, std::size_t offset, Physical physical,
                    Flags64 flags) {
  const CUresult result = api().MemMap(address, size, offset, physical, flags);
  if (result != CUDA_SUCCESS) return result;
  PointerAttributes found{};
  api().PointerGetAttributes(&found, address);
  if (found.type == 0) return CUDA_ERROR_INVALID_VALUE;
  auto& mappings = support::immortal<Mappings>();
  const std::scoped_lock lock{mappings.mutex};
  mappings.start_by_end[address + size] = address;
  has_mapped = true;
  return result;
}

// Kernels run on after a fault, and the core no longer waits for them.
CUresult unmap_memory(CUdeviceptr address, std::size_t size) {
  if (has_faulted(current_ordinal())) return CUDA_SUCCESS;
  {
    auto& mappings = support::immortal<Mappings>();
    const std::scoped_lock lock{mappings.mutex};
    mappings.start_by_end.erase(address + size);
  }
  return api().MemUnmap(address, size);
}

// Before ROCm 7.1, it takes the descriptor's address.
CUresult import_memory(Physical* physical, void* descriptor, CUmemAllocationHandleType type) {
  int number = static_cast<int>(reinterpret_cast<std::intptr_t>(descriptor));
  const bool by_address = api().version.starts_with("6.") || api().version == "7.0";
  return api().MemImportFromShareableHandle(physical, by_address ? &number : descriptor, type);
}

}  // namespace

std::size_t piece_at(CUdeviceptr address, std::size_t size) {
  if (!has_mapped) return size;
  auto& mappings = support::immortal<Mappings>();
  const std::scoped_lock lock{mappings.mutex};
  const auto found = mappings.start_by_end.upper_bound(address);
  if (found == mappings.start_by_end.end() || found->second > address) return size;
  return std::min<std::size_t>(size, found->first - address);
}

void bind_mappings(gpu::Driver& to) {
  bind(to.MemAddressReserve, "hipMemAddressReserve", reserve_addresses);
  bind(to.MemAddressFree, "hipMemAddressFree", free_addresses);
  GPUKIT_BIND(MemGetAllocationGranularity);
  GPUKIT_BIND(MemCreate);
  GPUKIT_BIND(MemRelease);
  bind(to.MemMap, "hipMemMap", map_memory);
  bind(to.MemUnmap, "hipMemUnmap", unmap_memory);
  bind(to.MemSetAccess, "hipMemSetAccess", set_access);
  GPUKIT_BIND(MemExportToShareableHandle);
  bind(to.MemImportFromShareableHandle, "hipMemImportFromShareableHandle", import_memory);
}

}  // namespace gpukit::backend::hip

// Memory pools, copies and virtual memory. Freed memory is unmapped, so work that still uses it
// crashes, as it would on a GPU.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "hsa.hpp"
#include "support/basics.hpp"

using gpukit::support::format;
using hsa::give;
using hsa::ok;

namespace {

// A pool's handle is that of its agent times `pool_kinds`, plus its kind.
enum PoolKind : std::uint64_t { coarse, fine, group, pool_kinds };

std::uint64_t owner_of(hsa_amd_memory_pool_t pool) {
  return pool.handle / pool_kinds;
}

struct Allocations {
  struct One {
    std::size_t size;
    std::uint64_t agent;
  };

  std::mutex mutex;
  std::map<char*, One> by_start;
  std::map<std::uint64_t, One> by_handle;
  std::map<std::uint64_t, std::uint64_t> bytes_of_agent;
};

Allocations& allocations() {
  return gpukit::support::immortal<Allocations>();
}

// As a copy engine, beside the queues.
hsa_status_t after(std::span<const hsa_signal_t> awaited, hsa_signal_t completion,
                   std::function<void()> work) {
  std::thread{[signals = std::vector(awaited.begin(), awaited.end()), completion,
               work = std::move(work)] {
    hsa::wait_for_zero(signals);
    const std::uint64_t start = hsa::nanoseconds();
    work();
    hsa::complete(completion, start);
  }}.detach();
  return ok;
}

hsa_status_t reserve_at(void** start, std::size_t size, int flags) {
  *start =
      mmap(*start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
  return *start != MAP_FAILED ? ok : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

}  // namespace

std::uint64_t hsa::bytes_in_use(hsa_agent_t agent) {
  const std::scoped_lock lock{allocations().mutex};
  return allocations().bytes_of_agent[agent.handle];
}

void hsa::copy_rows(Rows to, Rows from, std::uint64_t width, std::uint64_t height,
                    std::uint64_t depth) {
  for (std::uint64_t z = 0; z < depth; ++z) {
    for (std::uint64_t y = 0; y < height; ++y) {
      std::memmove(to.start + z * to.slice_pitch + y * to.row_pitch,
                   from.start + z * from.slice_pitch + y * from.row_pitch, width);
    }
  }
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void*), void* data) {
  hsa_status_t status = ok;
  const std::uint64_t count = agent.handle == hsa::host_agent ? group : pool_kinds;
  for (std::uint64_t kind = 0; status == ok && kind < count; ++kind)
    status = callback({agent.handle * pool_kinds + kind}, data);
  return status;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute, void* value) {
  const std::uint64_t kind = memory_pool.handle % pool_kinds;
  const bool on_host = owner_of(memory_pool) == hsa::host_agent;
  switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
      return give(value, kind == group ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
      if (kind == coarse) return give(value, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
      return give(value, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
                             (on_host ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT : 0));
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
      return give(value, kind == group ? std::uint64_t{64} << 10 : hsa::gpu_bytes);
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
      return give(value, static_cast<std::size_t>(getpagesize()));
    default: hsa::abort_with(format("it has no pool attribute {}", +attribute));
  }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void* value) {
  if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS)
    return give(value, std::uint32_t{1});
  if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS) {
    const bool is_hidden =
        agent.handle == hsa::host_agent && owner_of(memory_pool) != hsa::host_agent;
    return give(value, is_hidden ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                                 : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
  }
  hsa_amd_memory_pool_link_info_t link{};
  link.link_type = HSA_AMD_LINK_INFO_TYPE_PCIE;
  link.atomic_support_32bit = link.atomic_support_64bit = true;
  return give(value, link);
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, std::size_t size,
                                          std::uint32_t /*flags*/, void** ptr) {
  const std::scoped_lock lock{allocations().mutex};
  std::uint64_t& used = allocations().bytes_of_agent[owner_of(memory_pool)];
  *ptr = nullptr;
  if (size > hsa::gpu_bytes - used || reserve_at(ptr, size, 0) != ok)
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  mprotect(*ptr, size, PROT_READ | PROT_WRITE);
  used += size;
  allocations().by_start[static_cast<char*>(*ptr)] = {size, owner_of(memory_pool)};
  return ok;
}

hsa_status_t hsa_amd_memory_pool_free(void* ptr) {
  const std::scoped_lock lock{allocations().mutex};
  const auto entry = allocations().by_start.extract(static_cast<char*>(ptr));
  if (!entry) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  allocations().bytes_of_agent[entry.mapped().agent] -= entry.mapped().size;
  munmap(ptr, entry.mapped().size);
  return ok;
}

hsa_status_t hsa_amd_pointer_info(const void* ptr, hsa_amd_pointer_info_t* info,
                                  void* (* /*alloc*/)(std::size_t),
                                  std::uint32_t* /*num_agents_accessible*/,
                                  hsa_agent_t** /*accessible*/) {
  const std::scoped_lock lock{allocations().mutex};
  info->type = HSA_EXT_POINTER_TYPE_UNKNOWN;
  const auto above = allocations().by_start.upper_bound(static_cast<char*>(const_cast<void*>(ptr)));
  if (above == allocations().by_start.begin()) return ok;
  const auto& [start, one] = *std::prev(above);
  if (ptr >= start + one.size) return ok;
  info->type = HSA_EXT_POINTER_TYPE_HSA;
  info->agentBaseAddress = info->hostBaseAddress = start;
  info->sizeInBytes = one.size;
  info->agentOwner = {one.agent};
  return ok;
}

hsa_status_t hsa_amd_memory_lock_to_pool(void* host_ptr, std::size_t /*size*/,
                                         hsa_agent_t* /*agents*/, int /*num_agent*/,
                                         hsa_amd_memory_pool_t /*pool*/, std::uint32_t /*flags*/,
                                         void** agent_ptr) {
  *agent_ptr = host_ptr;
  return ok;
}

hsa_status_t hsa_memory_copy(void* dst, const void* src, std::size_t size) {
  std::memmove(dst, src, size);
  return ok;
}

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t /*dst_agent*/, hsa_agent_t /*src_agent*/,
                                               std::uint32_t* engine_ids_mask) {
  *engine_ids_mask = HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1;
  return ok;
}

// For ROCm 7.
extern "C" [[gnu::visibility("default")]] hsa_status_t hsa_amd_memory_get_preferred_copy_engine(
    hsa_agent_t dst_agent, hsa_agent_t src_agent, std::uint32_t* engine_ids_mask) {
  return hsa_amd_memory_copy_engine_status(dst_agent, src_agent, engine_ids_mask);
}

hsa_status_t hsa_amd_memory_async_copy(void* dst, hsa_agent_t /*dst_agent*/, const void* src,
                                       hsa_agent_t /*src_agent*/, std::size_t size,
                                       std::uint32_t num_dep_signals,
                                       const hsa_signal_t* dep_signals,
                                       hsa_signal_t completion_signal) {
  return after({dep_signals, num_dep_signals}, completion_signal,
               [=] { std::memmove(dst, src, size); });
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(
    void* dst, hsa_agent_t dst_agent, const void* src, hsa_agent_t src_agent, std::size_t size,
    std::uint32_t num_dep_signals, const hsa_signal_t* dep_signals, hsa_signal_t completion_signal,
    hsa_amd_sdma_engine_id_t /*engine_id*/, bool /*force_copy_on_sdma*/) {
  return hsa_amd_memory_async_copy(dst, dst_agent, src, src_agent, size, num_dep_signals,
                                   dep_signals, completion_signal);
}

hsa_status_t hsa_amd_memory_async_copy_rect(
    const hsa_pitched_ptr_t* dst, const hsa_dim3_t* dst_offset, const hsa_pitched_ptr_t* src,
    const hsa_dim3_t* src_offset, const hsa_dim3_t* range, hsa_agent_t /*copy_agent*/,
    hsa_amd_copy_direction_t /*dir*/, std::uint32_t num_dep_signals,
    const hsa_signal_t* dep_signals, hsa_signal_t completion_signal) {
  const auto rows = [](const hsa_pitched_ptr_t& side, const hsa_dim3_t& at) {
    return hsa::Rows{static_cast<char*>(side.base) + at.x + at.y * side.pitch + at.z * side.slice,
                     side.pitch, side.slice};
  };
  return after({dep_signals, num_dep_signals}, completion_signal,
               [to = rows(*dst, *dst_offset), from = rows(*src, *src_offset), extent = *range] {
                 hsa::copy_rows(to, from, extent.x, extent.y, extent.z);
               });
}

hsa_status_t hsa_amd_vmem_address_reserve(void** va, std::size_t size, std::uint64_t /*address*/,
                                          std::uint64_t /*flags*/) {
  *va = nullptr;
  return reserve_at(va, size, 0);
}

hsa_status_t hsa_amd_vmem_address_reserve_align(void** va, std::size_t size, std::uint64_t address,
                                                std::uint64_t /*alignment*/, std::uint64_t flags) {
  return hsa_amd_vmem_address_reserve(va, size, address, flags);
}

hsa_status_t hsa_amd_vmem_address_free(void* va, std::size_t size) {
  munmap(va, size);
  return ok;
}

// Such a handle is the descriptor of a file in memory.
hsa_status_t hsa_amd_vmem_handle_create(hsa_amd_memory_pool_t pool, std::size_t size,
                                        hsa_amd_memory_type_t /*type*/, std::uint64_t /*flags*/,
                                        hsa_amd_vmem_alloc_handle_t* memory_handle) {
  const std::scoped_lock lock{allocations().mutex};
  std::uint64_t& used = allocations().bytes_of_agent[owner_of(pool)];
  if (size > hsa::gpu_bytes - used) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  const int file = memfd_create("hsa", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, static_cast<off_t>(size)) != 0)
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  memory_handle->handle = static_cast<std::uint64_t>(file);
  used += size;
  allocations().by_handle[memory_handle->handle] = {size, owner_of(pool)};
  return ok;
}

hsa_status_t hsa_amd_vmem_handle_release(hsa_amd_vmem_alloc_handle_t memory_handle) {
  if (memory_handle.handle == 0) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  const std::scoped_lock lock{allocations().mutex};
  if (const auto entry = allocations().by_handle.extract(memory_handle.handle))
    allocations().bytes_of_agent[entry.mapped().agent] -= entry.mapped().size;
  close(static_cast<int>(memory_handle.handle));
  return ok;
}

hsa_status_t hsa_amd_vmem_map(void* va, std::size_t size, std::size_t in_offset,
                              hsa_amd_vmem_alloc_handle_t memory_handle, std::uint64_t /*flags*/) {
  const auto file = static_cast<int>(memory_handle.handle);
  struct stat facts{};
  const bool fits =
      fstat(file, &facts) == 0 && in_offset + size <= static_cast<std::size_t>(facts.st_size);
  return fits && mmap(va, size, PROT_NONE, MAP_SHARED | MAP_FIXED, file,
                      static_cast<off_t>(in_offset)) == va
             ? ok
             : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

hsa_status_t hsa_amd_vmem_unmap(void* va, std::size_t size) {
  return reserve_at(&va, size, MAP_FIXED);
}

hsa_status_t hsa_amd_vmem_set_access(void* va, std::size_t size,
                                     const hsa_amd_memory_access_desc_t* /*desc*/,
                                     std::size_t /*desc_cnt*/) {
  return mprotect(va, size, PROT_READ | PROT_WRITE) == 0 ? ok : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

hsa_status_t hsa_amd_vmem_export_shareable_handle(int* dmabuf_fd,
                                                  hsa_amd_vmem_alloc_handle_t handle,
                                                  std::uint64_t /*flags*/) {
  *dmabuf_fd = dup(static_cast<int>(handle.handle));
  return *dmabuf_fd >= 0 ? ok : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

hsa_status_t hsa_amd_vmem_import_shareable_handle(int dmabuf_fd,
                                                  hsa_amd_vmem_alloc_handle_t* handle) {
  const int file = dup(dmabuf_fd);
  handle->handle = static_cast<std::uint64_t>(file);
  return file >= 0 ? ok : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

#include "backend/gpu/sharing.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <vector>

#include "backend/gpu/memory.hpp"
#include "backend/gpu/queue.hpp"

namespace gpukit::backend::gpu {
namespace {

using Physical = CUmemGenericAllocationHandle;

constexpr auto as_descriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

void allow_access(const Driver& driver, CUdeviceptr start, std::size_t size, CUdevice device) {
  CUmemAccessDesc access{};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = device;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  driver.MemSetAccess(start, size, &access, std::size_t{1});
}

// Reserved addresses, with pieces of memory behind the first of them.
class MappedMemory final : public GpuMemory {
 public:
  MappedMemory(SharedContext shared, std::uint64_t bytes, bool shareable)
      : GpuMemory(std::move(shared), 0, bytes) {
    release_blocks = true;
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties_.location.id = owner().device().handle();
    if (shareable) properties_.requestedHandleTypes = as_descriptor;
    const Relaxed scope{context()};
    driver().MemGetAllocationGranularity(&granule_, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    CUdeviceptr start = 0;
    driver().MemAddressReserve(&start, rounded(size), std::size_t{0}, CUdeviceptr{0}, 0ULL);
    address = native = start;
  }

  ~MappedMemory() override {
    {
      const std::scoped_lock lock{owner().mapped.mutex};
      owner().mapped.sizes.erase(address);
    }
    while (!pieces_.empty()) unmap_last();
    release(context(), driver().MemAddressFree, address, rounded(size));
  }

  void grow(std::uint64_t bytes) {
    if (bytes <= mapped_) return;
    const Relaxed scope{context()};
    Physical physical = 0;
    driver().MemCreate(&physical, rounded(bytes) - mapped_, &properties_, 0ULL);
    map_up_to(bytes, physical);
  }

  // It takes the memory over, also if it throws. The context is current.
  void map_up_to(std::uint64_t bytes, Physical physical) {
    const std::size_t added = rounded(bytes) - mapped_;
    const CUdeviceptr start = address + mapped_;
    try {
      pieces_.reserve(std::bit_ceil(pieces_.size() + 1));
      driver().MemMap(start, added, std::size_t{0}, physical, 0ULL);
    } catch (...) {
      release(context(), driver().MemRelease, physical);
      throw;
    }
    pieces_.push_back({physical, added});
    mapped_ += added;
    try {
      auto& all = owner().mapped;
      const std::scoped_lock lock{all.mutex};
      allow_access(driver(), start, added, owner().device().handle());
      for (const CUdevice peer : all.peers) allow_access(driver(), start, added, peer);
      all.sizes[address] = mapped_;
    } catch (...) {
      unmap_last();
      throw;
    }
  }

  [[nodiscard]] Physical first_piece() const { return pieces_.front().physical; }

 private:
  struct Piece {
    Physical physical;
    std::size_t size;
  };

  [[nodiscard]] std::size_t rounded(std::uint64_t bytes) const {
    return (bytes + granule_ - 1) / granule_ * granule_;
  }

  void unmap_last() noexcept {
    const Piece last = pieces_.back();
    pieces_.pop_back();
    mapped_ -= last.size;
    release(context(), driver().MemUnmap, address + mapped_, last.size);
    release(context(), driver().MemRelease, last.physical);
  }

  CUmemAllocationProp properties_{};
  std::size_t granule_ = 0;
  std::size_t mapped_ = 0;
  std::vector<Piece> pieces_;
};

class GpuVirtualMemory final : public VirtualMemory {
 public:
  std::unique_ptr<Memory> reserve(Context& context, std::uint64_t size) override {
    return std::make_unique<MappedMemory>(shared_context(context), size, false);
  }

  void grow(Memory& reserved, std::uint64_t size) override {
    static_cast<MappedMemory&>(reserved).grow(size);
  }
};

// The contents of an event's descriptor.
struct EventFile {
  explicit EventFile(const Driver& driver) {
    support::format("gpukit {} event 1", driver.title).copy(magic.data(), magic.size());
  }

  std::array<char, 24> magic{};
  CUipcEventHandle handle{};
};

class GpuSharing final : public Sharing {
 public:
  support::Descriptor export_memory(const Memory& memory) override {
    const auto& mapped = static_cast<const MappedMemory&>(memory);
    const Relaxed scope{mapped.context()};
    int fd = -1;
    mapped.driver().MemExportToShareableHandle(&fd, mapped.first_piece(), as_descriptor, 0ULL);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return support::Descriptor{fd};
  }

  std::unique_ptr<Memory> import_memory(Context& context, int fd, std::uint64_t size) override {
    auto memory = std::make_unique<MappedMemory>(shared_context(context), size, true);
    const Relaxed scope{memory->context()};
    try {
      Physical physical = 0;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the number as a pointer
      memory->driver().MemImportFromShareableHandle(
          &physical, reinterpret_cast<void*>(std::intptr_t{fd}), as_descriptor);
      memory->map_up_to(size, physical);
    } catch (const support::Error& error) {
      const gpukit_status status = error.status();
      if (status == GPUKIT_ERROR_OUT_OF_MEMORY || status == GPUKIT_ERROR_DEVICE_FAULT ||
          status == GPUKIT_ERROR_UNAVAILABLE)
        throw;
      throw support::Error{
          GPUKIT_ERROR_INVALID_ARGUMENT,
          support::format("descriptor {} is not an exported buffer of {} on this GPU: {}", fd,
                          support::count_of(size, "byte"), error.what()),
          error.native_code()};
    }
    return memory;
  }

  support::Descriptor export_event(Event& event) override {
    const auto& own = static_cast<GpuEvent&>(event);
    const Relaxed scope{own.context()};
    EventFile contents{own.context().driver};
    own.context().driver.IpcGetEventHandle(&contents.handle, own.handle());
    support::Descriptor file{memfd_create("gpukit-event", MFD_CLOEXEC)};
    if (!file || write(file.get(), &contents, sizeof contents) != sizeof contents)
      support::fail_errno(errno, "cannot export an event");
    return file;
  }

  std::unique_ptr<Event> import_event(Context& context, int fd) override {
    const SharedContext owner = shared_context(context);
    const EventFile expected{owner->driver()};
    EventFile contents = expected;
    if (pread(fd, &contents, sizeof contents, 0) != sizeof contents ||
        contents.magic != expected.magic)
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "descriptor {} is not an exported {} event", fd,
                    owner->driver().title);
    const Relaxed scope{owner->ref()};
    CUevent event = nullptr;
    const CUresult result = owner->driver().IpcOpenEventHandle.result(&event, contents.handle);
    if (result != CUDA_SUCCESS)
      throw owner->driver().error(
          result,
          "cannot import the event, which another process must have exported and still have");
    return std::make_unique<GpuEvent>(owner, event, true);
  }
};

}  // namespace

VirtualMemory& gpu_virtual_memory() {
  return support::immortal<GpuVirtualMemory>();
}

Sharing& gpu_sharing() {
  return support::immortal<GpuSharing>();
}

std::unique_ptr<Memory> allocate_shareable(SharedContext context, std::uint64_t size) {
  auto memory = std::make_unique<MappedMemory>(std::move(context), size, true);
  memory->grow(size);
  return memory;
}

void open_mapped_memory(GpuContext& context, CUdevice peer) {
  const std::scoped_lock lock{context.mapped.mutex};
  for (const auto& [start, size] : context.mapped.sizes)
    allow_access(context.driver(), start, size, peer);
  context.mapped.peers.insert(peer);
}

}  // namespace gpukit::backend::gpu

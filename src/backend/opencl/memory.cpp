#include "backend/opencl/memory.hpp"

namespace gpukit::backend::opencl {
namespace {

constinit std::atomic<std::uint64_t> next_serial{1};

class DeviceMemory final : public ClMemory {
 public:
  DeviceMemory(const Session& session, std::uint64_t bytes)
      : ClMemory(create_buffer(session, bytes), bytes), device_(session.device) {
    device_.allocated_bytes += size;
  }
  ~DeviceMemory() override { device_.allocated_bytes -= size; }

 private:
  ClDevice& device_;
};

class PinnedMemory final : public ClMemory {
 public:
  PinnedMemory(const Session& session, QueueRef service, std::uint64_t bytes)
      : ClMemory(create_buffer(session, bytes, CL_MEM_ALLOC_HOST_PTR), bytes),
        service_(std::move(service)) {
    host = static_cast<std::byte*>(create(
        "map pinned memory", cl().EnqueueMapBuffer, service_.get(), handle(), cl_bool{CL_TRUE},
        cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}, std::size_t{0}, size, 0U, nullptr, nullptr));
  }

  ~PinnedMemory() override {
    if (support::process_has_ended()) return;
    cl().EnqueueUnmapMemObject(service_.get(), handle(), host, 0, nullptr, nullptr);
    cl().Finish(service_.get());
  }

 private:
  QueueRef service_;
};

}  // namespace

ClMemory::ClMemory(BufferRef buffer, std::uint64_t bytes)
    : buffer_(std::move(buffer)), serial_(next_serial++) {
  size = bytes;
  native = reinterpret_cast<std::uintptr_t>(handle());
  release_blocks = true;
}

BufferRef ClMemory::part(std::uint64_t offset, std::uint64_t end) const {
  // A borrowed buffer may be a sub-buffer, which can have none of its own.
  const auto get = cl().GetMemObjectInfo;
  auto* const parent = query<cl_mem>(get, handle(), CL_MEM_ASSOCIATED_MEMOBJECT);
  const auto start = parent != nullptr ? query<std::size_t>(get, handle(), CL_MEM_OFFSET) : 0;
  const cl_buffer_region region{start + offset, end - offset};
  return BufferRef{create("create a sub-buffer", cl().CreateSubBuffer,
                          parent != nullptr ? parent : handle(), cl_mem_flags{0},
                          cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region)};
}

BufferRef create_buffer(const Session& session, std::uint64_t size, cl_mem_flags flags) {
  return BufferRef{create("allocate a buffer", cl().CreateBuffer, session.context.get(),
                          flags | CL_MEM_READ_WRITE, size, nullptr)};
}

std::unique_ptr<Memory> allocate_on_device(const Session& session, const QueueRef& service,
                                           std::uint64_t size) {
  auto memory = std::make_unique<DeviceMemory>(session, size);
  if (session.device.get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0) return memory;
  // Drivers put off allocating until the first use, when it is too late to trim and try again.
  cl_mem buffer = memory->handle();
  const cl_int queued = cl().EnqueueMigrateMemObjects(
      service.get(), 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
  const cl_int code = queued == CL_SUCCESS ? cl().Finish(service.get()) : queued;
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE) throw error_of(code, "allocate a buffer");
  return memory;
}

std::unique_ptr<Memory> allocate_pinned(const Session& session, const QueueRef& service,
                                        std::uint64_t size) {
  return std::make_unique<PinnedMemory>(session, service, size);
}

std::unique_ptr<Memory> borrow_buffer(const Session& session, cl_mem buffer, std::uint64_t size) {
  const auto get = cl().GetMemObjectInfo;
  if (query<cl_context>(get, buffer, CL_MEM_CONTEXT) != session.context.get() ||
      query<cl_mem_object_type>(get, buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} is not a cl_mem buffer of this context on {}",
                  static_cast<void*>(buffer), session.device.info().target);
  }
  if (const auto real = query<std::size_t>(get, buffer, CL_MEM_SIZE); size > real) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "cannot borrow {} of a cl_mem that has {}",
                  support::format_bytes(size), support::format_bytes(real));
  }
  return std::make_unique<ClMemory>(BufferRef::retain(buffer), size);
}

}  // namespace gpukit::backend::opencl

// Allocations, pools, copies and fills. Device memory is ordinary memory underneath.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "state.hpp"
#include "support/process.hpp"

namespace test::driver {
namespace {

using Type = Memory::Type;

char* bytes_at(CUdeviceptr address) {
  return reinterpret_cast<char*>(address);
}

CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

void trim(Pool& pool, cuuint64_t keep) {
  const cuuint64_t reserved = std::clamp(keep, pool.used, pool.reserved);
  device_at(pool.device).used_bytes -= pool.reserved - reserved;
  pool.reserved = reserved;
}

void* new_bytes(std::size_t size) {
  refuse_unless(size <= state().settings.memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
  void* start = nullptr;
  refuse_unless(posix_memalign(&start, 512, size) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  return start;
}

Memory& allocation_at(CUdeviceptr start, std::initializer_list<Type> types) {
  const auto found = state().memory.find(start);
  if (found == state().memory.end() || std::ranges::count(types, found->second->type) == 0) {
    misuse(CUDA_ERROR_INVALID_VALUE, "no live memory of that kind starts there");
  }
  return *found->second;
}

// These wait for all running work, related or not.
void free_now(CUdeviceptr start, std::initializer_list<Type> types) {
  const Context& context = current_even_if_faulted();
  refuse_if_unsafe();
  wait_until_idle(context);
  release(allocation_at(start, types));
  check_fault(context);
}

// Null for memory that the driver does not know.
const Memory* range_at(CUdeviceptr start, std::size_t size) {
  const Memory* memory = memory_at(start);
  if (memory != nullptr && size > memory->start + memory->size - start) {
    misuse(CUDA_ERROR_INVALID_VALUE, "the range passes the end of its allocation");
  }
  return memory;
}

const Memory& known_range_at(CUdeviceptr start, std::size_t size) {
  const Memory* memory = range_at(start, size);
  if (memory == nullptr) misuse(CUDA_ERROR_INVALID_VALUE, "not live device memory");
  return *memory;
}

struct Side {
  CUdeviceptr start;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;
  const Object* array = nullptr;
};

struct Box {
  std::size_t width;
  std::size_t height = 1;
  std::size_t depth = 1;

  [[nodiscard]] std::size_t span(const Side& side) const {
    return (depth - 1) * side.slice_pitch + (height - 1) * side.row_pitch + width;
  }

  void copy(const Side& to, const Side& from) const {
    for (std::size_t z = 0; z < depth; ++z) {
      for (std::size_t y = 0; y < height; ++y) {
        std::memcpy(bytes_at(to.start + z * to.slice_pitch + y * to.row_pitch),
                    bytes_at(from.start + z * from.slice_pitch + y * from.row_pitch), width);
      }
    }
  }
};

// Pageable memory is read before the call returns, and a download to it waits.
void queue_copy(CUstream handle, const Side& to, Side from, const Box& box) {
  Stream& stream = stream_of(handle);
  if (box.width == 0 || box.height == 0 || box.depth == 0) return;
  const Object* destination = to.array != nullptr ? to.array : range_at(to.start, box.span(to));
  const Object* source = from.array != nullptr ? from.array : range_at(from.start, box.span(from));
  std::shared_ptr<std::string> staged;
  if (source == nullptr && !stream.capture && !stream.pending.empty()) {
    staged = std::make_shared<std::string>(bytes_at(from.start), box.span(from));
    from.start = address_of(staged->data());
  }
  Work work{{destination, source}, [to, from, box, staged] {
              box.copy(to, from);
              return true;
            }};
  std::erase(work.uses, nullptr);
  const Node* node = submit(stream, CU_GRAPH_NODE_TYPE_MEMCPY, std::move(work));
  if (destination == nullptr && node == nullptr) wait_for(stream);
}

Side side_of(CUmemorytype type, const void* host, CUdeviceptr device, std::size_t pitch,
             std::size_t height, const Box& box) {
  if (pitch < box.width || pitch > INT32_MAX || (box.depth > 1 && height < box.height)) {
    misuse(CUDA_ERROR_INVALID_VALUE, "a pitch does not fit the box");
  }
  if (type == CU_MEMORYTYPE_DEVICE) known_range_at(device, 1);
  return {type == CU_MEMORYTYPE_HOST ? address_of(host) : device, pitch, pitch * height};
}

Side side_of(CUarray handle, std::size_t x, std::size_t y, std::size_t z, const Box& box) {
  auto& array = get<Array>(handle);
  const std::size_t height = std::max<std::size_t>(array.description.Height, 1);
  if (x % (array.row_bytes / array.description.Width) != 0 || x + box.width > array.row_bytes ||
      y + box.height > height ||
      z + box.depth > std::max<std::size_t>(array.description.Depth, 1)) {
    misuse(CUDA_ERROR_INVALID_VALUE, "the box does not fit its array");
  }
  return {address_of(array.bytes.data()), array.row_bytes, array.row_bytes * height, &array};
}

template <class Description>
void queue_box(const Description& d, CUstream stream) {
  const Box box{d.WidthInBytes, d.Height, d.Depth};
  Side to = d.dstMemoryType == CU_MEMORYTYPE_ARRAY
                ? side_of(d.dstArray, d.dstXInBytes, d.dstY, d.dstZ, box)
                : side_of(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstPitch, d.dstHeight, box);
  Side from = d.srcMemoryType == CU_MEMORYTYPE_ARRAY
                  ? side_of(d.srcArray, d.srcXInBytes, d.srcY, d.srcZ, box)
                  : side_of(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcPitch, d.srcHeight, box);
  to.start += d.dstZ * to.slice_pitch + d.dstY * to.row_pitch + d.dstXInBytes;
  from.start += d.srcZ * from.slice_pitch + d.srcY * from.row_pitch + d.srcXInBytes;
  queue_copy(stream, to, from, box);
}

template <class T>
void queue_fill(CUdeviceptr start, T value, std::size_t count, CUstream handle) {
  Stream& stream = stream_of(handle);
  if (count == 0) return;
  submit(stream, CU_GRAPH_NODE_TYPE_MEMSET, fill_work({start, 0, value, sizeof value, count, 1}));
}

DRIVER_FUNCTION(MemGetInfo, 3020, std::size_t* free, std::size_t* total) {
  *total = state().settings.memory_bytes;
  *free = *total - device_at(current().device).used_bytes;
}

DRIVER_FUNCTION(MemAlloc, 3020, CUdeviceptr* start, std::size_t size) {
  *start = allocate(Type::device, size, current()).start;
}

DRIVER_FUNCTION(MemAllocManaged, 6000, CUdeviceptr* start, std::size_t size, unsigned flags) {
  refuse_unless(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
  *start = allocate(Type::managed, size, current()).start;
}

DRIVER_FUNCTION(MemFree, 3020, CUdeviceptr start) {
  free_now(start, {Type::device, Type::managed});
}

DRIVER_FUNCTION(MemHostAlloc, 2020, void** start, std::size_t size, unsigned /*flags*/) {
  *start = bytes_at(allocate(Type::pinned, size, current()).start);
}

DRIVER_FUNCTION(MemFreeHost, 2000, void* start) {
  free_now(address_of(start), {Type::pinned});
}

DRIVER_FUNCTION(MemHostRegister, 6050, void* start, std::size_t size, unsigned flags) {
  Context& context = current();
  refuse_unless((flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0 || gpukit::support::is_writable(start));
  refuse_if_unsafe();
  refuse_unless(start != nullptr && size != 0);
  const auto next = state().memory.lower_bound(address_of(start));
  refuse_unless(memory_at(address_of(start)) == nullptr &&
                    (next == state().memory.end() || next->first - address_of(start) >= size),
                CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  add_memory(Type::registered, start, size, &context, context.device);
}

DRIVER_FUNCTION(MemHostUnregister, 4000, void* start) {
  free_now(address_of(start), {Type::registered});
}

DRIVER_FUNCTION(MemHostGetDevicePointer, 3020, CUdeviceptr* address, void* host, unsigned flags) {
  current();
  refuse_unless(flags == 0 && memory_at(address_of(host)) != nullptr);
  *address = address_of(host);
}

// An unknown address is not an error, and gives zeros.
DRIVER_FUNCTION(PointerGetAttributes, 7000, unsigned count, CUpointer_attribute* attributes,
                void** outputs, CUdeviceptr address) {
  const Memory* memory = memory_at(address);
  const auto is = [&](Type type) { return memory != nullptr && memory->type == type; };
  const bool on_host = is(Type::pinned) || is(Type::registered);
  for (unsigned i = 0; i < count; ++i) {
    const auto put = [&](auto value) { std::memcpy(outputs[i], &value, sizeof value); };
    switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        put(memory == nullptr ? 0 : on_host ? int{CU_MEMORYTYPE_HOST} : int{CU_MEMORYTYPE_DEVICE});
        break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: put(memory != nullptr ? memory->device : -2); break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: put(is(Type::managed) ? 1 : 0); break;
      case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        put(on_host || is(Type::managed) ? address : 0);
        break;
      default: misuse(CUDA_ERROR_NOT_SUPPORTED, "the test driver lacks this attribute");
    }
  }
}

DRIVER_FUNCTION(MemPoolCreate, 11020, CUmemoryPool* handle, const CUmemPoolProps* properties) {
  if (!state().settings.pools) misuse(CUDA_ERROR_NOT_SUPPORTED, "the device has no pools");
  refuse_unless(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  device_at(properties->location.id);
  auto& pool = create<Pool>("pool", nullptr);
  pool.device = properties->location.id;
  output(handle, pool);
}

DRIVER_FUNCTION(MemPoolDestroy, 11020, CUmemoryPool handle) {
  auto& pool = get<Pool>(handle);
  pool.alive = false;
  pool.threshold = 0;
  trim(pool, 0);
}

DRIVER_FUNCTION(MemPoolSetAttribute, 11020, CUmemoryPool handle, CUmemPool_attribute attribute,
                void* value) {
  refuse_unless(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  get<Pool>(handle).threshold = *static_cast<cuuint64_t*>(value);
}

DRIVER_FUNCTION(MemPoolGetAttribute, 11020, CUmemoryPool handle, CUmemPool_attribute attribute,
                void* value) {
  const auto& pool = get<Pool>(handle);
  const bool used = attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
  refuse_unless(used || attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
  *static_cast<cuuint64_t*>(value) = used ? pool.used : pool.reserved;
}

DRIVER_FUNCTION(MemPoolSetAccess, 11020, CUmemoryPool handle, const CUmemAccessDesc* access,
                std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) get<Pool>(handle).open_to.insert(access[i].location.id);
}

DRIVER_FUNCTION(MemPoolTrimTo, 11020, CUmemoryPool handle, std::size_t keep) {
  trim(get<Pool>(handle), keep);
}

DRIVER_FUNCTION(MemAllocFromPoolAsync, 11020, CUdeviceptr* start, std::size_t size,
                CUmemoryPool handle, CUstream stream) {
  refuse_if_capturing(stream_of(stream));
  auto& pool = get<Pool>(handle);
  const std::uint64_t growth = size - std::min<std::uint64_t>(size, pool.reserved - pool.used);
  take_from_device(pool.device, growth);
  pool.reserved += growth;
  pool.used += size;
  Memory& memory = add_memory(Type::device, new_bytes(size), size, nullptr, pool.device);
  memory.pool = &pool;
  *start = memory.start;
}

DRIVER_FUNCTION(MemFreeAsync, 11020, CUdeviceptr start, CUstream handle) {
  Stream& stream = stream_even_if_faulted(handle);
  refuse_if_capturing(stream);
  enqueue(stream, [&memory = allocation_at(start, {Type::device})] {
    memory.alive ? release(memory) : note_misuse("memory was freed twice");
    return true;
  });
  check_fault(*stream.context);
}

DRIVER_FUNCTION(MemcpyAsync, 4000, CUdeviceptr to, CUdeviceptr from, std::size_t size,
                CUstream stream) {
  queue_copy(stream, {to}, {from}, {size});
}

DRIVER_FUNCTION(MemcpyPeerAsync, 4000, CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                CUcontext from_context, std::size_t size, CUstream stream) {
  if (known_range_at(to, size).device != get<Context>(to_context).device ||
      known_range_at(from, size).device != get<Context>(from_context).device) {
    misuse(CUDA_ERROR_INVALID_VALUE, "the memory is not on that context's device");
  }
  queue_copy(stream, {to}, {from}, {size});
}

DRIVER_FUNCTION(Memcpy3DAsync, 3020, const CUDA_MEMCPY3D* description, CUstream stream) {
  queue_box(*description, stream);
}

DRIVER_FUNCTION(Memcpy3DPeerAsync, 4000, const CUDA_MEMCPY3D_PEER* description, CUstream stream) {
  get<Context>(description->srcContext);
  get<Context>(description->dstContext);
  queue_box(*description, stream);
}

DRIVER_FUNCTION(MemsetD8Async, 3020, CUdeviceptr start, unsigned char value, std::size_t count,
                CUstream stream) {
  queue_fill(start, value, count, stream);
}

DRIVER_FUNCTION(MemsetD16Async, 3020, CUdeviceptr start, unsigned short value, std::size_t count,
                CUstream stream) {
  queue_fill(start, value, count, stream);
}

DRIVER_FUNCTION(MemsetD32Async, 3020, CUdeviceptr start, unsigned value, std::size_t count,
                CUstream stream) {
  queue_fill(start, value, count, stream);
}

DRIVER_FUNCTION(MemPrefetchAsync, 8000, CUdeviceptr start, std::size_t size, CUdevice device,
                CUstream handle) {
  Stream& stream = stream_of(handle);
  refuse_if_capturing(stream);
  if (device != CU_DEVICE_CPU) device_at(device);
  refuse_unless(state().settings.concurrent_managed, CUDA_ERROR_INVALID_DEVICE);
  const Memory& memory = known_range_at(start, size);
  refuse_unless(memory.type == Type::managed && size != 0);
  submit(stream, CU_GRAPH_NODE_TYPE_EMPTY, {{&memory}, {}});
}

}  // namespace

void take_from_device(int device, std::uint64_t size) {
  std::uint64_t& used = device_at(device).used_bytes;
  refuse_unless(size <= state().settings.memory_bytes - used, CUDA_ERROR_OUT_OF_MEMORY);
  used += size;
}

Memory& add_memory(Type type, void* start, std::size_t size, Context* context, int device) {
  auto& memory = create<Memory>(type == Type::global ? "" : "memory", context);
  memory.type = type;
  memory.device = device;
  memory.start = address_of(start);
  memory.size = size;
  state().memory[memory.start] = &memory;
  return memory;
}

Work copy_work(const CUDA_MEMCPY3D& copy) {
  refuse_unless(copy.Height == 1 && copy.Depth == 1 && copy.WidthInBytes != 0);
  const Box box{copy.WidthInBytes};
  return {{&known_range_at(copy.dstDevice, box.width), &known_range_at(copy.srcDevice, box.width)},
          [box, to = Side{copy.dstDevice}, from = Side{copy.srcDevice}] {
            box.copy(to, from);
            return true;
          }};
}

Work fill_work(const CUDA_MEMSET_NODE_PARAMS& fill) {
  refuse_unless(fill.height == 1 && fill.width != 0);
  if (fill.dst % fill.elementSize != 0)
    misuse(CUDA_ERROR_INVALID_VALUE, "the address is misaligned");
  const std::size_t size = fill.width * fill.elementSize;
  return {{&known_range_at(fill.dst, size)}, [fill, size] {
            std::memcpy(bytes_at(fill.dst), &fill.value, fill.elementSize);
            for (std::size_t done = fill.elementSize; done < size; done *= 2) {
              std::memcpy(bytes_at(fill.dst + done), bytes_at(fill.dst),
                          std::min(done, size - done));
            }
            return true;
          }};
}

Memory& allocate(Type type, std::size_t size, Context& context) {
  refuse_if_unsafe();
  if (size == 0) misuse(CUDA_ERROR_INVALID_VALUE, "a size of 0");
  if (type == Type::device) take_from_device(context.device, size);
  return add_memory(type, new_bytes(size), size, &context, context.device);
}

void release(Memory& memory) {
  memory.alive = false;
  state().memory.erase(memory.start);
  if (memory.type != Type::registered) std::free(bytes_at(memory.start));
  if (memory.pool != nullptr) {
    memory.pool->used -= memory.size;
    trim(*memory.pool, memory.pool->threshold);
  } else if (memory.type == Type::device) {
    device_at(memory.device).used_bytes -= memory.size;
  }
}

Memory* memory_at(CUdeviceptr address) {
  const auto next = state().memory.upper_bound(address);
  if (next == state().memory.begin()) return nullptr;
  Memory* memory = std::prev(next)->second;
  return address - memory->start < memory->size ? memory : nullptr;
}

}  // namespace test::driver

#include <span>
#include <vector>

#include "capi/dlpack_abi.hpp"
#include "capi/structs.hpp"
#include "core/objects/types.hpp"
#include "core/work/copy.hpp"

using namespace gpukit;
using namespace gpukit::capi;
using support::fail;

namespace {

constexpr std::uint64_t most_axes = 64;

dlpack::Device tensor_device(const core::Device& device, gpukit_memory_kind memory) {
  const auto index = static_cast<std::int32_t>(device.index());
  if (device.backend() == GPUKIT_BACKEND_CPU) return {dlpack::DeviceType::cpu, 0};
  if (device.backend() == GPUKIT_BACKEND_OPENCL) return {dlpack::DeviceType::opencl, index};
  const bool on_host = memory == GPUKIT_MEMORY_PINNED || memory == GPUKIT_MEMORY_REGISTERED;
  // DLPack has no type for ROCm's managed memory.
  if (device.backend() == GPUKIT_BACKEND_HIP) {
    return on_host ? dlpack::Device{dlpack::DeviceType::rocm_host, 0}
                   : dlpack::Device{dlpack::DeviceType::rocm, index};
  }
  if (memory == GPUKIT_MEMORY_MANAGED) return {dlpack::DeviceType::cuda_managed, 0};
  return on_host ? dlpack::Device{dlpack::DeviceType::cuda_host, 0}
                 : dlpack::Device{dlpack::DeviceType::cuda, index};
}

// What the tensor's memory is, if the device can use it.
gpukit_memory_kind kind_of_tensor(const core::Device& device, dlpack::Device given) {
  const bool is_gpu =
      device.backend() == GPUKIT_BACKEND_CUDA || device.backend() == GPUKIT_BACKEND_HIP;
  // PyTorch labels pinned memory as the CPU's. The driver knows whether it is.
  if (is_gpu && given.type == dlpack::DeviceType::cpu) return GPUKIT_MEMORY_PINNED;
  for (const gpukit_memory_kind memory :
       {GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED, GPUKIT_MEMORY_MANAGED}) {
    const dlpack::Device usable = tensor_device(device, memory);
    const bool any_id = is_gpu && usable.type != tensor_device(device, GPUKIT_MEMORY_DEVICE).type;
    if (given.type == usable.type && (given.id == usable.id || any_id)) return memory;
  }
  fail(GPUKIT_ERROR_INVALID_ARGUMENT,
       "the tensor is on DLPack device type {}, number {}, but the context is on {}; copy it there",
       static_cast<int>(given.type), given.id, device.label());
}

std::uint64_t dense_bytes(std::span<const std::int64_t> shape, std::uint64_t element_bytes) {
  std::uint64_t bytes = element_bytes;
  for (const std::int64_t length : shape) {
    if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the tensor's axis of length {} is impossible", length);
    }
  }
  return bytes;
}

// The tensor's size, if a buffer can stand for it.
std::uint64_t bytes_of_tensor(const dlpack::Tensor& tensor) {
  const unsigned bits = unsigned{tensor.bits} * tensor.lanes;
  if (bits == 0 || bits % 8 != 0) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "the tensor's elements of {} bits are not whole bytes", bits);
  }
  if (static_cast<std::uint64_t>(tensor.axis_count) > most_axes) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the tensor has {} axes, but the limit is {}",
         tensor.axis_count, most_axes);
  }
  const auto shape =
      array_of(tensor.shape, static_cast<std::uint64_t>(tensor.axis_count), "the tensor's shape");
  const std::uint64_t bytes = dense_bytes(shape, bits / 8);
  std::uint64_t dense = 1;
  for (std::size_t axis = shape.size(); bytes != 0 && tensor.strides != nullptr && axis-- > 0;) {
    if (shape[axis] != 1 && static_cast<std::uint64_t>(tensor.strides[axis]) != dense) {
      fail(GPUKIT_ERROR_UNSUPPORTED,
           "the tensor's axis {} has a stride of {}, but a buffer is dense and needs {}; make the "
           "tensor contiguous",
           axis, tensor.strides[axis], dense);
    }
    dense *= static_cast<std::uint64_t>(shape[axis]);
  }
  return bytes;
}

void check_importable(const dlpack::Managed& managed) {
  if (managed.major != 1) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "the tensor is of DLPack {}.{}, but gpukit reads 1.x",
         managed.major, managed.minor);
  }
  if ((managed.flags & dlpack::read_only) != 0) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "the tensor is read-only, which a buffer cannot be; copy it");
  }
}

std::shared_ptr<core::Buffer> wrap_tensor(core::Context& context, const dlpack::Tensor& tensor,
                                          core::Buffer::Release release) {
  const gpukit_memory_kind kind = kind_of_tensor(context.device(), tensor.device);
  const std::uint64_t bytes = bytes_of_tensor(tensor);
  const auto start = reinterpret_cast<std::uintptr_t>(tensor.data);
  if (context.device().supports(GPUKIT_FEATURE_ADDRESSES)) {
    try {
      return core::Buffer::borrow(context, start + tensor.byte_offset, bytes, false,
                                  std::move(release), kind);
    } catch (const support::Error& error) {
      if (kind != GPUKIT_MEMORY_PINNED || error.status() != GPUKIT_ERROR_INVALID_ARGUMENT) throw;
      fail(GPUKIT_ERROR_INVALID_ARGUMENT,
           "the tensor is in ordinary host memory, which {} cannot use; pin it, or copy it there",
           context.device().label());
    }
  }
  // `data` is a handle, which cannot be added to.
  return core::Buffer::borrow(context, start, tensor.byte_offset + bytes, false, std::move(release))
      ->view(tensor.byte_offset, bytes);
}

dlpack::TypeCode code_of(gpukit_type type) {
  using enum dlpack::TypeCode;
  switch (type) {
    case GPUKIT_TYPE_BOOL: return boolean;
    case GPUKIT_TYPE_BF16: return brain_floating;
    case GPUKIT_TYPE_F8_E4M3: return float8_e4m3fn;
    case GPUKIT_TYPE_F8_E5M2: return float8_e5m2;
    case GPUKIT_TYPE_F8_E8M0: return float8_e8m0fnu;
    case GPUKIT_TYPE_F4_E2M1: return float4_e2m1fn;
    case GPUKIT_TYPE_C64:
    case GPUKIT_TYPE_C128: return complex;
    default: break;
  }
  if (core::types.at(type).is_float) return floating;
  return core::types.at(type).is_signed_integer ? signed_integer : unsigned_integer;
}

// An exported tensor, with all that it points to.
struct Export {
  dlpack::Managed managed{};
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  // The buffer goes first, so that the consumer's stream is among its last uses.
  std::shared_ptr<core::Stream> stream;
  std::shared_ptr<core::Buffer> buffer;

  void set_layout(const gpukit_tensor_options& options) {
    const gpukit_type type =
        options.type != GPUKIT_TYPE_UNKNOWN ? options.type : gpukit_type{GPUKIT_TYPE_U8};
    if (type >= core::types.size() || options.axis_count > most_axes) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT, "no tensor has type {} and {} axes", type,
           options.axis_count);
    }
    const core::TypeInfo& element = core::types.at(type);
    const auto given = array_of(options.shape, options.axis_count, "shape");
    shape.assign(given.begin(), given.end());
    if (options.shape == nullptr)
      shape = {static_cast<std::int64_t>(buffer->size() / element.size)};
    if (const std::uint64_t bytes = dense_bytes(shape, element.size); bytes != buffer->size()) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT, "that tensor of {} has {} bytes, but the buffer has {}",
           element.name, bytes, buffer->size());
    }
    strides.assign(shape.size(), 1);
    for (std::size_t axis = shape.size(); buffer->size() != 0 && axis-- > 1;) {
      strides[axis - 1] = strides[axis] * shape[axis];
    }
    dlpack::Tensor& tensor = managed.tensor;
    tensor.axis_count = static_cast<std::int32_t>(shape.size());
    tensor.code = code_of(type);
    tensor.lanes = type == GPUKIT_TYPE_F4_E2M1 ? 2 : 1;
    tensor.bits = static_cast<std::uint8_t>(8 * element.size / tensor.lanes);
    tensor.shape = shape.data();
    tensor.strides = strides.data();
  }

  void set_memory() {
    const core::Device& device = buffer->context().device();
    dlpack::Tensor& tensor = managed.tensor;
    tensor.device = tensor_device(device, buffer->underlying_kind());
    if (buffer->size() == 0) return;
    const bool addressed = device.supports(GPUKIT_FEATURE_ADDRESSES);
    tensor.data = reinterpret_cast<void*>(addressed ? buffer->address() : buffer->memory()->native);
    tensor.byte_offset = addressed ? 0 : buffer->offset();
  }

  static void end(dlpack::Managed* managed) {
    if (!support::process_has_ended()) delete static_cast<Export*>(managed->manager);
  }
};

}  // namespace

gpukit_status gpukit_buffer_import_dlpack(gpukit_context context, DLManagedTensorVersioned* tensor,
                                          gpukit_stream stream, gpukit_buffer* buffer) {
  return create(buffer, [&](Pins& pins) {
    core::Context& found = pins[context];
    core::Stream* ready_on = pins.optional(stream);
    auto* managed = reinterpret_cast<dlpack::Managed*>(required(tensor, "the tensor"));
    check_importable(*managed);
    if (ready_on != nullptr) found.require_same(ready_on->context(), "the stream", "the tensor");

    // The tensor is ours only once nothing can fail any more.
    const auto owned = std::make_shared<std::atomic<bool>>(false);
    auto wrapped = wrap_tensor(found, managed->tensor, [managed, owned] {
      if (*owned && managed->deleter != nullptr) managed->deleter(managed);
    });
    if (ready_on != nullptr) core::mark_used(*ready_on, *wrapped);
    *owned = true;
    return wrapped;
  });
}

gpukit_status gpukit_buffer_export_dlpack(gpukit_buffer buffer,
                                          const gpukit_tensor_options* options,
                                          gpukit_stream stream, DLManagedTensorVersioned** tensor) {
  return get(tensor, [&](Pins& pins) {
    auto exported = std::make_unique<Export>();
    exported->buffer = pins.share(buffer);
    if (stream != nullptr) exported->stream = pins.share(stream);
    exported->set_layout(read_struct(options));
    exported->set_memory();
    core::export_buffer(*exported->buffer, exported->stream.get());
    exported->managed.major = 1;
    if (exported->buffer->read_only()) exported->managed.flags = dlpack::read_only;
    exported->managed.manager = exported.get();
    exported->managed.deleter = Export::end;
    return reinterpret_cast<DLManagedTensorVersioned*>(&exported.release()->managed);
  });
}

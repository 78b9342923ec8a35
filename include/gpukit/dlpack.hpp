/**
 * @file
 * Tensors of other libraries, through DLPack.
 */
#ifndef GPUKIT_DLPACK_HPP
#define GPUKIT_DLPACK_HPP

#include <gpukit/dlpack.h>
#include <gpukit/buffer.hpp>

#include <cstdint>
#include <vector>

namespace gpukit {

/** The tensor's bytes, as gpukit_buffer_import_dlpack() describes. Buffer::as() types them. */
inline Buffer<std::byte> from_dlpack(const Context& context, DLManagedTensorVersioned* tensor,
                                     Ref<gpukit_stream> ready_on = {}, Where where = {}) {
  gpukit_buffer buffer = nullptr;
  GPUKIT_TRY(gpukit_buffer_import_dlpack, context.handle(), tensor, ready_on.handle(), &buffer);
  return Buffer<std::byte>::adopt(buffer);
}

/** A tensor for a consumer to take over, as gpukit_buffer_export_dlpack() describes. */
template <class T>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(const Buffer<T>& buffer,
                                                  const std::vector<std::int64_t>& shape = {},
                                                  Ref<gpukit_stream> consumer = {},
                                                  Where where = {}) {
  static_assert(type_of<T> != GPUKIT_TYPE_UNKNOWN || std::is_same_v<T, std::byte>,
                "a tensor holds plain numbers; Buffer::as() gives a view of such");
  const gpukit_tensor_options options{sizeof options, type_of<T>,
                                      shape.empty() ? nullptr : shape.data(), shape.size()};
  DLManagedTensorVersioned* tensor = nullptr;
  GPUKIT_TRY(gpukit_buffer_export_dlpack, buffer.handle(), &options, consumer.handle(), &tensor);
  return tensor;
}

}  // namespace gpukit

#endif

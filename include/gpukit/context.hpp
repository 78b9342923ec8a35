/**
 * @file
 * Contexts: where buffers, modules and streams live.
 */
#ifndef GPUKIT_CONTEXT_HPP
#define GPUKIT_CONTEXT_HPP

#include <gpukit/context.h>
#include <gpukit/device.hpp>
#include <gpukit/types.hpp>

namespace gpukit {

/** An address space on a device. Its children keep it alive. */
class Context : public Handle<Context, gpukit_context, gpukit_context_destroy> {
 public:
  /** An empty object. */
  Context() = default;

  /** The device's primary context, unless the `GPUKIT_CONTEXT_` bits ask for a private one. */
  explicit Context(Device device, std::uint32_t flags = 0, Where where = {}) {
    const gpukit_context_options options{sizeof options, flags};
    GPUKIT_TRY(gpukit_context_create, device.handle(), &options, output());
  }

  /** As gpukit_context_borrow(). */
  static Context borrow(Device device, NativeHandle native, std::uint32_t flags = 0,
                        Where where = {}) {
    const gpukit_context_options options{sizeof options, flags};
    Context context;
    GPUKIT_TRY(gpukit_context_borrow, device.handle(), native.pointer(), &options,
               context.output());
    return context;
  }

  /** The device that it is on. */
  [[nodiscard]] Device device(Where where = {}) const {
    gpukit_device result = nullptr;
    GPUKIT_TRY(gpukit_context_get_device, handle(), &result);
    return Device(result);
  }

  /** Waits for all work in the context, other libraries' too. */
  void synchronize(Where where = {}) const { GPUKIT_TRY(gpukit_context_synchronize, handle()); }

  /** The device's free memory, and what this context uses and caches. */
  [[nodiscard]] gpukit_memory_info memory_info(Where where = {}) const {
    auto info = detail::sized<gpukit_memory_info>();
    GPUKIT_TRY(gpukit_context_get_memory_info, handle(), &info);
    return info;
  }

  /** Gives cached memory back to the driver, and frees what was destroyed. */
  void trim(Where where = {}) const { GPUKIT_TRY(gpukit_context_trim, handle()); }

  /** As gpukit_context_get_limit(). */
  [[nodiscard]] std::uint64_t limit(gpukit_limit which, Where where = {}) const {
    std::uint64_t value = 0;
    GPUKIT_TRY(gpukit_context_get_limit, handle(), which, &value);
    return value;
  }

  /** As gpukit_context_set_limit(). */
  void set_limit(gpukit_limit which, Count value, Where where = {}) const {
    GPUKIT_TRY(gpukit_context_set_limit, handle(), which,
               value.at_most(UINT64_MAX, "Context::set_limit", "the limit", where));
  }

  /** Lets this context's kernels take the buffers of `peer`. */
  void enable_peer_access(const Context& peer, Where where = {}) const {
    GPUKIT_TRY(gpukit_context_enable_peer_access, handle(), peer.handle());
  }

  /** The `CUcontext` or `cl_context`. */
  [[nodiscard]] void* native(Where where = {}) const {
    void* result = nullptr;
    GPUKIT_TRY(gpukit_context_get_native, handle(), &result);
    return result;
  }
};

/** Makes a context current on this thread for a scope, for code that uses CUDA's own APIs. */
class [[nodiscard]] ContextScope {
 public:
  /** As gpukit_context_push(). */
  explicit ContextScope(const Context& context, Where where = {}) {
    GPUKIT_TRY(gpukit_context_push, context.handle());
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  /** As gpukit_context_pop(). */
  ~ContextScope() { gpukit_context_pop(); }
};

}  // namespace gpukit

#endif

// stream.h and event.h.
#include <fcntl.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "capi/structs.hpp"
#include "core/event.hpp"
#include "support/files.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

core::Callback wrap(gpukit_callback callback, void* user_data) {
  required(callback, "the callback");
  return [=](const std::exception_ptr& failure) {
    callback(failure ? report(failure) : GPUKIT_OK, user_data);
  };
}

// gpukit signals a descriptor of its own, so that the caller can close theirs at any time.
template <class Handle>
gpukit_status open_fd(Handle handle, int32_t* fd) {
  if (fd != nullptr) *fd = -1;
  return call([&](Pins& pins) {
    required(fd, "the output");
    auto& awaited = pins[handle];
    const auto ours = std::make_shared<support::Descriptor>(eventfd(0, EFD_CLOEXEC));
    support::Descriptor theirs{*ours ? fcntl(ours->get(), F_DUPFD_CLOEXEC, 0) : -1};
    if (!theirs) support::fail_errno(errno, "cannot open a file descriptor");
    awaited.add_callback([ours](const std::exception_ptr& failure) {
      const gpukit_status status = failure ? support::to_error(failure).status() : GPUKIT_OK;
      eventfd_write(ours->get(), static_cast<eventfd_t>(status) + 1);
    });
    *fd = theirs.release();
  });
}

}  // namespace

gpukit_status gpukit_stream_create(gpukit_context context, const gpukit_stream_options* options,
                                   gpukit_stream* stream) {
  return create(stream, [&](Pins& pins) {
    const auto chosen = read_struct(options);
    return core::Stream::create(pins[context], chosen.priority, text_or_empty(chosen.name));
  });
}

gpukit_status gpukit_stream_borrow(gpukit_context context, void* native,
                                   const gpukit_stream_options* options, gpukit_stream* stream) {
  return create(stream, [&](Pins& pins) {
    const auto chosen = read_struct(options);
    if (chosen.priority != 0) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "a borrowed stream keeps its priority, so it cannot be given {}; leave that 0",
                    chosen.priority);
    }
    return core::Stream::borrow(pins[context], native, text_or_empty(chosen.name));
  });
}

gpukit_status gpukit_stream_destroy(gpukit_stream stream) {
  return destroy(stream);
}

gpukit_status gpukit_stream_get_context(gpukit_stream stream, gpukit_context* context) {
  return create(context, [&](Pins& pins) { return pins[stream].context().shared_from_this(); });
}

gpukit_status gpukit_stream_get_priority(gpukit_stream stream, int32_t* priority) {
  return get(priority, [&](Pins& pins) { return pins[stream].timeline().queue().priority(); });
}

gpukit_status gpukit_stream_query(gpukit_stream stream, gpukit_bool* done) {
  return get(done, [&](Pins& pins) { return pins[stream].done(); });
}

gpukit_status gpukit_stream_synchronize(gpukit_stream stream) {
  return call([&](Pins& pins) { pins[stream].synchronize(); });
}

gpukit_status gpukit_stream_synchronize_for(gpukit_stream stream, uint64_t timeout_ns) {
  return call([&](Pins& pins) { pins[stream].synchronize_for(timeout_ns); });
}

gpukit_status gpukit_stream_wait_event(gpukit_stream stream, gpukit_event event) {
  return call([&](Pins& pins) { pins[event].hold_back(pins[stream]); });
}

gpukit_status gpukit_stream_add_callback(gpukit_stream stream, gpukit_callback callback,
                                         void* user_data) {
  return call([&](Pins& pins) { pins[stream].add_callback(wrap(callback, user_data)); });
}

gpukit_status gpukit_stream_open_fd(gpukit_stream stream, int32_t* fd) {
  return open_fd(stream, fd);
}

gpukit_status gpukit_stream_get_native(gpukit_stream stream, void** native) {
  return get(native, [&](Pins& pins) { return pins[stream].expose(); });
}

gpukit_status gpukit_event_create(gpukit_context context, const gpukit_event_options* options,
                                  gpukit_event* event) {
  return create(event, [&](Pins& pins) {
    const uint32_t flags = read_struct(options).flags;
    check_flags(flags, GPUKIT_EVENT_NO_TIMING | GPUKIT_EVENT_SLEEP, "the event's flags");
    return core::Event::create(pins[context], flags);
  });
}

gpukit_status gpukit_event_borrow(gpukit_context context, void* native,
                                  const gpukit_event_options* options, gpukit_event* event) {
  return create(event, [&](Pins& pins) {
    if (const uint32_t flags = read_struct(options).flags; flags != 0) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "a borrowed event keeps its flags, so it cannot be given {:#x}; leave them 0",
                    flags);
    }
    core::Context& found = pins[context];
    found.device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
    return core::Event::borrow(found, required(native, "the native event"));
  });
}

gpukit_status gpukit_event_destroy(gpukit_event event) {
  return destroy(event);
}

gpukit_status gpukit_event_record(gpukit_event event, gpukit_stream stream) {
  return call([&](Pins& pins) { pins[event].record(pins[stream]); });
}

gpukit_status gpukit_event_query(gpukit_event event, gpukit_bool* done) {
  return get(done, [&](Pins& pins) { return pins[event].done(); });
}

gpukit_status gpukit_event_synchronize(gpukit_event event) {
  return call([&](Pins& pins) { pins[event].synchronize(); });
}

gpukit_status gpukit_event_synchronize_for(gpukit_event event, uint64_t timeout_ns) {
  return call([&](Pins& pins) {
    const core::Event& awaited = pins[event];
    core::wait_until([&] { return awaited.done(); }, timeout_ns, "the event");
  });
}

gpukit_status gpukit_event_get_elapsed_ms(gpukit_event start, gpukit_event end,
                                          double* milliseconds) {
  return get(milliseconds, [&](Pins& pins) { return pins[end].milliseconds_since(pins[start]); });
}

gpukit_status gpukit_event_add_callback(gpukit_event event, gpukit_callback callback,
                                        void* user_data) {
  return call([&](Pins& pins) { pins[event].add_callback(wrap(callback, user_data)); });
}

gpukit_status gpukit_event_open_fd(gpukit_event event, int32_t* fd) {
  return open_fd(event, fd);
}

gpukit_status gpukit_event_get_native(gpukit_event event, void** native) {
  return get(native, [&](Pins& pins) { return pins[event].expose(); });
}

#include <array>
#include <vector>

#include "capi/structs.hpp"
#include "core/collectives/communicator.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

using CallKind = backend::Collective::Kind;
using Caller = core::Communicator::Caller;

core::Communicator::Options communicator_options(const gpukit_communicator_options& given,
                                                 std::uint32_t known_flags = 0) {
  check_flags(given.flags, known_flags, "the communicator's flags");
  return {given.timeout_ns, text_or_empty(given.name)};
}

// The hot functions below inline all that they call, up to these two.
template <class Body>
[[gnu::cold, gnu::noinline]] gpukit_status call_with_any_handles(Body body) {
  return call(
      [&](Pins& pins) { body(&pins.thread(), [&](auto handle) { return &pins[handle]; }); });
}

[[gnu::cold, gnu::noinline]] gpukit_status report_caught() {
  return report(support::caught());
}

// Runs `body(thread, find)` with these handles pinned as a launch's are, behind one fence. `find`
// gives the object of a handle. If it gives null, `body` does nothing and gives false.
template <class Body>
gpukit_status call_quickly(gpukit_communicator communicator, gpukit_stream stream,
                           std::span<const gpukit_arg> buffers, const Body& body) {
  ThreadState* const thread = capi::detail::thread_state;
  if (thread != nullptr && thread->own_pins() == 0 && !support::process_has_ended()) [[likely]] {
    try {
      const LaunchPins pins{*thread, communicator, stream, buffers};
      const auto find = []<class Handle>(Handle handle) {
        return LaunchPins::find<Handle>(handle);
      };
      if (body(thread, find)) return GPUKIT_OK;
    } catch (...) {
      return report_caught();
    }
  }
  return call_with_any_handles(body);
}

[[gnu::cold, gnu::noinline]] std::shared_ptr<core::Stream> share_stream(gpukit_stream stream) {
  return Pins{}.share(stream);
}

gpukit_status collective(CallKind kind, gpukit_communicator communicator, gpukit_stream stream,
                         gpukit_buffer input, gpukit_buffer output, gpukit_type type,
                         gpukit_reduction reduction = 0, std::uint32_t peer = 0) {
  const std::array buffers{gpukit_arg_buffer(input), gpukit_arg_buffer(output)};
  return call_quickly(communicator, stream, buffers, [=](Caller caller, const auto& find) {
    core::Communicator* const own = find(communicator);
    core::Stream* const on = find(stream);
    if (own == nullptr || on == nullptr) return false;
    const bool is_root = own->rank() == peer;
    const bool reads = kind == CallKind::broadcast ? is_root : kind != CallKind::receive;
    const bool writes = kind == CallKind::broadcast ? !is_root
                        : kind == CallKind::reduce  ? is_root
                                                    : kind != CallKind::send;
    const core::CollectiveCall made{
        kind, reads ? find(input) : nullptr, writes ? find(output) : nullptr, type, reduction,
        peer};
    if ((reads && made.input == nullptr) || (writes && made.output == nullptr)) return false;
    own->call(caller, *on, [=] { return share_stream(stream); }, made);
    return true;
  });
}

// A group usually has both, and the second then finds this code in the cache.
[[gnu::hot, gnu::flatten, gnu::noinline]] gpukit_status send_or_receive(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer buffer, gpukit_type type,
    std::uint32_t peer, bool sends) {
  return collective(sends ? CallKind::send : CallKind::receive, communicator, stream, buffer,
                    buffer, type, 0, peer);
}

template <void (core::Communicator::*step)(Caller)>
gpukit_status step_of_group(gpukit_communicator communicator) {
  return call_quickly(communicator, nullptr, {}, [=](Caller caller, const auto& find) {
    core::Communicator* const own = find(communicator);
    if (own != nullptr) (own->*step)(caller);
    return own != nullptr;
  });
}

}  // namespace

gpukit_status gpukit_communicator_create_id(gpukit_device device, gpukit_communicator_id* id) {
  return get(id, [&](Pins& pins) { return pins[device].collectives().create_id(); });
}

gpukit_status gpukit_communicator_create(gpukit_context context, const gpukit_communicator_id* id,
                                         uint32_t rank, uint32_t size,
                                         const gpukit_communicator_options* options,
                                         gpukit_communicator* communicator) {
  return create(communicator, [&](Pins& pins) {
    core::Context& found = pins[context];
    return core::Communicator::create(found, *required(id, "id"), rank, size,
                                      communicator_options(read_struct(options)));
  });
}

gpukit_status gpukit_communicator_split(gpukit_communicator parent, int32_t color, int32_t key,
                                        const gpukit_communicator_options* options,
                                        gpukit_communicator* part) {
  const auto split = [&](Pins& pins) {
    core::Communicator& found = pins[parent];
    return found.split(&pins.thread(), color, key, communicator_options(read_struct(options)));
  };
  if (color >= 0) return create(part, split);
  return get(part, [&](Pins& pins) {
    split(pins);
    return nullptr;
  });
}

gpukit_status gpukit_communicator_borrow(gpukit_context context, void* native,
                                         const gpukit_communicator_options* options,
                                         gpukit_communicator* communicator) {
  return create(communicator, [&](Pins& pins) {
    core::Context& found = pins[context];
    const auto chosen = read_struct(options);
    return core::Communicator::borrow(found, required(native, "native"), chosen.flags != 0,
                                      communicator_options(chosen, GPUKIT_COMMUNICATOR_TAKE_OVER));
  });
}

gpukit_status gpukit_communicator_destroy(gpukit_communicator communicator) {
  return destroy(communicator);
}

gpukit_status gpukit_communicator_get_info(gpukit_communicator communicator,
                                           gpukit_communicator_info* info) {
  return describe(info, [&](Pins& pins) {
    const core::Communicator& found = pins[communicator];
    return gpukit_communicator_info{0, found.rank(), found.size(), 0,
                                    found.session().work().timeout_ns};
  });
}

gpukit_status gpukit_communicator_get_context(gpukit_communicator communicator,
                                              gpukit_context* context) {
  return create(context,
                [&](Pins& pins) { return pins[communicator].context().shared_from_this(); });
}

gpukit_status gpukit_communicator_get_native(gpukit_communicator communicator, void** native) {
  return get(native, [&](Pins& pins) { return pins[communicator].session().native().native(); });
}

gpukit_status gpukit_communicator_set_timeout(gpukit_communicator communicator,
                                              uint64_t timeout_ns) {
  return call([&](Pins& pins) { pins[communicator].set_timeout(timeout_ns); });
}

gpukit_status gpukit_communicator_check(gpukit_communicator communicator) {
  return call([&](Pins& pins) { pins[communicator].session().check(); });
}

gpukit_status gpukit_communicator_abort(gpukit_communicator communicator) {
  return call([&](Pins& pins) { pins[communicator].session().fail("it was aborted", 0, true); });
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_all_reduce(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer input,
    gpukit_buffer output, gpukit_type type, gpukit_reduction reduction) {
  return collective(CallKind::all_reduce, communicator, stream, input, output, type, reduction);
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_reduce(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer input,
    gpukit_buffer output, gpukit_type type, gpukit_reduction reduction, uint32_t root) {
  return collective(CallKind::reduce, communicator, stream, input, output, type, reduction, root);
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_broadcast(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer buffer, gpukit_type type,
    uint32_t root) {
  return collective(CallKind::broadcast, communicator, stream, buffer, buffer, type, 0, root);
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_all_gather(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer input,
    gpukit_buffer output, gpukit_type type) {
  return collective(CallKind::all_gather, communicator, stream, input, output, type);
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_reduce_scatter(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer input,
    gpukit_buffer output, gpukit_type type, gpukit_reduction reduction) {
  return collective(CallKind::reduce_scatter, communicator, stream, input, output, type, reduction);
}

[[gnu::hot]] gpukit_status gpukit_communicator_send(gpukit_communicator communicator,
                                                    gpukit_stream stream, gpukit_buffer buffer,
                                                    gpukit_type type, uint32_t peer) {
  return send_or_receive(communicator, stream, buffer, type, peer, true);
}

[[gnu::hot]] gpukit_status gpukit_communicator_receive(gpukit_communicator communicator,
                                                       gpukit_stream stream, gpukit_buffer buffer,
                                                       gpukit_type type, uint32_t peer) {
  return send_or_receive(communicator, stream, buffer, type, peer, false);
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_begin_group(
    gpukit_communicator communicator) {
  return step_of_group<&core::Communicator::begin_group>(communicator);
}

gpukit_status gpukit_communicator_end_groups(const gpukit_communicator* communicators,
                                             uint64_t count) {
  return call([&](Pins& pins) {
    std::vector<core::Communicator*> found;
    std::exception_ptr bad_handle;
    for (gpukit_communicator handle : array_of(communicators, count, "communicators")) {
      try {
        found.push_back(&pins[handle]);
      } catch (const support::Error&) {
        bad_handle = std::current_exception();
      }
    }
    if (!bad_handle) return core::Communicator::end_groups(&pins.thread(), found);
    for (core::Communicator* other : found) {
      if (other->has_group(&pins.thread())) other->cancel_group(&pins.thread());
    }
    std::rethrow_exception(bad_handle);
  });
}

[[gnu::hot, gnu::flatten]] gpukit_status gpukit_communicator_end_group(
    gpukit_communicator communicator) {
  return step_of_group<&core::Communicator::end_group>(communicator);
}

gpukit_status gpukit_communicator_cancel_group(gpukit_communicator communicator) {
  return call([&](Pins& pins) { pins[communicator].cancel_group(&pins.thread()); });
}

#include <boost/container/small_vector.hpp>

#include "capi/structs.hpp"
#include "core/collectives/communicator.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

using CallKind = backend::Collective::Kind;

core::Communicator::Options communicator_options(const gpukit_communicator_options& given,
                                                 std::uint32_t known_flags = 0) {
  check_flags(given.flags, known_flags, "the communicator's flags");
  return {given.timeout_ns, text_or_empty(given.name)};
}

// `describe(pins, rank)` gives the call.
template <class Describe>
[[gnu::hot, gnu::flatten]] gpukit_status collective(gpukit_communicator communicator,
                                                    gpukit_stream stream,
                                                    const Describe& describe) {
  return call([&](Pins& pins) {
    core::Communicator& own = pins[communicator];
    core::Stream& on = pins[stream];
    const core::CollectiveCall made = describe(pins, own.rank());
    if (own.has_group() && own.set_aside(on, [&] { return pins.share(stream); }, made)) return;
    own.run(on, made);
  });
}

[[gnu::hot]] gpukit_status collective_of_pair(CallKind kind, gpukit_communicator communicator,
                                              gpukit_stream stream, gpukit_buffer input,
                                              gpukit_buffer output, gpukit_type type,
                                              gpukit_reduction reduction) {
  return collective(communicator, stream, [&](Pins& pins, std::uint32_t /*rank*/) {
    core::Buffer* const from = &pins[input];
    return core::CollectiveCall{kind, from, output == input ? from : &pins[output], type,
                                reduction};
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
    return found.split(color, key, communicator_options(read_struct(options)));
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

[[gnu::hot]] gpukit_status gpukit_communicator_all_reduce(gpukit_communicator communicator,
                                                          gpukit_stream stream, gpukit_buffer input,
                                                          gpukit_buffer output, gpukit_type type,
                                                          gpukit_reduction reduction) {
  return collective_of_pair(CallKind::all_reduce, communicator, stream, input, output, type,
                            reduction);
}

[[gnu::hot]] gpukit_status gpukit_communicator_reduce(gpukit_communicator communicator,
                                                      gpukit_stream stream, gpukit_buffer input,
                                                      gpukit_buffer output, gpukit_type type,
                                                      gpukit_reduction reduction, uint32_t root) {
  return collective(communicator, stream, [&](Pins& pins, std::uint32_t rank) {
    return core::CollectiveCall{
        CallKind::reduce, &pins[input], rank == root ? &pins[output] : nullptr, type,
        reduction,        root};
  });
}

[[gnu::hot]] gpukit_status gpukit_communicator_broadcast(gpukit_communicator communicator,
                                                         gpukit_stream stream, gpukit_buffer buffer,
                                                         gpukit_type type, uint32_t root) {
  return collective(communicator, stream, [&](Pins& pins, std::uint32_t rank) {
    core::CollectiveCall made{CallKind::broadcast, nullptr, nullptr, type, 0, root};
    (rank == root ? made.input : made.output) = &pins[buffer];
    return made;
  });
}

[[gnu::hot]] gpukit_status gpukit_communicator_all_gather(gpukit_communicator communicator,
                                                          gpukit_stream stream, gpukit_buffer input,
                                                          gpukit_buffer output, gpukit_type type) {
  return collective_of_pair(CallKind::all_gather, communicator, stream, input, output, type, 0);
}

[[gnu::hot]] gpukit_status gpukit_communicator_reduce_scatter(
    gpukit_communicator communicator, gpukit_stream stream, gpukit_buffer input,
    gpukit_buffer output, gpukit_type type, gpukit_reduction reduction) {
  return collective_of_pair(CallKind::reduce_scatter, communicator, stream, input, output, type,
                            reduction);
}

[[gnu::hot]] gpukit_status gpukit_communicator_send(gpukit_communicator communicator,
                                                    gpukit_stream stream, gpukit_buffer buffer,
                                                    gpukit_type type, uint32_t peer) {
  return collective(communicator, stream, [&](Pins& pins, std::uint32_t /*rank*/) {
    return core::CollectiveCall{CallKind::send, &pins[buffer], nullptr, type, 0, peer};
  });
}

[[gnu::hot]] gpukit_status gpukit_communicator_receive(gpukit_communicator communicator,
                                                       gpukit_stream stream, gpukit_buffer buffer,
                                                       gpukit_type type, uint32_t peer) {
  return collective(communicator, stream, [&](Pins& pins, std::uint32_t /*rank*/) {
    return core::CollectiveCall{CallKind::receive, nullptr, &pins[buffer], type, 0, peer};
  });
}

[[gnu::hot]] gpukit_status gpukit_communicator_begin_group(gpukit_communicator communicator) {
  return call([&](Pins& pins) { pins[communicator].begin_group(); });
}

[[gnu::hot]] gpukit_status gpukit_communicator_end_groups(const gpukit_communicator* communicators,
                                                          uint64_t count) {
  return call([&](Pins& pins) {
    boost::container::small_vector<core::Communicator*, 8> found;
    std::exception_ptr bad_handle;
    for (gpukit_communicator handle : array_of(communicators, count, "communicators")) {
      try {
        found.push_back(&pins[handle]);
      } catch (const support::Error&) {
        bad_handle = std::current_exception();
      }
    }
    if (!bad_handle) return core::Communicator::end_groups({found.data(), found.size()});
    for (core::Communicator* other : found) {
      if (other->has_group()) other->cancel_group();
    }
    std::rethrow_exception(bad_handle);
  });
}

[[gnu::hot]] gpukit_status gpukit_communicator_end_group(gpukit_communicator communicator) {
  return gpukit_communicator_end_groups(&communicator, 1);
}

gpukit_status gpukit_communicator_cancel_group(gpukit_communicator communicator) {
  return call([&](Pins& pins) { pins[communicator].cancel_group(); });
}

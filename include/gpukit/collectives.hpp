/**
 * @file
 * Communicators, whose ranks are devices of one machine or of many. The rules of their operations
 * stand in collectives.h.
 */
#ifndef GPUKIT_COLLECTIVES_HPP
#define GPUKIT_COLLECTIVES_HPP

#include <gpukit/collectives.h>
#include <gpukit/stream.hpp>

#include <cstring>
#include <optional>
#include <vector>

namespace gpukit {

/** The 128 bytes that the ranks of one communicator share. It is trivially copyable. @since 0.2 */
class CommunicatorId {
 public:
  /** All zeros: room for the bytes of another rank's. */
  CommunicatorId() = default;

  /** As gpukit_communicator_create_id(). */
  static CommunicatorId create(Device device, Where where = {}) {
    CommunicatorId id;
    GPUKIT_TRY(gpukit_communicator_create_id, device.handle(), &id.id_);
    return id;
  }

  /** From the bytes of another, or of an `ncclUniqueId`. */
  static CommunicatorId from_bytes(Bytes bytes, Where where = {}) {
    if (bytes.size() != size()) {
      detail::refuse("CommunicatorId::from_bytes",
                     "an id has 128 bytes, but these are " + std::to_string(bytes.size()), where);
    }
    CommunicatorId id;
    std::memcpy(id.data(), bytes.data(), size());
    return id;
  }

  /** Its bytes, as for `MPI_Bcast`. */
  [[nodiscard]] char* data() noexcept { return id_.bytes; }
  /** Its bytes. */
  [[nodiscard]] const char* data() const noexcept { return id_.bytes; }
  /** In bytes. */
  [[nodiscard]] static constexpr std::size_t size() noexcept { return sizeof id_; }

  /** For C calls. */
  [[nodiscard]] const gpukit_communicator_id* get() const noexcept { return &id_; }

 private:
  gpukit_communicator_id id_{};
};

/** As gpukit_communicator_options. @since 0.2 */
struct CommunicatorOptions {
  std::optional<Timeout> timeout{};  ///< By default ten minutes, or the parent's in a split.
  std::string name{};                ///< Shown in messages.
};

/** One rank's part in a communicator. Inputs come before outputs, as in MPI and NCCL. @since 0.2 */
class Communicator : public Handle<Communicator, gpukit_communicator, gpukit_communicator_destroy> {
 public:
  /** An empty object. */
  Communicator() = default;

  /** As gpukit_communicator_create(): it blocks until all ranks have come. */
  Communicator(const Context& context, const CommunicatorId& id, Count rank, Count size,
               const CommunicatorOptions& options = {}, Where where = {}) {
    const auto c_options = to_c(options);
    GPUKIT_TRY(gpukit_communicator_create, context.handle(), id.get(),
               rank.narrow(operation, "the rank", where),
               size.narrow(operation, "the number of ranks", where), &c_options, output());
  }

  /** As gpukit_communicator_borrow(). */
  static Communicator borrow(const Context& context, NativeHandle native,
                             const CommunicatorOptions& options = {}, Where where = {}) {
    return wrap(context, native, to_c(options), where);
  }

  /** As borrow(), but gpukit then owns the `ncclComm_t`: it aborts and destroys it. */
  static Communicator take_over(const Context& context, NativeHandle native,
                                const CommunicatorOptions& options = {}, Where where = {}) {
    auto c_options = to_c(options);
    c_options.flags = GPUKIT_COMMUNICATOR_TAKE_OVER;
    return wrap(context, native, c_options, where);
  }

  /** As gpukit_communicator_split(). A negative color gives an empty object. */
  [[nodiscard]] Communicator split(std::int32_t color, std::int32_t key = 0,
                                   const CommunicatorOptions& options = {},
                                   Where where = {}) const {
    const auto c_options = to_c(options);
    Communicator part;
    GPUKIT_TRY(gpukit_communicator_split, handle(), color, key, &c_options, part.output());
    return part;
  }

  /** As gpukit_communicator_all_reduce(). */
  template <class T>
  void all_reduce(const Stream& stream, const Buffer<T>& input, const Buffer<T>& output,
                  gpukit_reduction reduction, Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_all_reduce, handle(), stream.handle(), input.handle(),
               output.handle(), number_type<T>(), reduction);
  }

  /** As gpukit_communicator_reduce(). But for the root's, `output` may be empty. */
  template <class T>
  void reduce(const Stream& stream, const Buffer<T>& input, const Buffer<T>& output,
              gpukit_reduction reduction, Count root, Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_reduce, handle(), stream.handle(), input.handle(),
               output.handle(), number_type<T>(), reduction,
               root.narrow(operation, "the root", where));
  }

  /** As gpukit_communicator_broadcast(). */
  template <class T>
  void broadcast(const Stream& stream, const Buffer<T>& buffer, Count root,
                 Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_broadcast, handle(), stream.handle(), buffer.handle(),
               element_of<T>, root.narrow(operation, "the root", where));
  }

  /** As gpukit_communicator_all_gather(). */
  template <class T>
  void all_gather(const Stream& stream, const Buffer<T>& input, const Buffer<T>& output,
                  Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_all_gather, handle(), stream.handle(), input.handle(),
               output.handle(), element_of<T>);
  }

  /** As gpukit_communicator_reduce_scatter(). */
  template <class T>
  void reduce_scatter(const Stream& stream, const Buffer<T>& input, const Buffer<T>& output,
                      gpukit_reduction reduction, Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_reduce_scatter, handle(), stream.handle(), input.handle(),
               output.handle(), number_type<T>(), reduction);
  }

  /** As gpukit_communicator_send(). */
  template <class T>
  void send(const Stream& stream, const Buffer<T>& buffer, Count peer, Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_send, handle(), stream.handle(), buffer.handle(), element_of<T>,
               peer.narrow(operation, "the peer", where));
  }

  /** As gpukit_communicator_receive(). */
  template <class T>
  void receive(const Stream& stream, const Buffer<T>& buffer, Count peer, Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_receive, handle(), stream.handle(), buffer.handle(),
               element_of<T>, peer.narrow(operation, "the peer", where));
  }

  /** Queues the operations that `work` makes as one. If it throws, none is queued. */
  template <class Work>
  void group(Work&& work, Where where = {}) const {
    const gpukit_communicator own = handle();
    run_group(&own, 1, std::forward<Work>(work), where);
  }

  /** As group(), over a range of communicators: for one thread that drives several ranks. */
  template <class Range, class Work>
  static void group_of(const Range& communicators, Work&& work, Where where = {}) {
    std::vector<gpukit_communicator> handles;
    handles.reserve(std::size(communicators));
    for (const Communicator& one : communicators) handles.push_back(one.handle());
    run_group(handles.data(), handles.size(), std::forward<Work>(work), where);
  }

  /** As gpukit_communicator_get_info(). */
  [[nodiscard]] gpukit_communicator_info info(Where where = {}) const {
    auto result = detail::sized<gpukit_communicator_info>();
    GPUKIT_TRY(gpukit_communicator_get_info, handle(), &result);
    return result;
  }
  /** From 0 to size() - 1. */
  [[nodiscard]] int rank(Where where = {}) const { return static_cast<int>(info(where).rank); }
  /** The number of ranks. */
  [[nodiscard]] int size(Where where = {}) const { return static_cast<int>(info(where).size); }

  /** The context that it belongs to. */
  [[nodiscard]] Context context(Where where = {}) const {
    gpukit_context result = nullptr;
    GPUKIT_TRY(gpukit_communicator_get_context, handle(), &result);
    return Context::adopt(result);
  }

  /** As gpukit_communicator_get_native(). */
  [[nodiscard]] void* native(Where where = {}) const& {
    void* result = nullptr;
    GPUKIT_TRY(gpukit_communicator_get_native, handle(), &result);
    return result;
  }
  void native() const&& = delete;  ///< It would be gone before its use.

  /** As gpukit_communicator_set_timeout(). */
  void set_timeout(Timeout timeout, Where where = {}) const {
    GPUKIT_TRY(gpukit_communicator_set_timeout, handle(), to_c(timeout));
  }

  /** Throws why it has failed, if it has. */
  void check(Where where = {}) const { GPUKIT_TRY(gpukit_communicator_check, handle()); }

  /** As gpukit_communicator_abort(). */
  void abort(Where where = {}) const { GPUKIT_TRY(gpukit_communicator_abort, handle()); }

 private:
  static constexpr const char* operation = "Communicator";

  template <class T>
  static constexpr gpukit_type number_type() noexcept {
    static_assert(element_of<T> != GPUKIT_TYPE_UNKNOWN,
                  "only numbers can be reduced; Buffer::as() gives a view of such");
    return element_of<T>;
  }

  // In C, 0 is the default.
  static std::uint64_t to_c(Timeout timeout) noexcept {
    return timeout.nanoseconds() != 0 ? timeout.nanoseconds() : 1;
  }

  static gpukit_communicator_options to_c(const CommunicatorOptions& options) noexcept {
    auto c = detail::sized<gpukit_communicator_options>();
    c.timeout_ns = options.timeout ? to_c(*options.timeout) : 0;
    c.name = detail::null_if_empty(options.name);
    return c;
  }

  static Communicator wrap(const Context& context, NativeHandle native,
                           const gpukit_communicator_options& options, Where where) {
    Communicator result;
    GPUKIT_TRY(gpukit_communicator_borrow, context.handle(), native.pointer(), &options,
               result.output());
    return result;
  }

  template <class Work>
  static void run_group(const gpukit_communicator* handles, std::size_t count, Work&& work,
                        Where where) {
    std::size_t begun = 0;
    try {
      for (; begun < count; ++begun) GPUKIT_TRY(gpukit_communicator_begin_group, handles[begun]);
      std::forward<Work>(work)();
    } catch (...) {
      while (begun > 0) gpukit_communicator_cancel_group(handles[--begun]);
      throw;
    }
    if (count == 1) return GPUKIT_TRY(gpukit_communicator_end_group, *handles);
    GPUKIT_TRY(gpukit_communicator_end_groups, handles, count);
  }
};

}  // namespace gpukit

#endif

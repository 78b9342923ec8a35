/**
 * @file
 * Traces, named ranges and timing.
 */
#ifndef GPUKIT_TRACE_HPP
#define GPUKIT_TRACE_HPP

#include <gpukit/trace.h>
#include <gpukit/handle.hpp>

#include <exception>
#include <string>

namespace gpukit {

/** As gpukit_trace_start(). */
inline void start_trace(const std::string& path, Where where = {}) {
  GPUKIT_TRY(gpukit_trace_start, path.c_str(), nullptr);
}

/** As gpukit_trace_stop(). */
inline void stop_trace(Where where = {}) {
  check(gpukit_trace_stop(), "gpukit_trace_stop", where);
}

/** A named range on this thread, in the trace and in Nsight, until the scope ends. */
class [[nodiscard]] Range {
 public:
  /** As gpukit_range_push(). */
  explicit Range(const char* name, Where where = {}) { GPUKIT_TRY(gpukit_range_push, name); }
  /** As gpukit_range_push(). */
  explicit Range(const std::string& name, Where where = {}) : Range(name.c_str(), where) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  /** As gpukit_range_pop(). */
  ~Range() { gpukit_range_pop(); }
};

namespace detail {

// Makes a C call with `work` as its gpukit_work_callback, and carries what that throws past the C
// frames.
template <class Work, class Call>
void call_with_work(Work& work, const Call& call, const char* operation, Where where) {
  struct State {
    Work& work;
    std::exception_ptr failure;
  } state{work, nullptr};
  const gpukit_work_callback run = [](void* user_data) -> gpukit_status {
    auto& self = *static_cast<State*>(user_data);
    try {
      self.work();
      return GPUKIT_OK;
    } catch (...) {
      self.failure = std::current_exception();
      if (!self.failure) throw;  // the thread is being ended
      return GPUKIT_ERROR_INVALID_STATE;
    }
  };
  const gpukit_status status = call(run, &state);
  if (state.failure) std::rethrow_exception(state.failure);
  check(status, operation, where);
}

}  // namespace detail

/** How measure() runs the work. */
struct TimingOptions {
  std::uint32_t repeats = 0;  ///< Runs that are timed; 0 means 20.
  std::uint32_t warmups = 0;  ///< Runs that are not; 0 means 3.
  std::uint32_t flags = 0;    ///< `GPUKIT_TIMING_` bits.
};

/** Times what `work` queues on the stream, as gpukit_stream_time(). What it throws passes on. */
template <class Work>
[[nodiscard]] gpukit_timing measure(Ref<gpukit_stream> stream, Work&& work,
                                    const TimingOptions& options = {}, Where where = {}) {
  const gpukit_timing_options c_options{sizeof c_options, options.flags, options.warmups,
                                        options.repeats};
  auto timing = detail::sized<gpukit_timing>();
  const auto call = [&](gpukit_work_callback run, void* state) {
    return gpukit_stream_time(stream.handle(), run, state, &c_options, &timing);
  };
  detail::call_with_work(work, call, "gpukit_stream_time", where);
  return timing;
}

}  // namespace gpukit

#endif

/**
 * @file
 * Hardware counters.
 */
#ifndef GPUKIT_COUNTERS_HPP
#define GPUKIT_COUNTERS_HPP

#include <gpukit/counters.h>
#include <gpukit/context.hpp>
#include <gpukit/trace.hpp>

#include <string>
#include <vector>

namespace gpukit {

/** The name of the device's chip, such as "GH100". */
inline std::string chip(Device device, Where where = {}) {
  const char* name = nullptr;
  GPUKIT_TRY(gpukit_device_get_chip, device.handle(), &name);
  return name;
}

/** Describes a metric of a chip. See gpukit_metric_count(). */
inline gpukit_metric_info metric(const std::string& chip, const std::string& name,
                                 Where where = {}) {
  auto info = detail::sized<gpukit_metric_info>();
  GPUKIT_TRY(gpukit_metric_find, chip.c_str(), name.c_str(), &info);
  return info;
}

/** Describes every metric of a chip. See gpukit_metric_count(). */
inline std::vector<gpukit_metric_info> metrics(const std::string& chip, Where where = {}) {
  std::uint32_t count = 0;
  GPUKIT_TRY(gpukit_metric_count, chip.c_str(), &count);
  std::vector all(count, detail::sized<gpukit_metric_info>());
  for (std::uint32_t i = 0; i < count; ++i) {
    GPUKIT_TRY(gpukit_metric_get_info, chip.c_str(), i, &all[i]);
  }
  return all;
}

/** As gpukit_counters_options. */
struct CountersOptions {
  std::uint32_t max_ranges = 0;  ///< The most ranges in a pass; 0 means 64.
};

/** One measurement of some metrics on a context. */
class Counters : public Handle<Counters, gpukit_counters, gpukit_counters_destroy> {
 public:
  /** An empty object. */
  Counters() = default;

  /** As gpukit_counters_create(). */
  Counters(const Context& context, const std::vector<std::string>& metrics,
           const CountersOptions& options = {}, Where where = {}) {
    std::vector<const char*> names;
    names.reserve(metrics.size());
    for (const auto& name : metrics) names.push_back(name.c_str());
    const gpukit_counters_options c_options{sizeof c_options, options.max_ranges};
    GPUKIT_TRY(gpukit_counters_create, context.handle(), names.data(), names.size(), &c_options,
               output());
  }

  /** For a list in braces, which a vector would take for two iterators if it had two names. */
  Counters(const Context& context, std::initializer_list<std::string> metrics,
           const CountersOptions& options = {}, Where where = {})
      : Counters(context, std::vector<std::string>(metrics), options, where) {}

  /** How many passes it needs, and how far it has come. */
  [[nodiscard]] gpukit_counters_info info(Where where = {}) const {
    auto result = detail::sized<gpukit_counters_info>();
    GPUKIT_TRY(gpukit_counters_get_info, handle(), &result);
    return result;
  }

  /** Calls `work` once for each pass, inside a range of that name. What it throws passes on. */
  template <class Work>
  void collect(const std::string& range, Work&& work, Where where = {}) const {
    collect_in(range.c_str(), work, where);
  }

  /** Calls `work` once for each pass, to mark its own ranges. What it throws passes on. */
  template <class Work>
  void collect(Work&& work, Where where = {}) const {
    collect_in(nullptr, work, where);
  }

  /** As gpukit_counters_begin_pass(). */
  void begin_pass(Where where = {}) const { GPUKIT_TRY(gpukit_counters_begin_pass, handle()); }
  /** As gpukit_counters_end_pass(). */
  void end_pass(Where where = {}) const { GPUKIT_TRY(gpukit_counters_end_pass, handle()); }

  /** As gpukit_counters_begin_range(). */
  void begin_range(const std::string& name, Where where = {}) const {
    GPUKIT_TRY(gpukit_counters_begin_range, handle(), name.c_str());
  }
  /** As gpukit_counters_end_range(). */
  void end_range(Where where = {}) const { GPUKIT_TRY(gpukit_counters_end_range, handle()); }

  /** The names of the ranges, in order. */
  [[nodiscard]] std::vector<std::string> ranges(Where where = {}) const {
    std::vector<std::string> names(info(where).range_count);
    for (std::uint32_t i = 0; i < names.size(); ++i) {
      const char* name = nullptr;
      GPUKIT_TRY(gpukit_counters_get_range_name, handle(), i, &name);
      names[i] = name;
    }
    return names;
  }

  /** A metric's value over a range, after the last pass. */
  [[nodiscard]] double read(const std::string& range, const std::string& metric,
                            Where where = {}) const {
    double value = 0;
    GPUKIT_TRY(gpukit_counters_read, handle(), range.c_str(), metric.c_str(), &value);
    return value;
  }

 private:
  template <class Work>
  void collect_in(const char* range, Work& work, Where where) const {
    const auto call = [&](gpukit_work_callback run, void* state) {
      return gpukit_counters_collect(handle(), range, run, state);
    };
    detail::call_with_work(work, call, "gpukit_counters_collect", where);
  }
};

}  // namespace gpukit

#endif

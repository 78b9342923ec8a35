// Sessions on CUPTI's Range Profiler, with the user's ranges and the user's replay.
#include <algorithm>

#include "backend/cuda/context.hpp"
#include "backend/cuda/counters/metrics.hpp"

// CUPTI's structs are filled by name, and the rest of each is zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace gpukit::backend::cuda {
namespace {

using ProfilerImage = std::vector<std::uint8_t>;

// The profiler stays initialised: ending it would end other libraries' sessions too.
std::string start_profiler_for(const CudaDevice& device) {
  [[maybe_unused]] static const auto started = cupti().ProfilerInitialize({});
  return cupti()
      .DeviceGetChipName({.deviceIndex = static_cast<std::size_t>(device.handle())})
      .pChipName;
}

// Empty if the device does not say. What keeps it from saying is reported by the calls that follow.
ProfilerImage availability_of(CUcontext context) {
  CUpti_Profiler_GetCounterAvailability_Params params{.ctx = context};
  const auto& ask = cupti().ProfilerGetCounterAvailability;
  CUptiResult result = ask.result(params);
  ProfilerImage image(result == CUPTI_SUCCESS ? params.counterAvailabilityImageSize : 0);
  params.pCounterAvailabilityImage = image.data();
  if (!image.empty()) result = ask.result(params);
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES || result == CUPTI_ERROR_HARDWARE_BUSY) {
    fail_cupti(result, ask.name);
  }
  if (result != CUPTI_SUCCESS) image.clear();
  return image;
}

class CuptiSession final : public CounterSession {
 public:
  explicit CuptiSession(SharedContext context) : context_(std::move(context)) {}

  // Each step is tried even if the one before it fails.
  ~CuptiSession() override {
    if (object_ == nullptr || support::process_has_ended()) return;
    std::optional<Ending> scope;
    support::attempt("make a context current", [&] { scope.emplace(context_->handle()); });
    if (in_range_) support::attempt("end a range of counters", [this] { end_range(); });
    if (in_pass_) support::attempt("end a pass of counters", [this] { end_pass(); });
    support::attempt("detach the profiler",
                     [this] { cupti().RangeProfilerDisable({.pRangeProfilerObject = object_}); });
  }

  // Apart from the constructor, so that the destructor undoes it however far it came.
  void attach(std::span<const std::string> metrics, std::uint32_t max_ranges) {
    const Relaxed scope{context_->handle()};
    plan(metrics);
    object_ = cupti().RangeProfilerEnable({.ctx = context_->handle()}).pRangeProfilerObject;
    data_.resize(cupti()
                     .RangeProfilerGetCounterDataSize({.pRangeProfilerObject = object_,
                                                       .pMetricNames = names_.data(),
                                                       .numMetrics = names_.size(),
                                                       .maxNumOfRanges = max_ranges,
                                                       .maxNumRangeTreeNodes = max_ranges})
                     .counterDataSize);
    cupti().RangeProfilerCounterDataImageInitialize({.pRangeProfilerObject = object_,
                                                     .counterDataSize = data_.size(),
                                                     .pCounterData = data_.data()});
    cupti().RangeProfilerSetConfig({.pRangeProfilerObject = object_,
                                    .configSize = config_.size(),
                                    .pConfig = config_.data(),
                                    .counterDataImageSize = data_.size(),
                                    .pCounterDataImage = data_.data(),
                                    .range = CUPTI_UserRange,
                                    .replayMode = CUPTI_UserReplay,
                                    .maxRangesPerPass = max_ranges,
                                    .numNestingLevels = 1,
                                    .minNestingLevel = 1,
                                    .passIndex = 0,
                                    .targetNestingLevel = 1});
  }

  [[nodiscard]] std::uint32_t pass_count() const override { return pass_count_; }

  void begin_pass() override {
    const Relaxed scope{context_->handle()};
    cupti().RangeProfilerStart({.pRangeProfilerObject = object_});
    in_pass_ = true;
  }

  // CUPTI gives meaning to some characters of a name, and cuts long ones, so it gets numbers.
  void begin_range(std::uint32_t index) override {
    const Relaxed scope{context_->handle()};
    range_name_ = std::to_string(index);
    cupti().RangeProfilerPushRange(
        {.pRangeProfilerObject = object_, .pRangeName = range_name_.c_str()});
    in_range_ = true;
  }

  void end_range() override {
    const Relaxed scope{context_->handle()};
    in_range_ = false;
    cupti().RangeProfilerPopRange({.pRangeProfilerObject = object_});
  }

  bool end_pass() override {
    const Relaxed scope{context_->handle()};
    in_pass_ = false;
    return cupti().RangeProfilerStop({.pRangeProfilerObject = object_}).isAllPassSubmitted != 0;
  }

  std::vector<std::vector<double>> values(std::uint32_t range_count) override {
    const Relaxed scope{context_->handle()};
    const std::size_t dropped =
        cupti().RangeProfilerDecodeData({.pRangeProfilerObject = object_}).numOfRangeDropped;
    const std::size_t stored =
        cupti()
            .RangeProfilerGetCounterDataInfo(
                {.pCounterDataImage = data_.data(), .counterDataImageSize = data_.size()})
            .numTotalRanges;
    std::vector<std::vector<double>> all(range_count);
    for (std::size_t place = 0; place < stored; ++place) {
      if (const std::size_t index = range_at(place); index < all.size())
        all[index] = evaluate(place);
    }
    if (dropped != 0 || std::ranges::any_of(all, [](const auto& row) { return row.empty(); })) {
      support::fail(
          GPUKIT_ERROR_DRIVER,
          "CUPTI has {} of the {} ranges, and dropped {}; run a kernel in each range, and "
          "the same work in each pass",
          stored, range_count, dropped);
    }
    return all;
  }

 private:
  void plan(std::span<const std::string> metrics) {
    const std::string chip = start_profiler_for(context_->device());
    for (const auto& metric : metrics) {
      const std::string full_name = CudaChip::named(chip).describe(metric).full_name;
      const auto known = std::ranges::find(metrics_, full_name);
      columns_.push_back(static_cast<std::size_t>(known - metrics_.begin()));
      if (known == metrics_.end()) metrics_.push_back(full_name);
    }
    names_ = c_strings(metrics_);

    availability_ = availability_of(context_->handle());
    auto* const host =
        host_.emplace(chip, availability_.empty() ? nullptr : availability_.data()).get();
    cupti().ProfilerHostConfigAddMetrics(
        {.pHostObject = host, .ppMetricNames = names_.data(), .numMetrics = names_.size()});
    config_.resize(cupti().ProfilerHostGetConfigImageSize({.pHostObject = host}).configImageSize);
    cupti().ProfilerHostGetConfigImage(
        {.pHostObject = host, .configImageSize = config_.size(), .pConfigImage = config_.data()});
    const auto passes = cupti().ProfilerHostGetNumOfPasses(
        {.configImageSize = config_.size(), .pConfigImage = config_.data()});
    // A metric that is a constant of the chip needs none.
    pass_count_ = std::max(1U, static_cast<std::uint32_t>(passes.numOfPasses));
  }

  [[nodiscard]] std::size_t range_at(std::size_t place) const {
    const auto info =
        cupti().RangeProfilerCounterDataGetRangeInfo({.pCounterDataImage = data_.data(),
                                                      .counterDataImageSize = data_.size(),
                                                      .rangeIndex = place,
                                                      .rangeDelimiter = "/"});
    const std::string name = info.rangeName != nullptr ? info.rangeName : "";
    const std::size_t digits = name.find_first_of("0123456789");
    return digits != std::string::npos ? std::strtoul(&name[digits], nullptr, 10) : place;
  }

  std::vector<double> evaluate(std::size_t place) {
    std::vector<double> distinct(names_.size());
    cupti().ProfilerHostEvaluateToGpuValues({.pHostObject = host_->get(),
                                             .pCounterDataImage = data_.data(),
                                             .counterDataImageSize = data_.size(),
                                             .rangeIndex = place,
                                             .ppMetricNames = names_.data(),
                                             .numMetrics = names_.size(),
                                             .pMetricValues = distinct.data()});
    std::vector<double> row;
    row.reserve(columns_.size());
    for (const std::size_t column : columns_) row.push_back(distinct[column]);
    return row;
  }

  SharedContext context_;
  std::vector<std::string> metrics_;  // full names, each once
  std::vector<const char*> names_;    // of `metrics_`
  std::vector<std::size_t> columns_;  // where each metric that was asked for is in `metrics_`
  ProfilerImage availability_;
  std::optional<MetricHost> host_;
  ProfilerImage config_;
  ProfilerImage data_;
  std::string range_name_;
  CUpti_RangeProfiler_Object* object_ = nullptr;
  std::uint32_t pass_count_ = 0;
  bool in_pass_ = false;
  bool in_range_ = false;
};

class CuptiCounters final : public Counters {
 public:
  std::string chip_of(Device& device) override {
    return start_profiler_for(static_cast<CudaDevice&>(device));
  }

  std::unique_ptr<CounterSession> open(Context& context, std::span<const std::string> metrics,
                                       std::uint32_t max_ranges) override {
    auto session = std::make_unique<CuptiSession>(share(context));
    session->attach(metrics, max_ranges);
    return session;
  }
};

}  // namespace

Counters& cupti_counters() {
  return support::immortal<CuptiCounters>();
}

}  // namespace gpukit::backend::cuda

gpukit::backend::Chip& gpukit::backend::find_chip(const std::string& name) {
  return cuda::CudaChip::named(name);
}

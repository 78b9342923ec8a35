#include "backend/cuda/counters/metrics.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "support/error.hpp"
#include "support/process.hpp"

// CUPTI's structs are filled by name, and the rest of each is zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace gpukit::backend::cuda {
namespace {

struct ShortName {
  const char* name;
  std::string_view full_name;
};

// Where a name comes twice, a chip has one of the two.
constexpr std::array<ShortName, 11> short_names{{
    {"inst_executed", "smsp__inst_executed.sum"},
    {"warps_launched", "smsp__warps_launched.sum"},
    {"duration", "gpu__time_duration.sum"},
    {"dram_bytes", "dram__bytes.sum"},
    {"dram_bytes_read", "dram__bytes_read.sum"},
    {"dram_bytes_read", "dram__bytes_op_read.sum"},
    {"dram_bytes_written", "dram__bytes_write.sum"},
    {"dram_bytes_written", "dram__bytes_op_write.sum"},
    {"occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"sm_throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"l2_hit_rate", "lts__t_sector_hit_rate.pct"},
}};

// Indexed by CUpti_MetricType.
constexpr std::array usual_suffixes{".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};

// The fewest edits that make `wanted` some part of `name`.
std::size_t edits_within(std::string_view wanted, std::string_view name) {
  std::vector<std::size_t> column(wanted.size() + 1);
  std::iota(column.begin(), column.end(), std::size_t{0});
  std::size_t fewest = wanted.size();
  for (const char letter : name) {
    std::size_t diagonal = 0;
    for (std::size_t i = 1; i < column.size(); ++i) {
      const std::size_t replaced = diagonal + (wanted[i - 1] == letter ? 0 : 1);
      diagonal = column[i];
      column[i] = std::min({replaced, diagonal + 1, column[i - 1] + 1});
    }
    fewest = std::min(fewest, column.back());
  }
  return fewest;
}

// The five nearest names, shorter ones first among equals.
std::string suggest(std::string_view wanted, const std::vector<std::string>& names) {
  wanted = wanted.substr(0, 80);
  std::vector<std::tuple<std::size_t, std::size_t, std::string_view>> ranked;
  ranked.reserve(names.size());
  for (const auto& name : names) ranked.emplace_back(edits_within(wanted, name), name.size(), name);
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  for (std::size_t i = 0; i < std::min<std::size_t>(5, ranked.size()); ++i) {
    nearest.emplace_back(std::get<2>(ranked[i]));
  }
  return support::join(nearest);
}

// CUPTI gives the unit of what is counted, whatever the suffix makes of it.
std::string unit_with(const std::string& suffix, const char* counted) {
  if (suffix.find(".pct") != std::string::npos) return "percent";
  std::string unit = counted != nullptr ? counted : "";
  if (suffix.ends_with(".per_second")) return unit + "/second";
  const bool per_cycle = suffix.find(".per_cycle") != std::string::npos;
  return per_cycle || suffix.ends_with(".peak_sustained") ? unit + "/cycle" : unit;
}

std::string base_of(std::string_view metric) {
  return std::string{metric.substr(0, metric.find('.'))};
}

}  // namespace

MetricHost::MetricHost(const std::string& chip, const std::uint8_t* availability)
    : object_(cupti()
                  .ProfilerHostInitialize({.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                                           .pChipName = chip.c_str(),
                                           .pCounterAvailabilityImage = availability})
                  .pHostObject) {}

MetricHost::~MetricHost() {
  CUpti_Profiler_Host_Deinitialize_Params params{.pHostObject = object_};
  if (!support::process_has_ended()) cupti().ProfilerHostDeinitialize.result(params);
}

CudaChip& CudaChip::named(const std::string& name) {
  struct Chips {
    std::mutex mutex;
    std::vector<std::string> names;
    std::map<std::string, CudaChip> loaded;
  };
  auto& chips = support::immortal<Chips>();
  const std::scoped_lock lock{chips.mutex};
  if (chips.names.empty()) {
    const auto listed = cupti().ProfilerHostGetSupportedChips({});
    chips.names.assign(listed.ppChipNames, listed.ppChipNames + listed.numChips);
  }
  for (const auto& known : chips.names) {
    if (strcasecmp(known.c_str(), name.c_str()) != 0) continue;
    return chips.loaded.try_emplace(known, known).first->second;
  }
  support::fail(GPUKIT_ERROR_NOT_FOUND, "CUPTI knows no chip \"{}\"; it has: {}", name,
                support::join(chips.names));
}

CudaChip::CudaChip(const std::string& name) : name_(name), host_(name, nullptr) {
  for (const auto type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    const auto listed =
        cupti().ProfilerHostGetBaseMetrics({.pHostObject = host_.get(), .metricType = type});
    for (const char* base : std::span{listed.ppMetricNames, listed.numMetrics}) {
      bases_.emplace(base, type);
    }
  }
  for (const ShortName& one : short_names) {
    if (bases_.contains(base_of(one.full_name)) && std::ranges::count(names_, one.name) == 0)
      names_.emplace_back(one.name);
  }
  for (const auto& base : bases_) names_.push_back(base.first);
}

std::vector<std::string> CudaChip::suffixes_of(const std::string& metric, CUpti_MetricType type) {
  const auto listed = cupti().ProfilerHostGetSubMetrics(
      {.pHostObject = host_.get(), .metricType = type, .pMetricName = metric.c_str()});
  return {listed.ppSubMetrics, listed.ppSubMetrics + listed.numOfSubmetrics};
}

Metric CudaChip::describe(const std::string& metric) {
  std::string_view name = metric;
  for (const ShortName& one : short_names) {
    if (name == one.name && bases_.contains(base_of(one.full_name))) name = one.full_name;
  }
  // A few base names have dots of their own.
  std::string base{name};
  while (!bases_.contains(base) && base.rfind('.') != std::string::npos)
    base.resize(base.rfind('.'));
  const auto found = bases_.find(base);
  if (found == bases_.end()) {
    support::fail(GPUKIT_ERROR_NOT_FOUND, "{} has no metric \"{}\"; the nearest are: {}", name_,
                  metric, suggest(base, names_));
  }

  const std::scoped_lock lock{mutex_};
  // The CUPTI of CUDA 12 knows no base name by itself.
  const std::string usual = base + usual_suffixes.at(found->second);
  const std::vector<std::string> suffixes = suffixes_of(usual, found->second);
  std::string suffix{name.substr(base.size())};
  if (suffix.empty()) {
    suffix = usual_suffixes.at(found->second);
  } else if (std::ranges::count(suffixes, suffix) == 0) {
    support::fail(GPUKIT_ERROR_NOT_FOUND, "the metric {} has no suffix \"{}\"; the nearest are: {}",
                  base, suffix, suggest(suffix, suffixes));
  }
  const auto properties = cupti().ProfilerHostGetMetricProperties(
      {.pHostObject = host_.get(), .pMetricName = usual.c_str()});
  return {base + suffix, properties.pDescription != nullptr ? properties.pDescription : "",
          unit_with(suffix, properties.pDimUnit), support::join(suffixes)};
}

}  // namespace gpukit::backend::cuda

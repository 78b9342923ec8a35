#include "test_cupti.hpp"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <cupti_version.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#if __has_include(<nvtx3/nvToolsExt.h>)
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#endif

struct CUpti_Profiler_Host_Object {
  std::uint8_t passes = 1;
};

struct CUpti_RangeProfiler_Object {
  int number = 0;
  int passes_left = 0;
  bool started = false;
  bool pushed = false;
  std::uint8_t* data = nullptr;
  std::vector<std::string> ranges{};
};

namespace {

// What the counter data image holds once it is decoded.
struct Decoded {
  int number;
  std::size_t range_count;
  std::array<std::array<char, 8>, 8> names;
};

test::CuptiState state;

const Decoded& decoded(const std::uint8_t* image) {
  return *reinterpret_cast<const Decoded*>(image);
}

void expect(bool condition) {
  state.misuses += condition ? 0 : 1;
}

// A call that ends something does so even when it fails.
template <class Params>
CUptiResult run(const std::string& name, Params* params, void (*body)(Params&)) {
  state.log.push_back(name);
  expect(params->structSize > sizeof(void*) && params->pPriv == nullptr);
  const bool fails = name == state.failing && state.failing_after-- == 0;
  if (!fails || name.ends_with("Disable") || name.ends_with("Stop") || name.ends_with("PopRange") ||
      name.ends_with("Deinitialize")) {
    body(*params);
  }
  return fails ? static_cast<CUptiResult>(state.failure) : CUPTI_SUCCESS;
}

}  // namespace

extern "C" test::CuptiState* test_cupti_state() {
  return &state;
}

#ifdef NVTX_VERSION
// Like the real one, it can be injected as a tool that listens to NVTX.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(+[](const char* name) {
    state.log.push_back(std::string{"push "} + name);
    return 0;
  });
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(+[] {
    state.log.emplace_back("pop");
    return 0;
  });
  return 1;
}
#endif

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = 130000;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** str) {
  *str = "CUPTI_ERROR_OF_THE_TEST";
  return CUPTI_SUCCESS;
}

#define CUPTI_FUNCTION(name, params)                          \
  static void name(CUpti_##params##_Params& p);               \
  CUptiResult cupti##name(CUpti_##params##_Params* pParams) { \
    return run("cupti" #name, pParams, name);                 \
  }                                                           \
  static void name([[maybe_unused]] CUpti_##params##_Params& p)

CUPTI_FUNCTION(ProfilerInitialize, Profiler_Initialize) {}

CUPTI_FUNCTION(DeviceGetChipName, Device_GetChipName) {
  p.pChipName = "GH100";
}

CUPTI_FUNCTION(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability) {
  p.counterAvailabilityImageSize = 1;
}

CUPTI_FUNCTION(ProfilerHostGetSupportedChips, Profiler_Host_GetSupportedChips) {
  static const char* const chip = "GH100";
  p.numChips = 1;
  p.ppChipNames = &chip;
}

CUPTI_FUNCTION(ProfilerHostInitialize, Profiler_Host_Initialize) {
  p.pHostObject = new CUpti_Profiler_Host_Object;
  ++state.hosts;
}

CUPTI_FUNCTION(ProfilerHostDeinitialize, Profiler_Host_Deinitialize) {
  delete p.pHostObject;
  --state.hosts;
}

CUPTI_FUNCTION(ProfilerHostGetBaseMetrics, Profiler_Host_GetBaseMetrics) {
  static std::array names{"smsp__inst_executed", "gpu__time_duration", "three_passes"};
  p.ppMetricNames = names.data();
  p.numMetrics = p.metricType == CUPTI_METRIC_TYPE_COUNTER ? names.size() : 0;
}

CUPTI_FUNCTION(ProfilerHostGetSubMetrics, Profiler_Host_GetSubMetrics) {
  static const char* suffix = ".sum";
  p.ppSubMetrics = &suffix;
  p.numOfSubmetrics = 1;
}

CUPTI_FUNCTION(ProfilerHostGetMetricProperties, Profiler_Host_GetMetricProperties) {}

CUPTI_FUNCTION(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics) {
  if (std::strcmp(p.ppMetricNames[0], "three_passes.sum") == 0) p.pHostObject->passes = 3;
}

CUPTI_FUNCTION(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize) {
  p.configImageSize = 1;
}

CUPTI_FUNCTION(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage) {
  p.pConfigImage[0] = p.pHostObject->passes;
}

CUPTI_FUNCTION(ProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses) {
  p.numOfPasses = p.pConfigImage[0];
}

CUPTI_FUNCTION(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues) {
  const Decoded& data = decoded(p.pCounterDataImage);
  const int range = std::stoi(data.names.at(p.rangeIndex).data());
  for (std::size_t i = 0; i < p.numMetrics; ++i) {
    p.pMetricValues[i] = 1000 * data.number + 10 * range + static_cast<int>(i);
  }
}

CUPTI_FUNCTION(RangeProfilerEnable, RangeProfiler_Enable) {
  expect(p.ctx != nullptr);
  p.pRangeProfilerObject = new CUpti_RangeProfiler_Object{++state.enabled_so_far};
  ++state.attached;
}

CUPTI_FUNCTION(RangeProfilerDisable, RangeProfiler_Disable) {
  expect(!p.pRangeProfilerObject->started);
  delete p.pRangeProfilerObject;
  --state.attached;
}

CUPTI_FUNCTION(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize) {
  p.counterDataSize = sizeof(Decoded);
}

CUPTI_FUNCTION(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize) {
  std::memset(p.pCounterData, 0, p.counterDataSize);
}

CUPTI_FUNCTION(RangeProfilerSetConfig, RangeProfiler_SetConfig) {
  expect(p.range == CUPTI_UserRange && p.replayMode == CUPTI_UserReplay);
  p.pRangeProfilerObject->passes_left = p.pConfig[0];
  p.pRangeProfilerObject->data = p.pCounterDataImage;
}

CUPTI_FUNCTION(RangeProfilerStart, RangeProfiler_Start) {
  auto& object = *p.pRangeProfilerObject;
  expect(!object.started && object.passes_left > 0);
  object.started = true;
  object.ranges.clear();
}

CUPTI_FUNCTION(RangeProfilerStop, RangeProfiler_Stop) {
  auto& object = *p.pRangeProfilerObject;
  expect(object.started && !object.pushed);
  object.started = false;
  p.isAllPassSubmitted = --object.passes_left == 0 ? 1 : 0;
}

CUPTI_FUNCTION(RangeProfilerPushRange, RangeProfiler_PushRange) {
  auto& object = *p.pRangeProfilerObject;
  expect(object.started && !object.pushed);
  object.pushed = true;
  object.ranges.emplace_back(p.pRangeName);
}

CUPTI_FUNCTION(RangeProfilerPopRange, RangeProfiler_PopRange) {
  expect(p.pRangeProfilerObject->pushed);
  p.pRangeProfilerObject->pushed = false;
}

// The ranges are stored last first, since no order is promised.
CUPTI_FUNCTION(RangeProfilerDecodeData, RangeProfiler_DecodeData) {
  const auto& object = *p.pRangeProfilerObject;
  expect(object.passes_left == 0);
  p.numOfRangeDropped = state.dropped_ranges;
  Decoded data{object.number, object.ranges.size() - state.dropped_ranges, {}};
  for (std::size_t i = 0; i < data.range_count; ++i) {
    object.ranges[data.range_count - 1 - i].copy(data.names.at(i).data(), 7);
  }
  std::memcpy(object.data, &data, sizeof data);
}

CUPTI_FUNCTION(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo) {
  p.numTotalRanges = decoded(p.pCounterDataImage).range_count;
}

CUPTI_FUNCTION(RangeProfilerCounterDataGetRangeInfo, RangeProfiler_CounterData_GetRangeInfo) {
  p.rangeName = decoded(p.pCounterDataImage).names.at(p.rangeIndex).data();
}

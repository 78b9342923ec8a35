// CUPTI's functions, opened on first use.
#pragma once

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cstddef>
#include <string>

#include "backend/cuda/compiler/toolkit.hpp"

namespace gpukit::backend::cuda {

// Throws, with the status and the remedy that fit.
[[noreturn]] void fail_cupti(CUptiResult result, const char* function);

// Each function takes one struct, which these calls give back with its outputs.
template <class Params>
struct CuptiFunction {
  CUptiResult result(Params& params) const {
    params.structSize = size;
    return pointer(&params);
  }

  Params operator()(Params params) const {
    if (const CUptiResult code = result(params); code != CUPTI_SUCCESS) fail_cupti(code, name);
    return params;
  }

  CUptiResult (*pointer)(Params*);
  const char* name;
  std::size_t size;
};

// Each struct is passed up to its last field in CUDA 12.6, since an older library refuses a larger
// one. So the headers of the build do not decide which libraries work.
struct Cupti {
  support::SharedLibrary library;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define GPUKIT_CUPTI(name, params, last)                                             \
  CuptiFunction<CUpti_##params##_Params> name {                                      \
    required_function<decltype(cupti##name)>(library, "cupti" #name), "cupti" #name, \
        CUPTI_PROFILER_STRUCT_SIZE(CUpti_##params##_Params, last)                    \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  GPUKIT_CUPTI(DeviceGetChipName, Device_GetChipName, pChipName);
  GPUKIT_CUPTI(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability,
               pCounterAvailabilityImage);
  GPUKIT_CUPTI(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics, numMetrics);
  GPUKIT_CUPTI(ProfilerHostDeinitialize, Profiler_Host_Deinitialize, pHostObject);
  GPUKIT_CUPTI(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues, pMetricValues);
  GPUKIT_CUPTI(ProfilerHostGetBaseMetrics, Profiler_Host_GetBaseMetrics, numMetrics);
  GPUKIT_CUPTI(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage, pConfigImage);
  GPUKIT_CUPTI(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize, configImageSize);
  GPUKIT_CUPTI(ProfilerHostGetMetricProperties, Profiler_Host_GetMetricProperties, metricType);
  GPUKIT_CUPTI(ProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses, numOfPasses);
  GPUKIT_CUPTI(ProfilerHostGetSubMetrics, Profiler_Host_GetSubMetrics, ppSubMetrics);
  GPUKIT_CUPTI(ProfilerHostGetSupportedChips, Profiler_Host_GetSupportedChips, ppChipNames);
  GPUKIT_CUPTI(ProfilerHostInitialize, Profiler_Host_Initialize, pHostObject);
  GPUKIT_CUPTI(ProfilerInitialize, Profiler_Initialize, pPriv);
  GPUKIT_CUPTI(RangeProfilerCounterDataGetRangeInfo, RangeProfiler_CounterData_GetRangeInfo,
               rangeName);
  GPUKIT_CUPTI(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize,
               pCounterData);
  GPUKIT_CUPTI(RangeProfilerDecodeData, RangeProfiler_DecodeData, numOfRangeDropped);
  GPUKIT_CUPTI(RangeProfilerDisable, RangeProfiler_Disable, pRangeProfilerObject);
  GPUKIT_CUPTI(RangeProfilerEnable, RangeProfiler_Enable, pRangeProfilerObject);
  GPUKIT_CUPTI(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo, numTotalRanges);
  GPUKIT_CUPTI(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize, counterDataSize);
  GPUKIT_CUPTI(RangeProfilerPopRange, RangeProfiler_PopRange, pRangeProfilerObject);
  GPUKIT_CUPTI(RangeProfilerPushRange, RangeProfiler_PushRange, pRangeName);
  GPUKIT_CUPTI(RangeProfilerSetConfig, RangeProfiler_SetConfig, targetNestingLevel);
  GPUKIT_CUPTI(RangeProfilerStart, RangeProfiler_Start, pRangeProfilerObject);
  GPUKIT_CUPTI(RangeProfilerStop, RangeProfiler_Stop, isAllPassSubmitted);
#undef GPUKIT_CUPTI
};

// Throws "unavailable".
const Cupti& cupti();

}  // namespace gpukit::backend::cuda

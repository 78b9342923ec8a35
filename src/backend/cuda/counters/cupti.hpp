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

struct Cupti {
  support::SharedLibrary library;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define GPUKIT_CUPTI(name, params)                                                   \
  CuptiFunction<CUpti_##params##_Params> name {                                      \
    required_function<decltype(cupti##name)>(library, "cupti" #name), "cupti" #name, \
        CUpti_##params##_Params_STRUCT_SIZE                                          \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  GPUKIT_CUPTI(DeviceGetChipName, Device_GetChipName);
  GPUKIT_CUPTI(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability);
  GPUKIT_CUPTI(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics);
  GPUKIT_CUPTI(ProfilerHostDeinitialize, Profiler_Host_Deinitialize);
  GPUKIT_CUPTI(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues);
  GPUKIT_CUPTI(ProfilerHostGetBaseMetrics, Profiler_Host_GetBaseMetrics);
  GPUKIT_CUPTI(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage);
  GPUKIT_CUPTI(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize);
  GPUKIT_CUPTI(ProfilerHostGetMetricProperties, Profiler_Host_GetMetricProperties);
  GPUKIT_CUPTI(ProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses);
  GPUKIT_CUPTI(ProfilerHostGetSubMetrics, Profiler_Host_GetSubMetrics);
  GPUKIT_CUPTI(ProfilerHostGetSupportedChips, Profiler_Host_GetSupportedChips);
  GPUKIT_CUPTI(ProfilerHostInitialize, Profiler_Host_Initialize);
  GPUKIT_CUPTI(ProfilerInitialize, Profiler_Initialize);
  GPUKIT_CUPTI(RangeProfilerCounterDataGetRangeInfo, RangeProfiler_CounterData_GetRangeInfo);
  GPUKIT_CUPTI(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize);
  GPUKIT_CUPTI(RangeProfilerDecodeData, RangeProfiler_DecodeData);
  GPUKIT_CUPTI(RangeProfilerDisable, RangeProfiler_Disable);
  GPUKIT_CUPTI(RangeProfilerEnable, RangeProfiler_Enable);
  GPUKIT_CUPTI(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo);
  GPUKIT_CUPTI(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize);
  GPUKIT_CUPTI(RangeProfilerPopRange, RangeProfiler_PopRange);
  GPUKIT_CUPTI(RangeProfilerPushRange, RangeProfiler_PushRange);
  GPUKIT_CUPTI(RangeProfilerSetConfig, RangeProfiler_SetConfig);
  GPUKIT_CUPTI(RangeProfilerStart, RangeProfiler_Start);
  GPUKIT_CUPTI(RangeProfilerStop, RangeProfiler_Stop);
#undef GPUKIT_CUPTI
};

// Throws "unavailable".
const Cupti& cupti();

}  // namespace gpukit::backend::cuda

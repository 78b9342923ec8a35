sources += files('nvtx.cpp')

# The Range Profiler came with CUDA 12.6.
has_cupti = cpp.has_header('cupti_range_profiler.h', dependencies: cuda_headers)
summary('Hardware counters', has_cupti)
sources += has_cupti ? files('cupti.cpp', 'metrics.cpp', 'session.cpp') : files('absent.cpp')

sources += files('nvtx.cpp')

# The Range Profiler came with CUDA 12.6.2. Only this toolkit's own headers go with its cuda.h.
has_cupti = import('fs').exists(toolkit / 'include/cupti_range_profiler.h')
cupti_headers = [cuda_headers]
extras = toolkit / 'extras/CUPTI/include'
if not has_cupti and import('fs').exists(extras / 'cupti_range_profiler.h')
  has_cupti = true
  cupti_headers += declare_dependency(compile_args: ['-isystem', extras])
  dependencies += cupti_headers[1]
endif
summary('Hardware counters', has_cupti)
sources += has_cupti ? files('cupti.cpp', 'metrics.cpp', 'session.cpp') : files('absent.cpp')

suites += {
  'metrics': {'kind': 'api', 'wheels': true, 'sources': files('metrics.cpp')},
  'profiling': {
    'kind': 'device',
    'sources': files('counters.cpp', 'timeline.cpp'),
    'env': {
      'GPUKIT_TEST_EXAMPLES': examples_folder,
      'GPUKIT_TEST_DRAW_TRACE': meson.project_source_root() / 'scripts/draw_trace.py',
    },
    'depends': examples,
  },
}

if has_cupti
  # Its folder stands for a toolkit.
  test_cupti = shared_library(
    'cupti',
    'test_cupti.cpp',
    dependencies: cupti_headers,
    override_options: test_options,
    soversion: 13,
  )
  suites += {
    'sessions': {
      'kind': 'api',
      'driver': true,
      'sanitize': true,
      'sources': files('sessions.cpp'),
      'dependencies': cupti_headers,
      'env': {'CUDA_VISIBLE_DEVICES': '0,1,2', 'GPUKIT_CUDA_PATH': meson.current_build_dir()},
      'depends': test_cupti,
    },
  }
endif

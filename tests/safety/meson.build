functions = custom_target(
  output: 'functions.inc',
  depfile: 'functions.d',
  command: [
    find_program('python3'),
    files('list_functions.py'),
    '@OUTPUT@',
    '@DEPFILE@',
    meson.project_source_root() / 'include/gpukit',
  ],
)

# They test the core, which is the same for all backends, with kernels that need CUDA C++.
suites += {
  'safety': {
    'kind': 'device',
    'backends': ['cpu', 'cuda'],
    'on_hip': [],
    'on_hsa': ['batches', 'callbacks', 'engine_graphs', 'faults', 'graphs', 'lifetimes', 'memory', 'releases'],
    'on_driver': ['batches', 'callbacks', 'engine_graphs', 'graphs', 'lifetimes', 'model', 'releases'],
    'dependencies': test_driver_dep,
    # Streams that share one of the driver's queues would hold each other up behind a gate.
    'env': {'CUDA_DEVICE_MAX_CONNECTIONS': '32'},
    'sources': [
      functions,
      files(
        'arguments.cpp',
        'batches.cpp',
        'callbacks.cpp',
        'engine_graphs.cpp',
        'faults.cpp',
        'fixtures.cpp',
        'graphs.cpp',
        'handles.cpp',
        'lifetimes.cpp',
        'memory.cpp',
        'model.cpp',
        'process.cpp',
        'releases.cpp',
      ),
    ],
  },
}
suites += {
  'injection': {
    'kind': 'api',
    'driver': true,
    'sources': files('on_test_driver.cpp'),
  },
  'steps': {
    'kind': 'api',
    'driver': true,
    'sanitize': true,
    'sources': files('step_by_step.cpp'),
  },
}

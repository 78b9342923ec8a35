suites += {
  'conformance': {
    'kind': 'device',
    'sources': files(
      'buffers.cpp',
      'c_api.cpp',
      'copies.cpp',
      'devices.cpp',
      'facade.cpp',
      'launches.cpp',
      'modules.cpp',
      'streams.cpp',
    ),
    'on_hip': [],
    'dependencies': cuda_headers,
    # With fewer connections, a held stream could hold up another that shares its own.
    'env': {'CUDA_DEVICE_MAX_CONNECTIONS': '32', 'GPUKIT_TEST_TOOLKIT': toolkit},
  },
}

subdir('kernels')

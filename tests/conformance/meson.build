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
    'dependencies': cuda_headers,
    'env': {'GPUKIT_TEST_TOOLKIT': toolkit},
  },
}

subdir('kernels')

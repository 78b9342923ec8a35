suites += {
  'opencl': {
    'kind': 'device',
    'backends': ['opencl'],
    'sources': files('programs.cpp', 'running.cpp'),
  },
  'opencl_drivers': {
    'kind': 'unit',
    'sources': files('other_drivers.cpp'),
    'cpp_args': '-DGPUKIT_TEST_API',
    'objects': gpukit_lib.extract_all_objects(recursive: false),
  },
}

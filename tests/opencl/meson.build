suites += {
  'opencl': {
    'kind': 'device',
    'backends': ['opencl'],
    'unity': true,
    'sources': files('programs.cpp', 'running.cpp'),
  },
}

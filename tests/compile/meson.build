suites += {
  'compile': {
    'kind': 'unit',
    'wheels': true,
    'sources': files('cache_test.cpp', 'inspect_test.cpp', 'nvrtc_test.cpp'),
  },
  'compiled': {
    'kind': 'device',
    'wheels': true,
    'sources': files('device_test.cpp', 'program_test.cpp'),
    'sanitize': false,
    'backends': ['cpu', 'cuda'],
  },
}

suites += {
  'check': {'kind': 'api', 'sources': files('memory.cpp', 'reports.cpp'), 'sanitize': true},
  'check_shadow': {'kind': 'unit', 'sources': files('shadow.cpp')},
  # Their copies really race, and their kernels really crash, which a sanitizer would report.
  'check_races': {
    'kind': 'api',
    'sources': files('kernels.cpp', 'oracle.cpp', 'streams.cpp'),
    'cpp_args': ['-DKERNEL_FOLDER="@0@"'.format(meson.current_source_dir() / 'kernels')],
    'slow': true,
  },
}

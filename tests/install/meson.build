suites += {
  'install': {
    'kind': 'api',
    'slow': true,
    'sources': files('consumers.cpp'),
    'depends': [gpukit_lib, gpukit_command],
    'env': {
      'GPUKIT_TEST_ROOT': meson.project_source_root(),
      'GPUKIT_TEST_BUILD': meson.project_build_root(),
      'GPUKIT_TEST_TOOLKIT': toolkit,
      'GPUKIT_TEST_PREFIX': get_option('prefix'),
    },
  },
}

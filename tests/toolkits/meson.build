suites += {
  'toolkits': {
    'kind': 'api',
    'wheels': true,
    'slow': true,
    'sources': files('in_use.cpp'),
    'depends': [gpukit_command],
    'env': {
      'GPUKIT_TEST_ROOT': meson.project_source_root(),
      'GPUKIT_TEST_BUILD': meson.project_build_root(),
    },
  },
}

suites += {
  'tooling': {
    'kind': 'unit',
    'sources': files('headers.cpp', 'scripts.cpp'),
    'env': {'GPUKIT_TEST_ROOT': meson.project_source_root(), 'GPUKIT_TEST_TOOLKIT': toolkit},
  },
}

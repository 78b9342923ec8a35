suites += {
  'shipping': {
    'kind': 'api',
    'wheels': true,
    'sources': files('fatbins.cpp', 'links.cpp'),
    'env': {'GPUKIT_TEST_TOOLKIT': toolkit},
  },
  'shipped': {
    'kind': 'device',
    'wheels': true,
    'sources': files('demands.cpp', 'running.cpp'),
    'on_driver': ['demands'],
    'dependencies': cuda_headers,
    'sanitize': false,
    'backends': ['cpu', 'cuda'],
    'depends': [gpukit_command],
    'env': {
      'GPUKIT_TEST_COMMAND': gpukit_command.full_path(),
      'GPUKIT_TEST_ROOT': meson.project_source_root(),
      'GPUKIT_TEST_TOOLKIT': toolkit,
      'GPUKIT_TEST_LIBRARY_FOLDER': meson.project_build_root() / 'capi',
    },
  },
}

fast_path = static_library(
  'fast-path',
  'fast_path.cpp',
  dependencies: cuda_headers,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: 'optimization=2',
  pic: true,
)
test_driver = shared_library(
  'cuda',
  'calls.cpp',
  'contexts.cpp',
  'executables.cpp',
  'graphs.cpp',
  'mappings.cpp',
  'memory.cpp',
  'modules.cpp',
  'nodes.cpp',
  'streams.cpp',
  'textures.cpp',
  link_with: fast_path,
  dependencies: internals_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: test_options,
  soversion: 1,
)
test_driver_folder = meson.current_build_dir()
test_driver_dep = declare_dependency(
  include_directories: include_directories('..'),
  dependencies: [cuda_headers, dependency('dl')],
)

suites += {
  'driver': {
    'kind': 'api',
    'wheels': true,
    'driver': true,
    'sanitize': true,
    'sources': files('backend_test.cpp', 'manual_test.cpp', 'startup_test.cpp', 'strictness_test.cpp'),
    'env': {
      'CUDA_VISIBLE_DEVICES': '0,1,2',
      'GPUKIT_TEST_DEVICE': 'cuda',
      'GPUKIT_TEST_NEED_GPU': '1',
      'GPUKIT_TEST_TOOLKIT': toolkit,
    },
  },
}

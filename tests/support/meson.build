catch2 = dependency('catch2', version: '>=2.13')
catch2_dep = declare_dependency(
  compile_args: catch2.version().version_compare('>=3') ? ['-DGPUKIT_TEST_CATCH2_V3'] : [],
  dependencies: catch2,
)

# It holds all of Catch2 2, which is not under test and is slow to compile with sanitizers.
harness_main = static_library(
  'harness-main',
  'main.cpp',
  cpp_args: '-fno-sanitize=all',
  dependencies: catch2_dep,
  override_options: test_options,
)
harness = static_library(
  'harness',
  'folder.cpp',
  'subprocess.cpp',
  'test.cpp',
  include_directories: public_includes,
  dependencies: catch2_dep,
  override_options: test_options,
)
harness_dep = declare_dependency(
  link_whole: [harness_main, harness],
  include_directories: [public_includes, include_directories('.')],
  dependencies: [catch2_dep, dependency('threads'), dependency('dl')],
)

unit_dep = declare_dependency(
  compile_args: '-DGPUKIT_TEST_INTERNALS',
  dependencies: [harness_dep, internals_dep],
)
device_harness = static_library(
  'device-harness',
  'basic_kernels.cpp',
  'device.cpp',
  cpp_args: '-DGPUKIT_TEST_API',
  include_directories: public_includes,
  dependencies: catch2_dep,
  override_options: test_options,
)
api_dep = declare_dependency(
  compile_args: '-DGPUKIT_TEST_API',
  link_whole: device_harness,
  dependencies: [harness_dep, gpukit_dep],
)

suites += {'harness': {'kind': 'unit', 'sources': files('harness_test.cpp')}}

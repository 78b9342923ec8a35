rocm = get_option('rocm')
rocm_env = rocm == '' ? {} : {'ROCM_PATH': rocm}
# Streams that share one of HIP's queues would hold each other up behind a gate.
queue_env = {'GPU_MAX_HW_QUEUES': '32'}

if rocm == ''
  test_hsa = []
  hsa_env = {'GPUKIT_TEST_ABSENT': 'the stand-in for HSA needs ROCm 6.3.3, which ./dev test fetches with micromamba'}
else
  test_hsa = shared_library(
    'hsa-runtime64',
    'hsa/agents.cpp',
    'hsa/blits.cpp',
    'hsa/code.cpp',
    'hsa/memory.cpp',
    'hsa/queues.cpp',
    'hsa/rest.cpp',
    'hsa/signals.cpp',
    'hsa/twins.cpp',
    cpp_args: ['-isystem', rocm / 'include'],
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'hsa/exports.map',
    link_depends: 'hsa/exports.map',
    dependencies: internals_dep,
    gnu_symbol_visibility: 'inlineshidden',
    override_options: test_options,
    soversion: 1,
    build_by_default: false,
  )
  # This ROCm needs a newer libstdc++ than some systems have.
  preloaded = [rocm / 'lib/libstdc++.so.6', test_hsa.full_path()]
  hsa_env = rocm_env + {'LD_PRELOAD': ':'.join(preloaded), 'GPUKIT_TEST_NEED_HIP': '1'}
endif
hip_env = {'hip': queue_env, 'hsa': queue_env + hsa_env}

suites += {
  'hiprtc': {
    'kind': 'api',
    'sources': files('compiler.cpp', 'finding.cpp', 'lanes.cpp'),
    'depends': [gpukit_command],
    'slow': true,
    'env': rocm_env + {
      'GPUKIT_TEST_COMMAND': gpukit_command.full_path(),
      'GPUKIT_TEST_HIP_HEADERS': get_option('hip_headers'),
      'GPUKIT_TEST_ROOT': meson.project_source_root(),
      'GPUKIT_TEST_TOOLKIT': toolkit,
    },
  },
  'amd': {
    'kind': 'device',
    'backends': [],
    'on_hip': [],
    'sources': files('running.cpp'),
    'env': {'GPUKIT_TEST_ROOT': meson.project_source_root()},
  },
}

# Its file has another name, since its folder is on the path of the runs on a GPU too.
test_nccl = shared_module(
  'test_nccl',
  'test_nccl.cpp',
  dependencies: [internals_dep, test_driver_dep],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: test_options,
  link_args: '-Wl,-soname,libnccl.so.2',
)
nccl_env = {'GPUKIT_TEST_NCCL': test_nccl.full_path()}

suites += {
  'collectives': {
    'kind': 'device',
    'backends': ['cpu', 'cuda'],
    'on_driver': ['failures', 'operations'],
    'checked': true,
    'sources': files('failures.cpp', 'operations.cpp', 'ranks.cpp'),
    'env': nccl_env,
    'depends': test_nccl,
  },
  'communicators': {
    'kind': 'api',
    'driver': true,
    'sanitize': true,
    'sources': files('on_cpu.cpp', 'on_test_nccl.cpp', 'real_header.cpp'),
    'dependencies': declare_dependency(include_directories: private_includes),
    'env': nccl_env + {'CUDA_VISIBLE_DEVICES': '0,1,2'},
    'depends': test_nccl,
  },
}

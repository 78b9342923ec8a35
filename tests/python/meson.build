if not is_variable('python_package')
  test('python', find_program('sh'), args: ['-c', 'echo "skipped: no headers of Python 3.11"; exit 77'], suite: ['python', 'unsanitized'])
  subdir_done()
endif

# The device, and the folders or files of each run.
python_runs = {
  'cpu': ['cpu', 'device'],
  'cuda': ['cuda', 'device'],
  'driver': ['cuda', 'test_streams_of_others.py'],
  'hip': ['hip', 'test_rocm.py'],
  'hsa': ['hip', 'test_rocm.py'],
  'wheel': ['cpu', 'test_wheel.py'],
}
foreach backend, run : python_runs
  env = environment(test_env + hip_env.get(backend, {}) + {'GPUKIT_TEST_DEVICE': run[0], 'PYTHONPATH': python_path, 'PYTHONDONTWRITEBYTECODE': '1'})
  if backend == 'driver'
    env.prepend('LD_LIBRARY_PATH', test_driver_folder)
    env.set('GPUKIT_NCCL_PATH', test_nccl.full_path())
  endif
  env.set('GPUKIT_TEST_EXAMPLES', examples_folder)
  test(
    'python-' + backend,
    find_program('run.sh'),
    args: [meson.current_source_dir() / run[1]],
    suite: ['python', backend, 'unsanitized'],
    env: env,
    depends: [python_package, backend == 'driver' ? [test_driver, test_nccl] : [], backend == 'hsa' ? test_hsa : [], backend == 'cuda' ? examples : []],
    timeout: 600,
    is_parallel: backend not in ['cuda', 'hip'],
    priority: {'cuda': -1, 'wheel': 1}.get(backend, 0),
  )
endforeach

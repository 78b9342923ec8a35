suites += {
  'cli': {
    'kind': 'api',
    'wheels': true,
    'sources': files('cli_test.cpp'),
    'cpp_args': ['-DGPUKIT_COMMAND="@0@"'.format(gpukit_command.full_path())],
    'depends': [gpukit_command],
  },
}

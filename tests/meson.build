# Each folder adds its suites: `suites += {'NAME': {'kind': KIND, 'sources': files(...)}}`, which
# builds tests/test_NAME. The kinds:
#   unit    links the library's internals
#   api     links the public library
#   device  as api, and runs once for each backend, with GPUKIT_TEST_DEVICE naming it
# Optional keys: 'dependencies', 'cpp_args', 'env' (a dictionary), 'depends' (targets that it runs
# or opens) and, for a device suite, 'backends'.
suites = {}
test_options = ['optimization=0']
gpukit_dep = get_variable('gpukit_dep', disabler())

subdir('support')

foreach name, suite : suites
  kind = suite['kind']
  program = executable(
    'test_' + name,
    suite['sources'],
    dependencies: [kind == 'unit' ? unit_dep : api_dep, suite.get('dependencies', [])],
    cpp_args: suite.get('cpp_args', []),
    override_options: test_options,
  )
  foreach backend : kind == 'device' ? suite.get('backends', test_backends) : ['']
    test(
      backend == '' ? name : name + '-' + backend,
      program,
      suite: backend == '' ? [name] : [name, backend],
      env: suite.get('env', {}) + (backend == '' ? {} : {'GPUKIT_TEST_DEVICE': backend}),
      depends: suite.get('depends', []),
      timeout: 300,
    )
  endforeach
endforeach

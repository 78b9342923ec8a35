# Each folder adds its suites: `suites += {'NAME': {'kind': KIND, 'sources': files(...)}}`, which
# builds tests/test_NAME. The kinds:
#   unit    links the library's internals
#   api     links the public library
#   device  as api, and runs once for each backend, with GPUKIT_TEST_DEVICE naming it
# Optional keys: 'dependencies', 'objects', 'cpp_args', 'env' (a dictionary), 'depends' (targets
# that it runs or opens), 'backends' for a device suite, and 'sanitize'. `dev test` runs a suite
# under the sanitizers if that is true, as it is by default for a device suite, whose CPU run it
# takes. With 'driver': true, a suite runs on the test driver and can include "driver/control.hpp".
# 'on_driver' runs those files of a device suite once more, on the CUDA backend over the test driver.
# 'on_hip' runs those files of a device suite on an AMD GPU, and on HIP over the stand-in for HSA;
# 'on_hsa' picks fewer for the latter. An empty list is all.
# 'checked': true runs a device suite once more, on the CPU device with GPUKIT_CHECK=1.
# 'wheels': true has `dev test --toolkits` run it, or its CPU run, on each of NVIDIA's toolkits,
# but for the cases that are tagged [slow].
# 'slow': true starts it first, so that the others run beside it.
# A suite's files compile as one, which is much faster, so their local names must not clash.
suites = {}
test_options = ['optimization=0']
# Fetched wheels are nowhere that the library would look.
test_env = toolkit.endswith('/.deps/cuda') ? {'GPUKIT_CUDA_PATH': toolkit} : {}
if get_option('b_sanitize') != 'none'
  # Listing all devices would start the OpenCL drivers, which are not built for the sanitizers.
  test_env += {'OCL_ICD_VENDORS': meson.current_source_dir(), 'GPUKIT_TEST_SANITIZERS': get_option('b_sanitize')}
endif

subdir('support')
subdir('driver')
subdir('check')
subdir('cli')
subdir('collectives')
subdir('compile')
subdir('conformance')
subdir('cpu')
subdir('opencl')
subdir('hip')
subdir('engine')
subdir('examples')
subdir('image')
subdir('install')
subdir('interop')
subdir('tooling')
subdir('toolkits')
subdir('profiling')
subdir('python')
subdir('safety')
subdir('shipping')
subdir('bench')
subdir('fuzz')

foreach name, suite : suites
  kind = suite['kind']
  driver = suite.get('driver', false)
  program = executable(
    'test_' + name,
    suite['sources'],
    dependencies: [
      kind == 'unit' ? unit_dep : api_dep,
      driver ? test_driver_dep : [],
      suite.get('dependencies', []),
    ],
    cpp_args: suite.get('cpp_args', []),
    objects: suite.get('objects', []),
    override_options: test_options + ['unity=on', 'unity_size=16'],
  )
  backends = kind == 'device' ? suite.get('backends', test_backends) : ['']
  backends += suite.has_key('on_driver') ? ['driver'] : []
  backends += suite.get('checked', false) ? ['checked'] : []
  backends += suite.has_key('on_hip') ? ['hip', 'hsa'] : []
  foreach backend : backends
    env = environment(test_env + suite.get('env', {}) + hip_env.get(backend, {}))
    arguments = []
    if backend == 'driver'
      env.set('GPUKIT_TEST_DRIVER', '1')
      env.set('GPUKIT_TEST_NEED_GPU', '1')
      arguments = ['--filenames-as-tags', '[#' + '],[#'.join(suite['on_driver']) + ']']
    endif
    if backend in ['hip', 'hsa']
      chosen = suite.get('on_' + backend, suite['on_hip'])
      arguments = chosen == [] ? [] : ['--filenames-as-tags', '[#' + '],[#'.join(chosen) + ']']
    endif
    if backend == 'checked'
      env.set('GPUKIT_CHECK', '1')
    endif
    if driver or backend == 'driver'
      env.prepend('LD_LIBRARY_PATH', test_driver_folder)
    endif
    labels = [name]
    if backend != ''
      env.set('GPUKIT_TEST_DEVICE', {'driver': 'cuda', 'checked': 'cpu', 'hsa': 'hip'}.get(backend, backend))
      labels += backend
    endif
    if not suite.get('sanitize', kind == 'device') or backend not in ['', 'cpu', 'driver']
      labels += 'unsanitized'
    endif
    if suite.get('wheels', false) and backend in ['', 'cpu']
      labels += 'wheels'
    endif
    # These fill the card, and count its free memory. They go last, so as to hold no other up.
    alone = backend in ['cuda', 'hip']
    test(
      backend == '' ? name : name + '-' + backend,
      program,
      args: arguments,
      suite: labels,
      env: env,
      depends: [suite.get('depends', []), driver or backend == 'driver' ? test_driver : [], backend == 'hsa' ? test_hsa : []],
      timeout: 400,
      is_parallel: not alone,
      priority: alone ? -1 : suite.get('slow', false).to_int(),
    )
  endforeach
endforeach

# Built by `dev bench`, whose run.py runs them.

# These take the table of the driver's functions from the internals.
foreach name : ['batch', 'collectives', 'launch', 'memory', 'opencl', 'overhead', 'service']
  executable(
    'bench_' + name,
    name + '.cpp',
    dependencies: [gpukit_dep, internals_dep],
    build_by_default: false,
  )
endforeach

executable(
  'bench_compile',
  'compile.cpp',
  dependencies: [gpukit_dep, cuda_headers, dependency('dl')],
  build_by_default: false,
)

foreach name : ['check', 'cpu_device']
  executable(
    'bench_' + name,
    name + '.cpp',
    dependencies: [gpukit_dep, dependency('threads')],
    build_by_default: false,
  )
endforeach

shared_module(
  'loops',
  'loops.cpp',
  dependencies: [cuda_headers, gpukit_dep],
  build_by_default: false,
)

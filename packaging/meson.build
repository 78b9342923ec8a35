install_subdir('../include/gpukit', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  name: 'gpukit',
  description: 'Compile, load and launch GPU kernels from any language',
  libraries: ['-L${libdir}', '-lgpukit'],
)

include_from_libdir = run_command(
  find_program('python3'),
  '-c',
  'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
  get_option('prefix') / get_option('includedir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout()

foreach name : ['gpukit-config.cmake', 'gpukit-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {'version': meson.project_version(), 'include_from_libdir': include_from_libdir},
    install_dir: get_option('libdir') / 'cmake/gpukit',
  )
endforeach

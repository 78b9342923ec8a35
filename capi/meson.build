capi_sources = files(
  'batch.cpp',
  'boundary.cpp',
  'buffer.cpp',
  'cache.cpp',
  'check.cpp',
  'code.cpp',
  'collectives.cpp',
  'context.cpp',
  'copy.cpp',
  'counters.cpp',
  'device.cpp',
  'dlpack.cpp',
  'event.cpp',
  'graph.cpp',
  'handles.cpp',
  'image.cpp',
  'kernel.cpp',
  'launch.cpp',
  'library.cpp',
  'module.cpp',
  'sharing.cpp',
  'stream.cpp',
  'structs.cpp',
  'table.cpp',
  'tensor_map.cpp',
  'texture.cpp',
  'thread_state.cpp',
  'trace.cpp',
)

gpukit_lib = shared_library(
  'gpukit',
  capi_sources,
  dependencies: internals_dep,
  cpp_args: library_args + ['-DGPUKIT_BUILD_VERSION="@0@"'.format(meson.project_version())],
  gnu_symbol_visibility: 'inlineshidden',
  # Never unmapped: its threads and exit handlers outlive a dlclose.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'gpukit.map', '-Wl,-z,nodelete'],
  link_depends: 'gpukit.map',
  kwargs: get_option('wheel') ? {'install_dir': package_folder} : {
    'version': meson.project_version(),
    'soversion': '0',
  },
  install: true,
)

gpukit_dep = declare_dependency(link_with: gpukit_lib, include_directories: public_includes)
meson.override_dependency('gpukit', gpukit_dep)

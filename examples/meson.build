examples = []
foreach name, source : {
  'async_events': 'async_events.cpp',
  'counters': 'counters.cpp',
  'decode_loop': 'decode_loop.cpp',
  'engine': 'engine.cpp',
  'every_device': 'every_device.cpp',
  'find_race': 'find_race.cpp',
  'first_c': 'first.c',
  'first_cpp': 'first.cpp',
  'jacobi': 'jacobi.cpp',
  'matrix_product': 'matrix_product.cpp',
  'multi_device': 'multi_device.cpp',
  'pipeline': 'pipeline.cpp',
  'tensor_map': 'tensor_map.cpp',
  'texture_filter': 'texture_filter.cpp',
}
  examples += executable(name, source, dependencies: gpukit_dep, override_options: 'cpp_std=c++17')
endforeach
examples_folder = meson.current_build_dir()

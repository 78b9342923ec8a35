# What an inference engine needs beyond buffers and launches.
suites += {
  'engine': {
    'kind': 'device',
    'backends': ['cpu', 'cuda'],
    'on_hip': ['growing', 'tables'],
    'checked': true,
    'on_driver': ['driver_objects', 'growing', 'holding', 'tensor_maps', 'texels'],
    'dependencies': test_driver_dep,
    'env': {'CUDA_DEVICE_MAX_CONNECTIONS': '32'},
    'sources': files(
      '../safety/fixtures.cpp',
      'driver_objects.cpp',
      'elements.cpp',
      'fields.cpp',
      'growing.cpp',
      'holding.cpp',
      'sampling.cpp',
      'sharing.cpp',
      'tables.cpp',
      'tensor_maps.cpp',
      'texels.cpp',
    ),
  },
}

sources += files(
  'capture.cpp',
  'context.cpp',
  'copy.cpp',
  'device.cpp',
  'driver.cpp',
  'graph.cpp',
  'load_errors.cpp',
  'memory.cpp',
  'module.cpp',
  'partitions.cpp',
  'patches.cpp',
  'platform.cpp',
  'pool.cpp',
  'queue.cpp',
  'sequence.cpp',
  'sharing.cpp',
  'stager.cpp',
  'textures.cpp',
)

subdir('compiler')
subdir('counters')
subdir('image')

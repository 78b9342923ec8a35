sources += files(
  'capture.cpp',
  'context.cpp',
  'device.cpp',
  'driver.cpp',
  'load_errors.cpp',
  'module.cpp',
  'partitions.cpp',
  'patches.cpp',
  'platform.cpp',
  'queue.cpp',
  'sequence.cpp',
  'textures.cpp',
)

subdir('compiler')
subdir('counters')
subdir('image')
subdir('nccl')

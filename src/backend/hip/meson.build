sources += files(
  'api.cpp',
  'context.cpp',
  'device.cpp',
  'driver/captures.cpp',
  'driver/contexts.cpp',
  'driver/driver.cpp',
  'driver/graphs.cpp',
  'driver/mappings.cpp',
  'driver/memory.cpp',
  'driver/streams.cpp',
  'faults.cpp',
  'graphs.cpp',
  'module.cpp',
  'platform.cpp',
  'rocm.cpp',
)

subdir('compiler')
subdir('image')

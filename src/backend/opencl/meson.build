sources += files(
  'api.cpp',
  'compiler.cpp',
  'context.cpp',
  'copy.cpp',
  'device.cpp',
  'event.cpp',
  'first_launches.cpp',
  'flusher.cpp',
  'memory.cpp',
  'module.cpp',
  'parameters.cpp',
  'platform.cpp',
  'program.cpp',
  'queue.cpp',
)

# Only the headers are needed: the loader is opened at run time.
cpp.has_header('CL/cl.h', required: true)

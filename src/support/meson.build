sources += files(
  'environment.cpp',
  'error.cpp',
  'files.cpp',
  'format.cpp',
  'log.cpp',
  'process.cpp',
  'shared_library.cpp',
  'worker.cpp',
)

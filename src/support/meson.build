sources += files(
  'environment.cpp',
  'error.cpp',
  'files.cpp',
  'format.cpp',
  'json.cpp',
  'log.cpp',
  'paths.cpp',
  'process.cpp',
  'shared_library.cpp',
  'thread_pool.cpp',
  'utf8.cpp',
)

cpp.has_header('nlohmann/json.hpp', required: true)

# For a custom_target: [embed, '@OUTPUT@', 'gpukit::FUNCTION', FOLDER, '@INPUT@'].
embed = [import('python').find_installation(), files('embed.py')]

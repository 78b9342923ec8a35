parser_sources += files(
  'amd_image.cpp',
  'code_object.cpp',
  'metadata.cpp',
  'target.cpp',
)

sources += files(
  'compiler.cpp',
)

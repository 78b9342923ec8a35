sources += files(
  'collectives.cpp',
  'library.cpp',
  'owner.cpp',
)

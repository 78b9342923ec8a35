sources += files(
  'defaults.cpp',
  'platforms.cpp',
)

subdir('cuda')
subdir('cpu')
subdir('opencl')

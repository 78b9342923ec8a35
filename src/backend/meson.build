sources += files(
  'collectives.cpp',
  'defaults.cpp',
  'platforms.cpp',
)

subdir('gpu')
subdir('cuda')
subdir('cpu')
subdir('opencl')
subdir('hip')

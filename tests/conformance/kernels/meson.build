kernel_folder = '-DKERNEL_FOLDER="@0@"'.format(meson.current_source_dir())

suites += {
  'kernels': {
    'kind': 'device',
    'wheels': true,
    'sources': files('intrinsics.cpp', 'language.cpp', 'shapes.cpp'),
    'cpp_args': [kernel_folder],
    'backends': ['cpu', 'cuda'],
    'checked': true,
    'on_hip': [],
  },
  'portable': {
    'kind': 'device',
    'sources': files('portable.cpp'),
    'cpp_args': [kernel_folder],
    'checked': true,
    'on_hip': [],
  },
}

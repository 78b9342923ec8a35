configure_file(
  input: 'gpukit.pc.in',
  output: 'gpukit.pc',
  configuration: {
    'library_folder': meson.project_build_root() / 'capi',
    'root': meson.project_source_root(),
    'version': meson.project_version(),
  },
)

suites += {
  'dlpack': {
    'kind': 'device',
    'backends': ['cpu', 'cuda'],
    'sources': files('dlpack.cpp', 'host_tensors.cpp'),
    'on_hip': ['dlpack'],
    'on_driver': ['host_tensors'],
  },
  # Other languages cannot load a library that needs a sanitizer's run time.
  'languages': {
    'kind': 'device',
    'sanitize': false,
    'sources': files('languages.cpp'),
    'env': {
      'GPUKIT_TEST_ROOT': meson.project_source_root(),
      'GPUKIT_TEST_BUILD': meson.project_build_root(),
    },
  },
}

# The build folder holds the whole package too, for the tests.
python_extension = shared_module(
  '_core',
  extension_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  cpp_args: ['-DPy_LIMITED_API=0x030B0000', '-Wshadow', '-fno-plt'],
  include_directories: private_includes,
  dependencies: [gpukit_dep, python_headers.as_system().partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'inlineshidden',
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN',
  install: get_option('wheel'),
  install_dir: package_folder,
)
python_package = [python_extension]
python_path = meson.project_build_root() / 'bindings/python'
foreach name : [
  '__init__.py',
  '__main__.py',
  '_core.pyi',
  '_arguments.py',
  '_arrays.py',
  '_calls.py',
  'buffer.py',
  'code.py',
  'collectives.py',
  'context.py',
  '_devices.py',
  'errors.py',
  'graph.py',
  'profiling.py',
  'py.typed',
  'stream.py',
  'texture.py',
]
  python_package += import('fs').copyfile(name)
  if get_option('wheel')
    python.install_sources(name, subdir: 'gpukit')
  endif
endforeach
alias_target('python_package', python_package)

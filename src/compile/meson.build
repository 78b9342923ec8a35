parser_sources = files(
  'cache.cpp',
  'compiler.cpp',
  'cubin.cpp',
  'declarations.cpp',
  'directives.cpp',
  'entry.cpp',
  'file_state.cpp',
  'includes.cpp',
  'inspect.cpp',
  'lexer.cpp',
  'names.cpp',
  'pre_includes.cpp',
  'ptx.cpp',
  'signature.cpp',
  'store.cpp',
  'text.cpp',
)
parser_sources += custom_target(
  input: files('builtin/gpukit/portable.h'),
  output: 'builtin_files.cpp',
  command: [
    embed,
    '@OUTPUT@',
    'gpukit::compile::builtin_files',
    meson.current_source_dir() / 'builtin',
    '@INPUT@',
  ],
)
sources += [parser_sources, files('workspace.cpp')]

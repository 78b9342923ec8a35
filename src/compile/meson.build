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
  'ptx.cpp',
  'signature.cpp',
  'store.cpp',
  'text.cpp',
)
sources += parser_sources

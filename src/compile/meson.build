sources += files(
  'compiler.cpp',
  'cubin.cpp',
  'inspect.cpp',
  'lexer.cpp',
  'names.cpp',
  'ptx.cpp',
  'signature.cpp',
  'text.cpp',
)

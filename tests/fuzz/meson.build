suites += {
  'fuzz_seeds': {
    'kind': 'unit',
    'sanitize': true,
    'sources': files('replay_test.cpp', 'targets.cpp'),
    'cpp_args': ['-DGPUKIT_FUZZ_SEEDS="@0@"'.format(meson.current_source_dir() / 'seeds')],
  },
}

if get_option('fuzzers')
  if cpp.get_id() != 'clang'
    error('The fuzzers need Clang: set CXX=clang++ and CC=clang')
  endif
  checks = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
  parsers = static_library(
    'parsers',
    'targets.cpp',
    parser_sources,
    '../../src/backend/cpu/compiler/object.cpp',
    '../../src/backend/cpu/compiler/translate.cpp',
    '../../src/backend/cuda/compiler/target.cpp',
    '../../src/core/device/device_names.cpp',
    '../../src/support/environment.cpp',
    '../../src/support/error.cpp',
    '../../src/support/files.cpp',
    '../../src/support/format.cpp',
    '../../src/support/log.cpp',
    '../../src/support/process.cpp',
    '../../src/support/utf8.cpp',
    include_directories: private_includes,
    dependencies: fmt_headers,
    cpp_args: [checks, '-O1', '-gline-tables-only', '-D_GLIBCXX_ASSERTIONS'],
  )
  fuzzers = []
  foreach name : [
    'amd_target',
    'code_object',
    'cubin',
    'device',
    'entry',
    'fatbin',
    'includes',
    'names',
    'object',
    'program',
    'ptx',
    'target',
    'text',
    'translation',
  ]
    fuzzers += executable(
      'fuzz_' + name,
      'fuzzer.cpp',
      cpp_args: [checks, '-DGPUKIT_FUZZ_TARGET="@0@"'.format(name)],
      link_args: [checks, '-gz'],
      link_with: parsers,
    )
  endforeach
  alias_target('fuzzers', fuzzers)
endif

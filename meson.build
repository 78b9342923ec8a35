project(
  'gpukit',
  'c',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'c_std=c99',
    'cpp_std=c++20',
    'warning_level=3',
    'buildtype=release',
    'unity=on',
    'unity_size=64',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  # When it optimises, GCC 12 sees overlapping copies in `"text" + std::string(...)`.
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif
public_includes = include_directories('include')
private_includes = [public_includes, include_directories('.', 'src')]

python = import('python').find_installation(pure: false, required: get_option('wheel'))
subdir('packaging/needs')

# Only the headers are needed: the libraries are opened at run time.
search = run_command(
  'scripts/find-cuda',
  get_option('toolkit') != '' ? [get_option('toolkit')] : [],
  check: false,
)
if search.returncode() != 0 and get_option('wheel')
  wheels = run_command(python, '-c', 'import nvidia; print(*nvidia.__path__, sep="/cu13\\n", end="/cu13")', check: false)
  search = run_command('scripts/find-cuda', wheels.stdout().split('\n'), check: false)
endif
if search.returncode() != 0
  error(
    'Found no cuda.h and nvrtc.h of CUDA 12.4 or later.',
    'Pass -Dtoolkit=FOLDER, or let ./dev demo fetch them.',
  )
endif
toolkit = search.stdout().strip()
summary('CUDA headers', toolkit / 'include')
# Naming /usr/include would reorder the compiler's own search.
cuda_headers = declare_dependency(
  compile_args: toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include'],
)

fmt_headers = declare_dependency(
  compile_args: '-DFMT_HEADER_ONLY',
  dependencies: dependency('fmt').partial_dependency(compile_args: true, includes: true),
)

# Each folder adds its own. The fuzzers compile the parsers again.
sources = []
parser_sources = []
dependencies = [cuda_headers, fmt_headers, dependency('threads'), dependency('dl')]

subdir('src/support')
subdir('src/image')
subdir('src/compile')
subdir('src/backend')
subdir('src/core')

library_args = ['-Wconversion', '-Wshadow', '-fno-plt']

# Unit tests and fuzzers link this directly.
internals = static_library(
  'gpukit-internals',
  sources + parser_sources,
  include_directories: private_includes,
  dependencies: dependencies,
  cpp_args: library_args,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
internals_dep = declare_dependency(
  link_with: internals,
  include_directories: private_includes,
  dependencies: dependencies,
)

# A wheel has all its files in one folder, and no links.
package_folder = get_option('wheel') ? python.get_install_dir() / 'gpukit' : ''
subdir('capi')
subdir('src/cli')
if not get_option('wheel')
  subdir('packaging')
endif
if get_option('wheel') or (get_option('tests') and not meson.is_subproject() and get_option('b_sanitize') == 'none')
  subdir('bindings/python')
endif

if get_option('tests') and not meson.is_subproject()
  test_backends = ['cpu', 'cuda', 'opencl']
  subdir('examples')
  subdir('tests')
endif

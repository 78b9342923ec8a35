sources += files(
  'block.cpp',
  'compiler/compiler.cpp',
  'compiler/describe.cpp',
  'compiler/host.cpp',
  'compiler/object.cpp',
  'compiler/options.cpp',
  'compiler/translate.cpp',
  'fiber.cpp',
  'graph.cpp',
  'image.cpp',
  'memory.cpp',
  'module.cpp',
  'platform.cpp',
  'pool.cpp',
  'queue.cpp',
  'work.cpp',
)

sources += custom_target(
  input: files(
    'runtime/cooperative_groups.h',
    'runtime/cuda_bf16.h',
    'runtime/cuda_fp16.h',
    'runtime/cuda_fp8.h',
    'runtime/gpukit_cpu/abi.h',
    'runtime/gpukit_cpu/atomics.h',
    'runtime/gpukit_cpu/bits.h',
    'runtime/gpukit_cpu/entry.h',
    'runtime/gpukit_cpu/half.h',
    'runtime/gpukit_cpu/integers.h',
    'runtime/gpukit_cpu/maths.h',
    'runtime/gpukit_cpu/prelude.h',
    'runtime/gpukit_cpu/threads.h',
    'runtime/gpukit_cpu/vectors.h',
    'runtime/gpukit_cpu/warp.h',
  ),
  output: 'runtime_files.cpp',
  command: [
    embed,
    '@OUTPUT@',
    'gpukit::backend::cpu::runtime_files',
    meson.current_source_dir() / 'runtime',
    '@INPUT@',
  ],
)

dependencies += dependency('boost', modules: ['context'], static: true)

sources += files(
  'compiler.cpp',
  'dialect.cpp',
  'headers.cpp',
  'hiprtc.cpp',
)
parser_sources += files('lanes.cpp')

sources += custom_target(
  input: files(
    'runtime/cuda_bf16.h',
    'runtime/cuda_fp16.h',
    'runtime/cuda_fp8.h',
    'runtime/cuda_runtime.h',
    'runtime/gpukit_hip/bfloat16.h',
    'runtime/gpukit_hip/cuda.h',
    'runtime/gpukit_hip/fault_record.h',
    'runtime/gpukit_hip/faults.h',
    'runtime/gpukit_hip/float8.h',
    'runtime/gpukit_hip/halves.h',
    'runtime/gpukit_hip/prelude.h',
    'runtime/gpukit_hip/rounding.h',
    'runtime/gpukit_hip/shared.h',
    'runtime/gpukit_hip/standard.h',
    'runtime/gpukit_hip/warp_names.h',
    'runtime/gpukit_hip/warps.h',
    'runtime/hip/hip_bf16.h',
    'runtime/hip/hip_cooperative_groups.h',
    'runtime/hip/hip_runtime.h',
  ),
  output: 'hip_runtime_files.cpp',
  command: [
    embed,
    '@OUTPUT@',
    'gpukit::backend::hip::runtime_files',
    meson.current_source_dir() / 'runtime',
    '@INPUT@',
  ],
)

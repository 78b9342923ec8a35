// Since its version 3.1, libcu++ has wrappers of CUDA's host functions wherever it finds their
// headers, for which there are only empty stand-ins here. Its half-precision types stay on.
#pragma once

#if __has_include(<cuda/std/__cccl/cuda_toolkit.h>)
#include <cuda/std/detail/__config>
#if CCCL_VERSION >= 3001000
#undef _CCCL_HAS_CTK
#define _CCCL_HAS_CTK() 0
#endif
#endif

#include <gpukit/portable.h>

GPUKIT_FUNCTION float neighbours(GPUKIT_GLOBAL const float* here, int place, int extent,
                                 int stride) {
  return (place > 0 ? here[-stride] : 0.0f) + (place + 1 < extent ? here[stride] : 0.0f);
}

// The seven-point Laplacian, with zero outside the box.
GPUKIT_KERNEL void laplacian(GPUKIT_GLOBAL const float* in, GPUKIT_GLOBAL float* out, int nx,
                             int ny, int nz) {
  const int x = GPUKIT_GLOBAL_INDEX(x);
  const int y = GPUKIT_GLOBAL_INDEX(y);
  const int z = GPUKIT_GLOBAL_INDEX(z);
  if (x >= nx || y >= ny || z >= nz) return;
  const int i = (z * ny + y) * nx + x;
  out[i] = neighbours(in + i, x, nx, 1) + neighbours(in + i, y, ny, nx) +
           neighbours(in + i, z, nz, nx * ny) - 6 * in[i];
}

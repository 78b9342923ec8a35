// The seven-point Laplacian, with zero outside the box.
__global__ void laplacian(const float* in, float* out, int nx, int ny, int nz) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= nx || y >= ny || z >= nz) return;
  const auto at = [=](int i, int j, int k) {
    const bool inside = i >= 0 && i < nx && j >= 0 && j < ny && k >= 0 && k < nz;
    return inside ? in[(k * ny + j) * nx + i] : 0.0f;
  };
  out[(z * ny + y) * nx + x] = at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) +
                               at(x, y + 1, z) + at(x, y, z - 1) + at(x, y, z + 1) -
                               6 * at(x, y, z);
}

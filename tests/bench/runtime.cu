// The benchmark's kernel, launched as CUDA runtime code does.
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" int launch_saxpy(cudaStream_t stream, const float* x, float* y, int n) {
  saxpy<<<1, n, 0, stream>>>(1.0F, x, y, n);
  return cudaGetLastError();
}

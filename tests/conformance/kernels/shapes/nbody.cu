// The acceleration of each body (x, y, z, mass), with a float4 of shared memory a thread.
__global__ void accelerate(const float4* bodies, float3* accelerations, int n, float softening) {
  extern __shared__ float4 others[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 self = bodies[min(i, n - 1)];
  float3 sum = make_float3(0, 0, 0);
  for (int first = 0; first < n; first += blockDim.x) {
    const int mine = first + threadIdx.x;
    others[threadIdx.x] = mine < n ? bodies[mine] : make_float4(0, 0, 0, 0);
    __syncthreads();
    for (int j = 0; j < blockDim.x; ++j) {
      const float3 d{others[j].x - self.x, others[j].y - self.y, others[j].z - self.z};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + softening);
      const float pull = others[j].w * inverse * inverse * inverse;
      sum = {sum.x + pull * d.x, sum.y + pull * d.y, sum.z + pull * d.z};
    }
    __syncthreads();
  }
  if (i < n) accelerations[i] = sum;
}

// Three launches of 2 blocks of 50 threads, with no branch.
__global__ void fill(int *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x; }

int main() {
  int *out;
  cudaMalloc(&out, 100 * sizeof *out);
  for (int i = 0; i < 3; i++) fill<<<2, 50>>>(out);
  return cudaDeviceSynchronize();
}

// A 32 x 32 tile of a matrix transpose, for blocks of 32 x 8 threads.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][32];
  const unsigned tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 32, y = blockIdx.y * 32;
  for (int j = 0; j < 32; j += 8) {
    tile[ty + j][tx] = in[(y + ty + j) * n + x + tx];
  }
  __syncthreads();
  for (int j = 0; j < 32; j += 8) {
    out[(x + ty + j) * n + y + tx] = tile[tx][ty + j];
  }
}

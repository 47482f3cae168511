// A third set of whole-grid kernels built on TMA, mbarriers, wgmma and clusters.
// nvcc -std=c++17 -arch=sm_90a -lineinfo -cubin third_hopper.cu
#include "../samples/hopper/async.cuh"

// Resident blocks take n tiles of 128 x 128 x 1,024 in turn and keep one group of wgmma in flight. Block 288.
extern "C" __global__ void __launch_bounds__(288) persistent_gemm(ARGS(half2)) {
  extern __shared__ __align__(1024) half stage[][2][128 * 64];
  __shared__ u64 full[4], empty[4];
  if (threadIdx.x < 4) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 8), publish();
  __syncthreads();
  const int group = __shfl_sync(~0u, threadIdx.x / 128, 0), lane = threadIdx.x % 32;
  if (group == 2) {
    for (int tile = blockIdx.x; tile < n && lane == 0; tile += gridDim.x)
      for (int t = 0; t < 16; t++) {
        wait(&empty[t % 4], t / 4 % 2 ^ 1);
        expect(&full[t % 4], sizeof stage[0]);
        load_tile(stage[t % 4][0], map, t * 64, (16 + tile / 16) * 128, &full[t % 4]);
        load_tile(stage[t % 4][1], map, t * 64, tile % 16 * 128, &full[t % 4]);
      }
    return;
  }
  ACCUMULATORS(128);
  for (int tile = blockIdx.x; tile < n; tile += gridDim.x) {
    clear<64>();
#pragma unroll 1
    for (int t = 0; t < 16; t++) {
      wait(&full[t % 4], t / 4 % 2);
      mma_begin();
#pragma unroll
      for (int k = 0; k < 64; k += 16)
        MMA(128, F16, operand(&stage[t % 4][0][group * 4096 + k], 128, 16, 1024),
            operand(&stage[t % 4][1][k], 128, 16, 1024), ",0,0");
      asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
      if (t > 0 && lane == 0) arrive(&empty[(t - 1) % 4]);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    if (lane == 0) arrive(&empty[3]);
    float v[64];
    fetch<64>(v);
    const int row = tile / 16 * 128 + threadIdx.x / 32 * 16 + lane / 4;
#pragma unroll
    for (int j = 0; j < 32; j++)
      out[(row + j % 2 * 8) * 1024 + tile % 16 * 64 + j / 2 * 4 + lane % 4] =
          __floats2half2_rn(v[2 * j], v[2 * j + 1]);
  }
}

// Two blocks multiply 128 x 128 tiles over n steps of 64, and each multicasts half of their B. Block 288.
extern "C" __global__ void __cluster_dims__(2) __launch_bounds__(288) multicast_gemm(ARGS(float2)) {
  extern __shared__ __align__(1024) half quarter[][4][64 * 64];
  __shared__ u64 full[3], empty[3];
  const auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x < 3) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 16), publish();
  cluster.sync();
  const int group = __shfl_sync(~0u, threadIdx.x / 128, 0), lane = threadIdx.x % 32,
            rank = cluster.block_rank();
  if (group == 2) {
    for (int t = 0; t < n && lane == 0; t++) {
      wait(&empty[t % 3], t / 3 % 2 ^ 1);
      expect(&full[t % 3], sizeof quarter[0]);
      for (int j = 0; j < 2; j++)
        load_tile(quarter[t % 3][j], map, t * 64, blockIdx.x * 128 + j * 64, &full[t % 3]);
      asm volatile(
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
          "[%0],[%1,{%2,%3}],[%4],%5;" ::"r"(at(quarter[t % 3][2 + rank])),
          "l"(&map), "r"(t * 64), "r"((gridDim.x + blockIdx.y) * 128 + rank * 64), "r"(at(&full[t % 3])),
          "h"((unsigned short)3)
          : "memory");
    }
  } else {
    ACCUMULATORS(128);
    for (int t = 0; t < n; t++) {
      wait(&full[t % 3], t / 3 % 2);
      mma_begin();
#pragma unroll
      for (int k = 0; k < 64; k += 16)
        MMA(128, F16, operand(&quarter[t % 3][group][k], 128, 16, 1024),
            operand(&quarter[t % 3][2][k], 128, 16, 1024), ",0,0");
      mma_end();
      if (lane < 2)
        asm volatile(
            "{.reg .b32 a; mapa.shared::cluster.u32 a,%0,%1; mbarrier.arrive.shared::cluster.b64 _,[a];}" ::
                "r"(at(&empty[t % 3])),
            "r"(lane)
            : "memory");
    }
    float v[64];
    fetch<64>(v);
    const int row = blockIdx.x * 128 + threadIdx.x / 32 * 16 + lane / 4;
#pragma unroll
    for (int j = 0; j < 32; j++)
      out[((row + j % 2 * 8) * gridDim.y + blockIdx.y) * 64 + j / 2 * 4 + lane % 4] = {v[2 * j],
                                                                                       v[2 * j + 1]};
  }
  __syncwarp();
  cluster.sync();
}

#define FOUR(v, j) "+f"(v[j]), "+f"(v[j + 1]), "+f"(v[j + 2]), "+f"(v[j + 3])
#define ALL(v) \
  FOUR(v, 0), FOUR(v, 4), FOUR(v, 8), FOUR(v, 12), FOUR(v, 16), FOUR(v, 20), FOUR(v, 24), FOUR(v, 28)

// Each block attends 128 queries to n tiles of 64 keys and values, with an online softmax. Block 288.
extern "C" __global__ void __launch_bounds__(288) flash_forward(ARGS(half2)) {
  extern __shared__ __align__(1024) half pair[][2][64 * 64];
  __shared__ u64 full[4], empty[4];
  if (threadIdx.x < 4) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 8), publish();
  __syncthreads();
  const int group = __shfl_sync(~0u, threadIdx.x / 128, 0), lane = threadIdx.x % 32;
  const int first = (blockIdx.y * gridDim.x + blockIdx.x) * 128;
  if (group == 2) {
    const auto refill = [&](int s, int row) {
      expect(&full[s], sizeof pair[0]);
      for (int j = 0; j < 2; j++) load_tile(pair[s][j], map, 0, row + j * 64, &full[s]);
    };
    if (lane == 0) refill(3, first);
    for (int t = 0; t < n && lane == 0; t++) {
      wait(&empty[t % 3], t / 3 % 2 ^ 1);
      refill(t % 3, (gridDim.y * gridDim.x + blockIdx.y * n + t) * 128);
    }
    return;
  }
  ACCUMULATORS(64);
  float o[32] = {}, top[2] = {-1e30f, -1e30f}, sum[2] = {};
  wait(&full[3], 0);
  for (int t = 0; t < n; t++) {
    wait(&full[t % 3], t / 3 % 2);
    clear<32>();
    mma_begin();
#pragma unroll
    for (int k = 0; k < 64; k += 16)
      MMA(64, F16, operand(&pair[3][group][k], 128, 16, 1024), operand(&pair[t % 3][0][k], 128, 16, 1024),
          ",0,0");
    mma_end();
    float s[32];
    fetch<32>(s);
    u32 p[16];
#pragma unroll
    for (int h = 0; h < 2; h++) {
      float peak = top[h];
      for (int j = 2 * h; j < 32; j += 4) peak = fmaxf(peak, fmaxf(s[j], s[j + 1]));
      for (int d = 1; d < 4; d *= 2) peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, d));
      const float fade = exp2f((top[h] - peak) * .18034f);
      top[h] = peak, sum[h] *= fade;
#pragma unroll
      for (int j = 2 * h; j < 32; j += 4) {
        const float a = exp2f((s[j] - peak) * .18034f), b = exp2f((s[j + 1] - peak) * .18034f);
        sum[h] += a + b, o[j] *= fade, o[j + 1] *= fade;
        (half2&)p[j / 2] = __floats2half2_rn(a, b);
      }
    }
    asm volatile("" : ALL(o)::"memory");
    for (u32& r : p) asm volatile("" : "+r"(r)::"memory");
    mma_begin();
#pragma unroll
    for (int k = 0; k < 4; k++)
      asm volatile("wgmma.mma_async.sync.aligned.m64n64" F16
                   " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
                   "%24,%25,%26,%27,%28,%29,%30,%31},{%32,%33,%34,%35},%36,1,1,1,1;"
                   : ALL(o)
                   : "r"(p[4 * k]), "r"(p[4 * k + 1]), "r"(p[4 * k + 2]), "r"(p[4 * k + 3]),
                     "l"(operand(&pair[t % 3][1][k * 1024], 128, 1024, 1024))
                   : "memory");
    mma_end();
    asm volatile("" : ALL(o)::"memory");
    if (lane == 0) arrive(&empty[t % 3]);
  }
#pragma unroll
  for (int h = 0; h < 2; h++) {
    for (int d = 1; d < 4; d *= 2) sum[h] += __shfl_xor_sync(~0u, sum[h], d);
    const float scale = 1 / sum[h];
    for (int j = 0; j < 8; j++)
      out[(first + threadIdx.x / 32 * 16 + h * 8 + lane / 4) * 32 + j * 4 + lane % 4] =
          __floats2half2_rn(o[4 * j + 2 * h] * scale, o[4 * j + 2 * h + 1] * scale);
  }
}

// A Jacobi step covers n tiles of 64 x 32, which arrive with their halos in two stages of TMA. Block 256.
extern "C" __global__ void tma_jacobi(ARGS(float)) {
  struct alignas(128) Tile {
    float cell[34][72];
  };
  __shared__ Tile tile[2];
  __shared__ u64 full[2];
  const auto refill = [&](int s, int t) {
    if (t < n)
      expect(&full[s], sizeof tile[s].cell),
          load_tile(&tile[s], map, t % 64 * 64 - 4, t / 64 * 32 - 1, &full[s]);
  };
  if (threadIdx.x == 0) init(&full[0], 1), init(&full[1], 1), publish(), refill(0, blockIdx.x);
  const int x = threadIdx.x % 64, y0 = threadIdx.x / 64 * 8;
  for (int t = blockIdx.x, step = 0; t < n; t += gridDim.x, step++) {
    __syncthreads();
    if (threadIdx.x == 0) refill(step % 2 ^ 1, t + gridDim.x);
    wait(&full[step % 2], step / 2 % 2);
    const auto& c = tile[step % 2].cell;
#pragma unroll
    for (int j = 0; j < 8; j++) {
      const int y = y0 + j;
      out[(t / 64 * 32 + y) * 4096 + t % 64 * 64 + x] =
          .25f * (c[y][x + 4] + c[y + 2][x + 4] + c[y + 1][x + 3] + c[y + 1][x + 5]);
    }
  }
}

// A cluster of 4 blocks counts n groups of 4 keys into 16,384 bins spread over its shared memory. Block 512.
extern "C" __global__ void __cluster_dims__(4) cluster_histogram(ARGS(u32)) {
  __shared__ u32 bins[4096];
  const auto cluster = cooperative_groups::this_cluster();
  for (int k = threadIdx.x; k < 4096; k += 512) bins[k] = 0;
  cluster.sync();
  for (u32 k = blockIdx.x * 512 + threadIdx.x; k < n; k += gridDim.x * 512) {
    const uint4 v = ((const uint4*)in)[k];
    const u32 key[4] = {v.x, v.y, v.z, v.w};
    for (int j = 0; j < 4; j++) {
      const u32 bin = (key[j] + 4 * k + j) * 0x9e3779b1u >> 18;
      atomicAdd(cluster.map_shared_rank(bins, bin / 4096) + bin % 4096, 1);
    }
  }
  cluster.sync();
  for (int k = threadIdx.x; k < 4096; k += 512) out[blockIdx.x * 4096 + k] = bins[k];
}

// Each of n rows of 2,048 floats arrives by a bulk copy, is RMS-normalised, and leaves by another. Block 128.
extern "C" __global__ void bulk_rms_norm(ARGS(float4)) {
  __shared__ __align__(128) float4 row[3][512];
  __shared__ float parts[4];
  __shared__ u64 full[3];
  const int i = threadIdx.x;
  const auto refill = [&](int s, int t) {
    if (t < n) expect(&full[s], 8192), load_bytes(row[s], in + t * 512, 8192, &full[s]);
  };
  if (i == 0) {
    for (u64& b : full) init(&b, 1);
    publish(), refill(0, blockIdx.x), refill(1, blockIdx.x + gridDim.x);
  }
  __syncthreads();
  for (int t = blockIdx.x, step = 0; t < n; t += gridDim.x, step++) {
    wait(&full[step % 3], step / 3 % 2);
    float4 v[4];
    float sum = 0;
    for (int j = 0; j < 4; j++) {
      v[j] = row[step % 3][j * 128 + i];
      sum += v[j].x * v[j].x + v[j].y * v[j].y + v[j].z * v[j].z + v[j].w * v[j].w;
    }
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    if (i % 32 == 0) parts[i / 32] = sum;
    __syncthreads();
    const float r = rsqrtf((parts[0] + parts[1] + parts[2] + parts[3]) / 2048 + 1e-6f);
    for (int j = 0; j < 4; j++) row[step % 3][j * 128 + i] = {v[j].x * r, v[j].y * r, v[j].z * r, v[j].w * r};
    publish();
    __syncthreads();
    if (i == 0) {
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0],[%1],8192;" ::"l"(out + t * 512),
                   "r"(at(row[step % 3]))
                   : "memory");
      asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 1;" ::: "memory");
      refill((step + 2) % 3, t + 2 * gridDim.x);
    }
  }
  if (i == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

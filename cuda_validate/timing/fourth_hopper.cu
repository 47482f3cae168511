// A fourth set of whole-grid kernels built on TMA, mbarriers, wgmma and clusters.
// nvcc -std=c++17 -arch=sm_90a -lineinfo -cubin fourth_hopper.cu
#include "../samples/hopper/async.cuh"

// Four blocks each take n steps of 32 of a 64 x 128 tile in TF32, then add each other's parts. Block 128.
extern "C" __global__ void __cluster_dims__(4) split_k_gemm(ARGS(float2)) {
  extern __shared__ __align__(1024) float third[][3][64 * 32];
  __shared__ u64 full[3];
  const auto cluster = cooperative_groups::this_cluster();
  const int i = threadIdx.x, rank = cluster.block_rank(), column = blockIdx.x / 4;
  const auto refill = [&](int t) {
    if (t >= n) return;
    expect(&full[t % 3], sizeof third[0]);
    for (int j = 0; j < 3; j++)
      load_tile(third[t % 3][j], map, (rank * n + t) * 32,
                (j ? gridDim.y + column * 2 + j - 1 : blockIdx.y) * 64, &full[t % 3]);
  };
  if (i == 0) {
    for (u64& b : full) init(&b, 1);
    publish(), refill(0), refill(1);
  }
  __syncthreads();
  ACCUMULATORS(128);
  for (int t = 0; t < n; t++) {
    if (i == 0) refill(t + 2);
    __syncwarp();
    wait(&full[t % 3], t / 3 % 2);
    mma_begin();
#pragma unroll
    for (int k = 0; k < 32; k += 8)
      MMA(128, "k8.f32.tf32.tf32", operand(&third[t % 3][0][k], 128, 16, 1024),
          operand(&third[t % 3][1][k], 128, 16, 1024), "");
    mma_end();
    __syncthreads();
  }
  float v[64];
  fetch<64>(v);
  float4* part = (float4*)third;
#pragma unroll
  for (int j = 0; j < 16; j++) part[j * 128 + i] = {v[4 * j], v[4 * j + 1], v[4 * j + 2], v[4 * j + 3]};
  cluster.sync();
  const int row = blockIdx.y * 64 + i / 32 * 16 + i % 32 / 4, pitch = gridDim.x * 16;
  for (int j = rank * 4; j < rank * 4 + 4; j++) {
    float4 sum = {};
    for (int r = 0; r < 4; r++) {
      const float4 p = cluster.map_shared_rank(part, r)[j * 128 + i];
      sum.x += p.x, sum.y += p.y, sum.z += p.z, sum.w += p.w;
    }
    float2* to = out + row * pitch + column * 64 + j * 4 + i % 4;
    to[0] = {sum.x, sum.y}, to[8 * pitch] = {sum.z, sum.w};
  }
  cluster.sync();
}

// A 128 x 64 tile of a SwiGLU layer takes n steps of 64, and TMA stores it from row 8,192 on. Block 288.
extern "C" __global__ void __launch_bounds__(288) gated_gemm(ARGS(half)) {
  extern __shared__ __align__(1024) half quarter[][4][64 * 64];
  __shared__ u64 full[3], empty[3];
  if (threadIdx.x < 3) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 8), publish();
  __syncthreads();
  const int group = __shfl_sync(~0u, threadIdx.x / 128, 0), lane = threadIdx.x % 32;
  if (group == 2) {
    for (int t = 0; t < n && lane == 0; t++) {
      wait(&empty[t % 3], t / 3 % 2 ^ 1);
      expect(&full[t % 3], sizeof quarter[0]);
      for (int j = 0; j < 4; j++)
        load_tile(quarter[t % 3][j], map, t * 64,
                  (j < 2 ? blockIdx.y : gridDim.y + blockIdx.x) * 128 + j % 2 * 64, &full[t % 3]);
    }
    return;
  }
  ACCUMULATORS(128);
  for (int t = 0; t < n; t++) {
    wait(&full[t % 3], t / 3 % 2);
    mma_begin();
#pragma unroll
    for (int k = 0; k < 64; k += 16)
      MMA(128, F16, operand(&quarter[t % 3][group][k], 128, 16, 1024),
          operand(&quarter[t % 3][2][k], 128, 16, 1024), ",0,0");
    mma_end();
    if (lane == 0) arrive(&empty[t % 3]);
  }
  float v[64];
  fetch<64>(v);
  const auto gate = [&](int j) { return __fdividef(v[j], 1 + __expf(-v[j])) * v[32 + j]; };
  half2* result = (half2*)quarter[0][group];
  asm volatile("bar.sync 1,256;" ::: "memory");
#pragma unroll
  for (int j = 0; j < 16; j++)
    result[(threadIdx.x / 32 % 4 * 16 + j % 2 * 8 + lane / 4) * 32 + (j / 2 ^ lane / 4) * 4 + lane % 4] =
        __floats2half2_rn(gate(2 * j), gate(2 * j + 1));
  publish();
  asm volatile("bar.sync 1,256;" ::: "memory");
  if (threadIdx.x % 128 == 0) store_tile(result, map, blockIdx.x * 64, 8192 + blockIdx.y * 128 + group * 64);
}

// One query a block attends to n pages of 32 keys and values, and each warp writes its share. Block 288.
extern "C" __global__ void __launch_bounds__(288) decode_attention(ARGS(float4)) {
  extern __shared__ __align__(1024) uint2 page[][2][32][32];
  __shared__ u64 full[4], empty[4];
  if (threadIdx.x < 4) init(&full[threadIdx.x], 1), init(&empty[threadIdx.x], 8), publish();
  __syncthreads();
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (warp == 8) {
    for (int t = 0; t < n && lane == 0; t++) {
      wait(&empty[t % 4], t / 4 % 2 ^ 1);
      expect(&full[t % 4], sizeof page[0]);
      load_bytes(page[t % 4], in + gridDim.x * 32 + (t * gridDim.x + blockIdx.x) * 1024, sizeof page[0],
                 &full[t % 4]);
    }
    return;
  }
  const auto widen = [](uint2 v) {
    const float2 a = __half22float2((half2&)v.x), b = __half22float2((half2&)v.y);
    return float4{a.x, a.y, b.x, b.y};
  };
  const float4 q = in[blockIdx.x * 32 + lane];
  float4 o = {};
  float top = -1e30f, sum = 0;
  for (int t = 0; t < n; t++) {
    wait(&full[t % 4], t / 4 % 2);
    float score[4], peak = top;
    for (int j = 0; j < 4; j++) {
      const float4 k = widen(page[t % 4][0][warp * 4 + j][lane]);
      score[j] = q.x * k.x + q.y * k.y + q.z * k.z + q.w * k.w;
      for (int d = 16; d; d /= 2) score[j] += __shfl_xor_sync(~0u, score[j], d);
      peak = fmaxf(peak, score[j]);
    }
    const float fade = __expf(top - peak);
    top = peak, sum *= fade, o = {o.x * fade, o.y * fade, o.z * fade, o.w * fade};
    for (int j = 0; j < 4; j++) {
      const float4 v = widen(page[t % 4][1][warp * 4 + j][lane]);
      const float w = __expf(score[j] - peak);
      sum += w, o.x += w * v.x, o.y += w * v.y, o.z += w * v.z, o.w += w * v.w;
    }
    __syncwarp();
    if (lane == 0) arrive(&empty[t % 4]);
  }
  float4* share = out + (blockIdx.x * 8 + warp) * 34;
  share[lane] = o;
  if (lane == 0) share[32] = {top, sum, 0, 0};
}

// Eight blocks take a periodic field of 128 x 256 through n steps of a wave, sharing edge rows. Block 256.
extern "C" __global__ void __cluster_dims__(8) cluster_wave(ARGS(float)) {
  __shared__ float field[2][16][256];
  const auto cluster = cooperative_groups::this_cluster();
  const u32 x = threadIdx.x, rank = cluster.block_rank();
  for (int y = 0; y < 16; y++) field[0][y][x] = field[1][y][x] = in[(blockIdx.x * 16 + y) * 256 + x];
  cluster.sync();
  for (int t = 0; t < n; t++) {
    const auto& now = field[t % 2];
    auto& other = field[t % 2 ^ 1];
    float above = *cluster.map_shared_rank(&now[15][x], (rank + 7) % 8), here = now[0][x];
    const float edge = *cluster.map_shared_rank(&now[0][x], (rank + 1) % 8);
#pragma unroll
    for (int y = 0; y < 16; y++) {
      const float below = y < 15 ? now[y + 1][x] : edge;
      other[y][x] =
          1.2f * here - other[y][x] + .2f * (above + below + now[y][(x + 255) % 256] + now[y][(x + 1) % 256]);
      above = here, here = below;
    }
    cluster.sync();
  }
  for (int y = 0; y < 16; y++) out[(blockIdx.x * 16 + y) * 256 + x] = field[n % 2][y][x];
}

// Bulk copies gather n bags of 32 scattered rows, and a bulk reduction adds up each result. Block 128.
extern "C" __global__ void embedding_bag(ARGS(float)) {
  __shared__ __align__(128) float rows[2][32][128], sums[2][128];
  __shared__ u64 full[2];
  const int i = threadIdx.x;
  const auto refill = [&](int s, int t) {
    if (i >= 32 || t >= n) return;
    const u32 row = (((const u32*)in)[t * 32 + i] + t * 32 + i) * 0x9e3779b1u >> 14;
    if (i == 0) expect(&full[s], sizeof rows[0]);
    __syncwarp();
    load_bytes(rows[s][i], in + n * 32 + row * 128, 512, &full[s]);
  };
  if (i < 2) init(&full[i], 1), publish();
  __syncthreads();
  refill(0, blockIdx.x), refill(1, blockIdx.x + gridDim.x);
  for (int t = blockIdx.x, step = 0; t < n; t += gridDim.x, step++) {
    const int s = step % 2;
    wait(&full[s], step / 2 % 2);
    float sum = 0;
    for (int r = 0; r < 32; r++) sum += rows[s][r][i];
    sums[s][i] = sum;
    publish();
    if (i == 32) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    __syncthreads();
    if (i == 32)
      asm volatile(
          "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0],[%1],512; "
          "cp.async.bulk.commit_group;" ::"l"(out + t * 128),
          "r"(at(sums[s]))
          : "memory");
    refill(s, t + 2 * gridDim.x);
  }
  if (i == 32) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

// Four blocks multicast n pieces of 2,048 samples, and each finds the peak of its own 32 taps. Block 256.
extern "C" __global__ void __cluster_dims__(4) matched_filters(ARGS(float)) {
  __shared__ __align__(128) float4 piece[2][520];
  __shared__ u64 full[2];
  const auto cluster = cooperative_groups::this_cluster();
  const int i = threadIdx.x, rank = cluster.block_rank(), clusters = gridDim.x / 4;
  const auto refill = [&](int s, int t) {
    if (i > 0 || t >= n) return;
    expect(&full[s], sizeof piece[0]);
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
        "[%0],[%1],2080,[%2],%3;" ::"r"(at(&piece[s][rank * 130])),
        "l"(in + 128 + t * 2048 + rank * 520), "r"(at(&full[s])), "h"((unsigned short)15)
        : "memory");
  };
  if (i < 2) init(&full[i], 1), publish();
  float taps[32], peak = 0;
  for (int k = 0; k < 32; k++) taps[k] = in[rank * 32 + k];
  cluster.sync();
  refill(0, blockIdx.x / 4);
  for (int t = blockIdx.x / 4, step = 0; t < n; t += clusters, step++) {
    refill(step % 2 ^ 1, t + clusters);
    wait(&full[step % 2], step / 2 % 2);
    for (int j = 0; j < 512; j += 256) {
      alignas(16) float v[36];
      for (int k = 0; k < 9; k++) ((float4*)v)[k] = piece[step % 2][j + i + k];
#pragma unroll
      for (int shift = 0; shift < 4; shift++) {
        float sum = 0;
        for (int k = 0; k < 32; k++) sum += taps[k] * v[shift + k];
        peak = fmaxf(peak, fabsf(sum));
      }
    }
    cluster.sync();
  }
  out[blockIdx.x * 256 + i] = peak;
}

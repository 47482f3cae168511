// A fourth set of kernels in pairs: NAME_before has bank conflicts, NAME_after is the same work with the
// usual cure. nvcc -std=c++17 -arch=sm_90a -lineinfo -cubin fourth.cu
#include <cuda_bf16.h>
#include <cuda_pipeline.h>

#define PAIR(name, T)                                                                               \
  extern "C" __global__ void name##_before(T* out, const T* in, int n) { name<false>(out, in, n); } \
  extern "C" __global__ void name##_after(T* out, const T* in, int n) { name<true>(out, in, n); }

__device__ inline unsigned mix(unsigned x) {
  x *= 0x9e3779b1u;
  return (x ^ x >> 15) * 0x85ebca6bu;
}

// An image of n rows is rewritten as tiles of 64 x 64 pixels, each in Morton order. Block 256.
template <bool cured>
__device__ void morton(uint4* out, const uint4* in, int n) {
  __shared__ __align__(16) unsigned s[64][64 + 4 * cured];
  const auto even_bits = [](unsigned v) {
    v &= 0x555, v = (v | v >> 1) & 0x333, v = (v | v >> 2) & 0xf0f;
    return (v | v >> 4) & 0xff;
  };
  const int i = threadIdx.x;
  for (int t = blockIdx.y; t < n / 64; t += gridDim.y) {
    for (int j = 0; j < 64; j += 16)
      ((uint4*)s[j + i / 16])[i % 16] = in[((t * 64 + j + i / 16) * gridDim.x + blockIdx.x) * 16 + i % 16];
    __syncthreads();
    for (int j = 0; j < 1024; j += 256) {
      const unsigned x = even_bits(j + i), y = even_bits((j + i) / 2) * 2;
      const uint2 top = ((uint2*)s[y])[x], bottom = ((uint2*)s[y + 1])[x];
      out[(t * gridDim.x + blockIdx.x) * 1024 + j + i] = {top.x, top.y, bottom.x, bottom.y};
    }
    __syncthreads();
  }
}
PAIR(morton, uint4)

// Each thread squares one 256-bit number of n groups four times by Montgomery's method. Block 128.
template <bool cured>
__device__ void montgomery(unsigned* out, const unsigned* in, int n) {
  using wide = unsigned long long;
  __shared__ unsigned s[128][8];
  const auto at = [&](unsigned row, unsigned k) -> unsigned& { return s[row][cured ? k ^ row / 4 % 8 : k]; };
  const unsigned i = threadIdx.x;
  unsigned modulus[8];
  for (int k = 0; k < 8; k++) modulus[k] = in[k] ^ mix(k + 1);
  modulus[0] |= 1, modulus[7] >>= 2;
  unsigned inverse = modulus[0];
  for (int k = 0; k < 4; k++) inverse *= 2 - modulus[0] * inverse;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    for (int j = 0; j < 128; j += 16) at(j + i / 8, i % 8) = in[32 + t * 1024 + j * 8 + i];
    __syncthreads();
    unsigned a[8];
    for (int k = 0; k < 8; k++) a[k] = at(i, k);
#pragma unroll 1
    for (int round = 0; round < 4; round++) {
      unsigned r[8] = {};
#pragma unroll
      for (int j = 0; j < 8; j++) {
        wide product = wide(a[0]) * a[j] + r[0];
        const unsigned q = unsigned(product) * -inverse;
        wide reduced = wide(q) * modulus[0] + unsigned(product);
        for (int k = 1; k < 8; k++) {
          product = wide(a[k]) * a[j] + r[k] + (product >> 32);
          r[k - 1] = reduced = wide(q) * modulus[k] + unsigned(product) + (reduced >> 32);
        }
        r[7] = (product >> 32) + (reduced >> 32);
      }
      for (int k = 0; k < 8; k++) a[k] = r[k];
    }
    for (int k = 0; k < 8; k++) at(i, k) = a[k];
    __syncthreads();
    for (int j = 0; j < 128; j += 16) out[t * 1024 + j * 8 + i] = at(j + i / 8, i % 8);
  }
}
PAIR(montgomery, unsigned)

// Shuffles scan the rows and then the columns of n tiles of 32 x 32 into summed-area tables. Block 32,8.
template <bool cured>
__device__ void summed_area(int* out, const int* in, int n) {
  __shared__ int s[32][32 + cured];
  const int x = threadIdx.x, y = threadIdx.y;
  const auto scan = [&](int v) {
    for (int d = 1; d < 32; d *= 2)
      if (const int left = __shfl_up_sync(~0u, v, d); x >= d) v += left;
    return v;
  };
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    for (int j = 0; j < 32; j += 8) s[j + y][x] = scan(in[t * 1024 + (j + y) * 32 + x]);
    __syncthreads();
    for (int j = 0; j < 32; j += 8) s[x][j + y] = scan(s[x][j + y]);
    __syncthreads();
    for (int j = 0; j < 32; j += 8) out[t * 1024 + (j + y) * 32 + x] = s[j + y][x];
  }
}
PAIR(summed_area, int)

// Each block forms the Gram matrix of 32 n rows of 128 bfloat16, with four stages of cp.async. Block 256.
template <bool cured>
__device__ void gram(uint4* out, const uint4* in, int n) {
  __shared__ uint4 s[4][32][16];
  const unsigned i = threadIdx.x, lane = i % 32, top = i / 64 * 32, left = i / 32 % 2 * 64;
  const auto at = [&](unsigned t, unsigned row, unsigned k) {
    return &s[t % 4][row][cured ? k ^ row % 8 : k];
  };
  const auto fetch = [&](int t) {
    if (t < n)
      for (int j = 0; j < 32; j += 16)
        __pipeline_memcpy_async(at(t, j + i / 16, i % 16), in + (blockIdx.x * n + t) * 512 + j * 16 + i, 16);
    __pipeline_commit();
  };
  const auto load = [](unsigned* r, const uint4* p) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3},[%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(unsigned(__cvta_generic_to_shared(p)))
                 : "memory");
  };
  for (int t = 0; t < 3; t++) fetch(t);
  float c[16][4] = {};
  for (int t = 0; t < n; t++) {
    __pipeline_wait_prior(2);
    __syncthreads();
    fetch(t + 3);
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      unsigned a[2][4], b[16];
      for (int m = 0; m < 2; m++)
        load(a[m], at(t, k + lane / 16 * 8 + lane % 8, top / 8 + m * 2 + lane / 8 % 2));
      for (int m = 0; m < 4; m++) load(b + m * 4, at(t, k + lane % 16, left / 8 + m * 2 + lane / 16));
#pragma unroll
      for (int j = 0; j < 16; j++)
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
            "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
            : "+f"(c[j][0]), "+f"(c[j][1]), "+f"(c[j][2]), "+f"(c[j][3])
            : "r"(a[j / 8][0]), "r"(a[j / 8][1]), "r"(a[j / 8][2]), "r"(a[j / 8][3]), "r"(b[j % 8 * 2]),
              "r"(b[j % 8 * 2 + 1]));
    }
  }
#pragma unroll
  for (int j = 0; j < 16; j++)
    for (int h = 0; h < 2; h++)
      ((nv_bfloat162*)out)[(blockIdx.x * 128 + top + j / 8 * 16 + h * 8 + lane / 4) * 64 + left / 2 +
                           j % 8 * 4 + lane % 4] = __floats2bfloat162_rn(c[j][2 * h], c[j][2 * h + 1]);
}
PAIR(gram, uint4)

// Six rounds of Sinkhorn's method, in logarithms, balance each of n cost matrices of 64 x 64. Block 64.
template <bool cured>
__device__ void sinkhorn(float* out, const float* in, int n) {
  __shared__ float cost[64][64 + cured], u[64], v[64];
  const int i = threadIdx.x;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
#pragma unroll 16
    for (int r = 0; r < 64; r++) cost[r][i] = in[t * 4096 + r * 64 + i];
    v[i] = 0;
    __syncthreads();
#pragma unroll 1
    for (int round = 0; round < 6; round++) {
      float row = 0, column = 0;
#pragma unroll 8
      for (int k = 0; k < 64; k++) row += __expf(v[k] - cost[i][k]);
      u[i] = -__logf(row);
      __syncthreads();
#pragma unroll 8
      for (int k = 0; k < 64; k++) column += __expf(u[k] - cost[k][i]);
      v[i] = -__logf(column);
      __syncthreads();
    }
    ((float2*)out)[t * 64 + i] = {u[i], v[i]};
  }
}
PAIR(sinkhorn, float)

// Each thread takes one Lorenz-96 system of n groups through six Runge-Kutta steps in doubles. Block 192.
template <bool cured>
__device__ void lorenz(double* out, const double* in, int n) {
  __shared__ double s[192][8];
  const auto at = [&](unsigned row, unsigned k) -> double& { return s[row][cured ? k ^ row / 2 % 8 : k]; };
  const unsigned i = threadIdx.x;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    for (int j = 0; j < 192; j += 24) at(j + i / 8, i % 8) = in[t * 1536 + j * 8 + i];
    __syncthreads();
    double x[8];
    for (int k = 0; k < 8; k++) x[k] = at(i, k);
#pragma unroll 1
    for (int step = 0; step < 6; step++) {
      double y[8], slope[8], sum[8] = {};
      for (int k = 0; k < 8; k++) y[k] = x[k];
#pragma unroll
      for (int stage = 0; stage < 4; stage++) {
        for (int k = 0; k < 8; k++) slope[k] = (y[(k + 1) % 8] - y[(k + 6) % 8]) * y[(k + 7) % 8] - y[k] + 8;
        for (int k = 0; k < 8; k++)
          sum[k] += (stage % 3 ? 2 : 1) * slope[k], y[k] = x[k] + (stage < 2 ? .005 : .01) * slope[k];
      }
      for (int k = 0; k < 8; k++) x[k] += .01 / 6 * sum[k];
    }
    for (int k = 0; k < 8; k++) at(i, k) = x[k];
    __syncthreads();
    for (int j = 0; j < 192; j += 24) out[t * 1536 + j * 8 + i] = at(j + i / 8, i % 8);
  }
}
PAIR(lorenz, double)

// Each block runs n steps of Viterbi's method over 64 states, with four lanes to a state. Block 256.
template <bool cured>
__device__ void viterbi(float* out, const float* in, int n) {
  __shared__ float transition[64][64 + 4 * cured], score[2][64];
  const int i = threadIdx.x, state = i / 4, part = i % 4;
  for (int j = 0; j < 64; j += 4) transition[j + i / 64][i % 64] = in[j * 64 + i];
  if (i < 64) score[0][i] = 0;
  for (int t = 0; t < n; t++) {
    const int place = (blockIdx.x * n + t) * 64 + state;
    const float emission = in[4096 + place];
    __syncthreads();
    float best = -INFINITY;
    for (int k = 0; k < 64; k += 4) best = fmaxf(best, score[t % 2][k + part] + transition[state][k + part]);
    for (int d = 1; d < 4; d *= 2) best = fmaxf(best, __shfl_xor_sync(~0u, best, d));
    if (part == 0) out[place] = score[t % 2 ^ 1][state] = best + emission;
  }
}
PAIR(viterbi, float)

// Atomics gather the count, sum, least and greatest of n readings from 256 sensors in turn. Block 512.
template <bool cured>
__device__ void group_by(int* out, const int* in, int n) {
  __shared__ int table[1024];
  const auto field = [&](unsigned key, int f) { return &table[cured ? f * 256 + key : key * 4 + f]; };
  if (threadIdx.x < 256)
    for (int f = 0; f < 4; f++) *field(threadIdx.x, f) = f < 2 ? 0 : f == 2 ? INT_MAX : INT_MIN;
  __syncthreads();
  for (unsigned k = blockIdx.x * 512 + threadIdx.x; k < n; k += gridDim.x * 512) {
    const unsigned key = (in[k] + k + (mix(k / 32) >> 24)) % 256;
    const int value = in[n + k] + (mix(k) >> 22);
    atomicAdd(field(key, 0), 1);
    atomicAdd(field(key, 1), value);
    atomicMin(field(key, 2), value);
    atomicMax(field(key, 3), value);
  }
  __syncthreads();
  if (const int key = threadIdx.x; key < 256)
    ((int4*)out)[blockIdx.x * 256 + key] = {*field(key, 0), *field(key, 1), *field(key, 2), *field(key, 3)};
}
PAIR(group_by, int)

// Four red-black sweeps relax each of n tiles of 64 x 64; the cure keeps the colours apart. Block 32,16.
template <bool cured>
__device__ void red_black(float2* out, const float2* in, int n) {
  __shared__ float s[4096];
  const auto cell = [&](unsigned y, unsigned x) -> float& {
    return s[cured ? (x + y) % 2 * 2048 + y * 32 + x / 2 : y * 64 + x];
  };
  const unsigned i = threadIdx.x;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    for (int j = 0; j < 64; j += 16) {
      const unsigned y = j + threadIdx.y;
      const float2 v = in[t * 2048 + y * 32 + i];
      cell(y, 2 * i) = v.x, cell(y, 2 * i + 1) = v.y;
    }
    __syncthreads();
#pragma unroll 2
    for (int pass = 0; pass < 8; pass++) {
      for (int j = 0; j < 64; j += 16)
        if (const unsigned y = j + threadIdx.y, x = 2 * i + (y + pass) % 2;
            x > 0 && x < 63 && y > 0 && y < 63)
          cell(y, x) =
              .375f * (cell(y, x - 1) + cell(y, x + 1) + cell(y - 1, x) + cell(y + 1, x)) - .5f * cell(y, x);
      __syncthreads();
    }
    for (int j = 0; j < 64; j += 16) {
      const unsigned y = j + threadIdx.y;
      out[t * 2048 + y * 32 + i] = {cell(y, 2 * i), cell(y, 2 * i + 1)};
    }
  }
}
PAIR(red_black, float2)

// Each thread finds the exponential of one 4 x 4 matrix of n groups by a series and squarings. Block 96.
template <bool cured>
__device__ void matrix_exp(float4* out, const float4* in, int n) {
  __shared__ float4 s[96][4];
  const auto at = [&](unsigned row, unsigned k) -> float4& { return s[row][cured ? k ^ row / 2 % 4 : k]; };
  const unsigned i = threadIdx.x;
  const auto multiply = [](float4* to, const float4* a, const float4* b, float scale, float diagonal) {
    float4 c[4];
    for (int r = 0; r < 4; r++) {
      const auto dot = [&](float x, float y, float z, float w, int k) {
        return scale * (a[r].x * x + a[r].y * y + a[r].z * z + a[r].w * w) + (r == k ? diagonal : -0.f);
      };
      c[r] = {dot(b[0].x, b[1].x, b[2].x, b[3].x, 0), dot(b[0].y, b[1].y, b[2].y, b[3].y, 1),
              dot(b[0].z, b[1].z, b[2].z, b[3].z, 2), dot(b[0].w, b[1].w, b[2].w, b[3].w, 3)};
    }
    for (int r = 0; r < 4; r++) to[r] = c[r];
  };
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    for (int j = 0; j < 96; j += 24) at(j + i / 4, i % 4) = in[t * 384 + j * 4 + i];
    __syncthreads();
    float4 a[4], e[4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
    for (int r = 0; r < 4; r++) a[r] = at(i, r);
#pragma unroll
    for (int k = 12; k; k--) multiply(e, a, e, 1.f / 256 / k, 1);
#pragma unroll 2
    for (int k = 0; k < 8; k++) multiply(e, e, e, 1, -0.f);
    for (int r = 0; r < 4; r++) at(i, r) = e[r];
    __syncthreads();
    for (int j = 0; j < 96; j += 24) out[t * 384 + j * 4 + i] = at(j + i / 4, i % 4);
  }
}
PAIR(matrix_exp, float4)

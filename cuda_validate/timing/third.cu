// A third set of kernels in pairs: NAME_before has bank conflicts, NAME_after is the same work with the usual
// cure. nvcc -std=c++17 -arch=sm_90a -lineinfo -cubin third.cu
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#define PAIR(name, T)                                                                               \
  extern "C" __global__ void name##_before(T* out, const T* in, int n) { name<false>(out, in, n); } \
  extern "C" __global__ void name##_after(T* out, const T* in, int n) { name<true>(out, in, n); }

__device__ inline unsigned mix(unsigned x) {
  x *= 0x9e3779b1u;
  return (x ^ x >> 15) * 0x85ebca6bu;
}

// This turns 64 planes of 64 n floats into pixels of 64 halves, from NCHW to NHWC. Block 64,4.
template <bool cured>
__device__ void channels_last(float* out, const float* in, int n) {
  __shared__ half2 s[64][32 + cured];
  const int x = threadIdx.x, y = threadIdx.y, plane = n * 64;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
#pragma unroll
    for (int j = 0; j < 32; j += 4) {
      const float* from = in + (j + y) * 2 * plane + t * 64 + x;
      s[x][j + y] = __floats2half2_rn(from[0], from[plane]);
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < 64; j += 8)
      ((half2*)out)[t * 2048 + j * 32 + y * 64 + x] = s[j + y * 2 + x / 32][x % 32];
    __syncthreads();
  }
}
PAIR(channels_last, float)

// Each of n squares of 16 x 16 bytes is matched at 32 x 8 places by absolute differences. Block 256.
template <bool cured>
__device__ void motion_search(unsigned* out, const unsigned* in, int n) {
  __shared__ unsigned window[48][16 + cured], square[16][4], best[8];
  const unsigned i = threadIdx.x, dy = i % 32, dx = i / 32;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    for (int j = 0; j < 48; j += 16) window[j + i / 16][i % 16] = in[t * 832 + j * 16 + i];
    if (i < 64) square[i / 4][i % 4] = in[t * 832 + 768 + i];
    __syncthreads();
    unsigned sum = 0;
#pragma unroll 4
    for (int y = 0; y < 16; y++)
      for (int x = 0; x < 4; x++) sum += __vsadu4(window[dy + y][dx + x], square[y][x]);
    sum = __reduce_min_sync(~0u, sum << 8 | i);
    if (dy == 0) best[dx] = sum;
    __syncthreads();
    if (i == 0) {
      for (int k = 1; k < 8; k++) sum = min(sum, best[k]);
      out[t] = sum;
    }
  }
}
PAIR(motion_search, unsigned)

// One pass of a radix sort orders each of n groups of 1,024 keys by its top four bits. Block 128.
template <bool cured>
__device__ void radix_pass(unsigned* out, const unsigned* in, int n) {
  constexpr int rows = 16 + cured;
  __shared__ unsigned counts[rows * 128], totals[4];
  const unsigned i = threadIdx.x;
  const auto own = [&](unsigned digit) -> unsigned& { return counts[digit * 128 + i]; };
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    const uint4 a = ((const uint4*)in)[t * 256 + i * 2], b = ((const uint4*)in)[t * 256 + i * 2 + 1];
    unsigned key[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}, rank[8];
    for (int d = 0; d < rows; d++) own(d) = 0;
    for (int j = 0; j < 8; j++) key[j] ^= mix(t * 1024 + i * 8 + j), rank[j] = own(key[j] >> 28)++;
    __syncthreads();
    unsigned below[rows], sum = 0;
    for (int j = 0; j < rows; j++) below[j] = sum, sum += counts[i * rows + j];
    unsigned scan = sum;
    for (int d = 1; d < 32; d *= 2)
      if (const unsigned v = __shfl_up_sync(~0u, scan, d); i % 32 >= d) scan += v;
    if (i % 32 == 31) totals[i / 32] = scan;
    __syncthreads();
    for (int w = 0; w < 3; w++) scan += w < i / 32 ? totals[w] : 0;
    for (int j = 0; j < rows; j++) counts[i * rows + j] = scan - sum + below[j];
    __syncthreads();
    for (int j = 0; j < 8; j++) out[t * 1024 + own(key[j] >> 28) + rank[j]] = key[j];
  }
}
PAIR(radix_pass, unsigned)

// A layer of 5 taps and 32 channels is run by mma over n pieces of 128 samples from cp.async. Block 256.
template <bool cured>
__device__ void conv_layer(uint4* out, const uint4* in, int n) {
  __shared__ uint4 samples[2][132][4 + cured], weights[160][4 + cured];
  const int i = threadIdx.x, lane = i % 32, warp = i / 32;
  const auto fetch = [&](int stage, int t) {
    if (t < n)
      for (int k = i; k < 528; k += 256)
        __pipeline_memcpy_async(&samples[stage][k / 4][k % 4], in + 640 + t * 512 + k, 16);
    __pipeline_commit();
  };
  const auto load = [](unsigned* r, const uint4* p) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3},[%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(unsigned(__cvta_generic_to_shared(p)))
                 : "memory");
  };
  fetch(0, blockIdx.x);
  for (int k = i; k < 640; k += 256) weights[k / 4][k % 4] = in[k];
  for (int t = blockIdx.x, stage = 0; t < n; t += gridDim.x, stage ^= 1) {
    __pipeline_wait_prior(0);
    __syncthreads();
    fetch(stage ^ 1, t + gridDim.x);
    float c[4][4] = {};
#pragma unroll
    for (int tap = 0; tap < 5; tap++) {
      unsigned a[2][4], b[4];
      for (int k = 0; k < 2; k++) load(a[k], &samples[stage][warp * 16 + lane % 16 + tap][k * 2 + lane / 16]);
#pragma unroll
      for (int j = 0; j < 4; j++) {
        load(b, &weights[tap * 32 + j * 8 + lane % 8][lane / 8]);
        for (int k = 0; k < 2; k++)
          asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
              "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
              : "+f"(c[j][0]), "+f"(c[j][1]), "+f"(c[j][2]), "+f"(c[j][3])
              : "r"(a[k][0]), "r"(a[k][1]), "r"(a[k][2]), "r"(a[k][3]), "r"(b[2 * k]), "r"(b[2 * k + 1]));
      }
    }
    for (int j = 0; j < 4; j++)
      for (int h = 0; h < 2; h++)
        ((half2*)out)[(t * 128 + warp * 16 + h * 8 + lane / 4) * 16 + j * 4 + lane % 4] =
            __floats2half2_rn(fmaxf(c[j][2 * h], 0), fmaxf(c[j][2 * h + 1], 0));
  }
}
PAIR(conv_layer, uint4)

// Each thread prices one option of n groups at 32 volatilities by the Black-Scholes formula. Block 160.
template <bool cured>
__device__ void black_scholes(float* out, const float* in, int n) {
  __shared__ float prices[160][32 + cured];
  const int i = threadIdx.x;
  const auto normal = [](float d) {
    const float k = __fdividef(1, 1 + .2316419f * fabsf(d));
    const float tail =
        .39894228f * __expf(-.5f * d * d) * k *
        (.31938153f + k * (-.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
    return d > 0 ? 1 - tail : tail;
  };
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    const float4 option = ((const float4*)in)[t * 160 + i];
    const float spot = option.x + 30, strike = option.y + 25, years = option.z + 1, rate = option.w + .02f;
    const float drift = __logf(spot / strike) + rate * years, present = strike * __expf(-rate * years);
#pragma unroll 2
    for (int j = 0; j < 32; j++) {
      const float spread = (.1f + .01f * j) * sqrtf(years), d = __fdividef(drift, spread) + .5f * spread;
      prices[i][j] = spot * normal(d) - present * normal(d - spread);
    }
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < 160; j += 5) out[t * 5120 + j * 32 + i] = prices[j + i / 32][i % 32];
    __syncthreads();
  }
}
PAIR(black_scholes, float)

// This finds the squared gradient in n spectral elements of 8 x 8 x 8 doubles, a pillar a thread. Block 8,8.
template <bool cured>
__device__ void spectral_gradient(double* out, const double* in, int n) {
  __shared__ double derivative[8][8 + cured], layer[8][8 + cured];
  const int x = threadIdx.x, y = threadIdx.y, i = y * 8 + x;
  derivative[y][x] = in[i];
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    double pillar[8];
    for (int z = 0; z < 8; z++) pillar[z] = in[64 + t * 512 + z * 64 + i];
#pragma unroll
    for (int z = 0; z < 8; z++) {
      layer[y][x] = pillar[z];
      __syncthreads();
      double r = 0, s = 0, u = 0;
      for (int k = 0; k < 8; k++)
        r += derivative[x][k] * layer[y][k], s += derivative[y][k] * layer[k][x],
            u += derivative[z][k] * pillar[k];
      out[t * 512 + z * 64 + i] = r * r + s * s + u * u;
      __syncthreads();
    }
  }
}
PAIR(spectral_gradient, double)

// The Floyd-Warshall method finds all shortest paths in n graphs of 32 nodes, a row a lane. Block 32,8.
template <bool cured>
__device__ void shortest_paths(int* out, const int* in, int n) {
  __shared__ int d[32][32 + cured];
  const int x = threadIdx.x, y = threadIdx.y;
  for (int t = blockIdx.x; t < n; t += gridDim.x) {
    int own[4];
    for (int j = 0; j < 4; j++) {
      const int k = t * 1024 + (j * 8 + y) * 32 + x;
      d[x][j * 8 + y] = own[j] = x == j * 8 + y ? 0 : in[k] + (mix(k) >> 24);
    }
    for (int k = 0; k < 32; k++) {
      __syncthreads();
      const int via = d[x][k];
      for (int j = 0; j < 4; j++) {
        const int column = j * 8 + y;
        own[j] = min(own[j], via + d[k][column]);
        if ((x == k + 1 && column != k) || (column == k + 1 && x != k)) d[x][column] = own[j];
      }
    }
    for (int j = 0; j < 4; j++) out[t * 1024 + (j * 8 + y) * 32 + x] = own[j];
    __syncthreads();
  }
}
PAIR(shortest_paths, int)

// Atomics spread the charges of n particles, sorted by column, over the corners of their cells. Block 384.
template <bool cured>
__device__ void deposit(int* out, const int* in, int n) {
  __shared__ int mesh[33][32 + cured];
  for (int k = threadIdx.x; k < 33 * 32; k += 384) mesh[k / 32][k % 32] = 0;
  __syncthreads();
  for (unsigned k = blockIdx.x * 384 + threadIdx.x; k < n; k += gridDim.x * 384) {
    const int2 particle = ((const int2*)in)[k];
    const unsigned x = k / 32 % 31, y = k % 32, place = particle.x ^ mix(k);
    const int charge = particle.y + 1, u = place >> 28, v = place >> 24 & 15;
    atomicAdd(&mesh[y][x], charge * (16 - u) * (16 - v));
    atomicAdd(&mesh[y][x + 1], charge * u * (16 - v));
    atomicAdd(&mesh[y + 1][x], charge * (16 - u) * v);
    atomicAdd(&mesh[y + 1][x + 1], charge * u * v);
  }
  __syncthreads();
  for (int k = threadIdx.x; k < 33 * 32; k += 384) atomicAdd(&out[k], mesh[k / 32][k % 32]);
}
PAIR(deposit, int)

// A 5 x 5 Gaussian halves an image to n rows; the cure keeps odd and even columns apart. Block 32,8.
template <bool cured>
__device__ void pyramid(float* out, const float* in, int n) {
  __shared__ float s[19][cured ? 82 : 67];
  const auto at = [](unsigned x) { return cured ? x / 2 + x % 2 * 48 : x; };
  const int x = threadIdx.x, y = threadIdx.y, pitch = gridDim.x * 64 + 32;
  for (int y0 = blockIdx.y * 8; y0 < n; y0 += gridDim.y * 8) {
    for (int r = y; r < 19; r += 8)
      for (int c = x; c < 67; c += 32) s[r][at(c)] = in[(y0 * 2 + r) * pitch + blockIdx.x * 64 + c];
    __syncthreads();
    constexpr float weight[5] = {.0625f, .25f, .375f, .25f, .0625f};
    float sum = 0;
    for (int r = 0; r < 5; r++)
      for (int c = 0; c < 5; c++) sum += weight[r] * weight[c] * s[y * 2 + r][at(x * 2 + c)];
    out[((y0 + y) * gridDim.x + blockIdx.x) * 32 + x] = sum;
    __syncthreads();
  }
}
PAIR(pyramid, float)

// Each thread runs one channel of n samples through a cascade of 12 biquad filters. Block 64.
template <bool cured>
__device__ void equaliser(float* out, const float* in, int n) {
  __shared__ float s[64][32 + cured];
  const int i = threadIdx.x, first = (blockIdx.x * 64 + i / 32) * n + i % 32;
  float p[12] = {}, q[12] = {};
  for (int t = 0; t < n; t += 32) {
#pragma unroll 16
    for (int j = 0; j < 64; j += 2) s[j + i / 32][i % 32] = in[first + j * n + t];
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < 32; k++) {
      float v = s[i][k];
#pragma unroll
      for (int f = 0; f < 12; f++) {
        const float w = (.2f + .01f * f) * v + p[f];
        p[f] = .4f * v + q[f] + (.6f - .02f * f) * w;
        q[f] = .2f * v - .3f * w;
        v = w;
      }
      s[i][k] = v;
    }
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < 64; j += 2) out[first + j * n + t] = s[j + i / 32][i % 32];
  }
}
PAIR(equaliser, float)

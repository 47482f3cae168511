// Kernels of other kinds, written before the SASS interpreter. Each takes (out, in, n).
#include <cuda_fp16.h>
#include <mma.h>

#include <cub/block/block_merge_sort.cuh>

/// Any bits as a number from -1 to 1.
__device__ float unit(unsigned bits) { return static_cast<int>(bits) * 0x1p-31F; }

/// One query a thread, with an online softmax over tiles of 32 keys.
extern "C" __global__ void attention(float* out, const unsigned* in, int n) {
  constexpr int d = 16;
  __shared__ float q[64][d + 1], k[32][d], v[32][d], scores[64][32];
  const int t = threadIdx.x;
  for (int i = t; i < 64 * d; i += 64) q[i / d][i % d] = unit(in[blockIdx.x * 64 * d + i]);
  float peak = -INFINITY, total = 0, sum[d] = {};
  for (int first = 0; first < n; first += 32) {
    __syncthreads();
    for (int i = t; i < 32 * d; i += 64) {
      k[i / d][i % d] = unit(in[(n + first) * d + i]);
      v[i / d][i % d] = unit(in[(2 * n + first) * d + i]);
    }
    __syncthreads();
    float next = peak;
#pragma unroll 1
    for (int j = 0; j < 32; ++j) {
      float dot = 0;
      for (int c = 0; c < d; ++c) dot += q[t][c] * k[j][c];
      scores[t][j] = first + j <= blockIdx.x * 64 + t ? dot * rsqrtf(n) : -INFINITY;
      next = fmaxf(next, scores[t][j]);
    }
    const float scale = expf(peak - next);
    total *= scale;
    for (float& each : sum) each *= scale;
#pragma unroll 1
    for (int j = 0; j < 32; ++j) {
      const float weight = __expf(scores[t][j] - next);
      total += weight;
      for (int c = 0; c < d; ++c) sum[c] += weight * v[j][c];
    }
    peak = next;
  }
  for (int c = 0; c < d; ++c) out[(blockIdx.x * 64 + t) * d + c] = sum[c] / total;
}

/// Radix 2, in place, on n points.
extern "C" __global__ void fft(float2* out, const uint2* in, int n) {
  extern __shared__ float2 points[];
  const int bits = 31 - __clz(n);
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    points[__brev(i) >> (32 - bits)] = {unit(in[i].x), unit(in[i].y)};
  for (int half = 1; half < n; half *= 2) {
    __syncthreads();
    for (int i = threadIdx.x; i < n / 2; i += blockDim.x) {
      const int low = i / half * 2 * half + i % half;
      float s, c;
      sincosf(-3.14159265F * (i % half) / half, &s, &c);
      const float2 a = points[low], b = points[low + half];
      const float2 turned{b.x * c - b.y * s, b.x * s + b.y * c};
      points[low] = {a.x + turned.x, a.y + turned.y};
      points[low + half] = {a.x - turned.x, a.y - turned.y};
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = points[i];
}

extern "C" __global__ void bitonic_sort(float* out, const unsigned* in, int n) {
  __shared__ float keys[256];
  const int t = threadIdx.x;
  keys[t] = unit(in[blockIdx.x * n + t]);
  __syncthreads();
  for (int size = 2; size <= n; size *= 2) {
    for (int step = size / 2; step > 0; step /= 2) {
      const int other = t ^ step;
      if (other > t && (keys[t] > keys[other]) == ((t & size) == 0)) {
        const float kept = keys[t];
        keys[t] = keys[other];
        keys[other] = kept;
      }
      __syncthreads();
    }
  }
  out[blockIdx.x * n + t] = keys[t];
}

struct Less {
  __device__ bool operator()(long long a, long long b) const { return a < b; }
};

extern "C" __global__ void merge_sort(long long* out, const long long* in, int n) {
  using Sort = cub::BlockMergeSort<long long, 128, 3>;
  __shared__ Sort::TempStorage storage;
  long long keys[3];
  for (int i = 0; i < 3; ++i) keys[i] = in[threadIdx.x * 3 + i] % n;
  Sort(storage).Sort(keys, Less{});
  for (int i = 0; i < 3; ++i) out[threadIdx.x * 3 + i] = keys[i];
}

/// A work-efficient scan of flags, which then compacts the elements that have one.
extern "C" __global__ void scan_compact(unsigned short* out, const unsigned short* in, int n) {
  __shared__ int places[512];
  __shared__ unsigned short kept[512];
  const int t = threadIdx.x;
  for (int i = t; i < n; i += n / 2) places[i] = in[i] % 3 == 0, kept[i] = 0;
  int stride = 1;
  for (int active = n / 2; active > 0; active /= 2, stride *= 2) {
    __syncthreads();
    if (t < active) places[stride * (2 * t + 2) - 1] += places[stride * (2 * t + 1) - 1];
  }
  if (t == 0) places[n - 1] = 0;
  for (int active = 1; active < n; active *= 2) {
    stride /= 2;
    __syncthreads();
    if (t >= active) continue;
    const int left = stride * (2 * t + 1) - 1, right = left + stride, carried = places[left];
    places[left] = places[right];
    places[right] += carried;
  }
  __syncthreads();
  for (int i = t; i < n; i += n / 2) {
    if (in[i] % 3 == 0) kept[places[i]] = in[i];
  }
  __syncthreads();
  for (int i = t; i < n; i += n / 2) out[i] = kept[i];
}

extern "C" __global__ void wmma_gemm(float* out, const __half* in, int n) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half a[32][32], b[32][40];
  __shared__ __align__(32) float c[32][32];
  const int t = threadIdx.x, row = t / 64 * 16, column = t / 32 % 2 * 16;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int first = 0; first < n; first += 32) {
    for (int i = t; i < 32 * 32; i += 128) {
      a[i / 32][i % 32] = in[i / 32 * n + first + i % 32];
      b[i / 32][i % 32] = in[(32 + first + i / 32) * n + i % 32];
    }
    __syncthreads();
    for (int k = 0; k < 32; k += 16) {
      fragment<matrix_a, 16, 16, 16, __half, row_major> left;
      fragment<matrix_b, 16, 16, 16, __half, row_major> right;
      load_matrix_sync(left, &a[row][k], 32);
      load_matrix_sync(right, &b[k][column], 40);
      mma_sync(sum, left, right, sum);
    }
    __syncthreads();
  }
  store_matrix_sync(&c[row][column], sum, 32, mem_row_major);
  __syncthreads();
  for (int i = t; i < 32 * 32; i += 128) out[i] = c[i / 32][i % 32] > 0 ? c[i / 32][i % 32] : 0;
}

__constant__ signed char taps[5][2] = {{0, 0}, {-2, 1}, {2, -1}, {1, 2}, {-1, -2}};

__device__ __noinline__ float sample(const float* tile, int width, int x, int y) {
  return tile[y * width + x];
}

/// A sparse filter over a tile whose width is known only at run time.
extern "C" __global__ void convolution(float* out, const unsigned* in, int n) {
  extern __shared__ float tile[];
  const int width = blockDim.x + 4, height = blockDim.y + 4;
  for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < width * height; i += blockDim.x * blockDim.y) {
    const int x = blockIdx.x * blockDim.x + i % width - 2, y = blockIdx.y * blockDim.y + i / width - 2;
    tile[i] = x >= 0 && y >= 0 && x < n && y < n ? unit(in[y * n + x]) : 0;
  }
  __syncthreads();
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  float sum = 0;
  for (const auto& tap : taps) sum += sample(tile, width, threadIdx.x + 2 + tap[0], threadIdx.y + 2 + tap[1]);
  out[y * n + x] = sum;
}

/// Edit distance along anti-diagonals, then a walk back through the table.
extern "C" __global__ void alignment(int* out, const unsigned char* in, int n) {
  __shared__ short table[65][65];
  __shared__ unsigned char a[64], b[64];
  const int t = threadIdx.x;
  a[t] = in[t] & 3, b[t] = in[64 + t] & 3;
  table[0][t + 1] = table[t + 1][0] = t + 1;
  if (t == 0) table[0][0] = 0;
  for (int diagonal = 0; diagonal < 2 * n - 1; ++diagonal) {
    __syncthreads();
    const int j = diagonal - t;
    if (t < n && j >= 0 && j < n)
      table[t + 1][j + 1] = min(table[t][j] + (a[t] != b[j]), min(table[t][j + 1], table[t + 1][j]) + 1);
  }
  __syncthreads();
  int i = min(t + 1, n), j = n, steps = 0;
  for (; i > 0 && j > 0; ++steps) {
    if (table[i][j] == table[i - 1][j] + 1) {
      --i;
    } else if (table[i][j] == table[i][j - 1] + 1) {
      --j;
    } else {
      --i, --j;
    }
  }
  out[t] = steps;
}

/// Each warp has bins of its own, so the compare-and-swap loops do not race.
extern "C" __global__ void weighted_histogram(float* out, const unsigned* in, int n) {
  __shared__ float bins[4][64];
  float* const mine = bins[threadIdx.x / 32];
  for (int i = threadIdx.x % 32; i < 64; i += 32) mine[i] = 0;
  __syncwarp();
  for (int i = threadIdx.x; i < n; i += 128)
    atomicAdd(&mine[min(63, static_cast<int>(sqrtf(fabsf(unit(in[i]))) * 64))], unit(in[n + i]));
  __syncthreads();
  if (threadIdx.x < 64)
    out[threadIdx.x] =
        bins[0][threadIdx.x] + bins[1][threadIdx.x] + bins[2][threadIdx.x] + bins[3][threadIdx.x];
}

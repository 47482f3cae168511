// Hopper's mbarriers, TMA and wgmma.
#include "../../samples/hopper/async.cuh"
#include "probe.cuh"

#define MAP_PROBE(name) extern "C" __global__ void name(ARGS(unsigned))

extern __shared__ __align__(1024) char space[];

PROBE(mbarrier_phases) {
  __shared__ u64 bar;
  if (threadIdx.x == 0) init(&bar, blockDim.x);
  __syncthreads();
  TURNS arrive(&bar), wait(&bar, turn % 2);
}

PROBE(mbarrier_tests) {
  __shared__ u64 bar;
  if (threadIdx.x == 0) init(&bar, 1);
  __syncthreads();
  TURNS wait(&bar, 1);
}

// One thread and the other warps wake each other in turn.
PROBE(mbarrier_handover) {
  __shared__ u64 full, empty;
  if (threadIdx.x == 0) init(&full, 1), init(&empty, blockDim.x - 32);
  __syncthreads();
  if (threadIdx.x == 0) TURNS arrive(&full), wait(&empty, turn % 2);
  if (threadIdx.x >= 32) TURNS wait(&full, turn % 2), arrive(&empty);
}

PROBE(global_proxy_fence) { TURNS publish(); }
PROBE(store_and_proxy_fence) {
  TURNS out[(turn * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x] = m, publish();
}
PROBE(proxy_fence) { TURNS asm volatile("fence.proxy.async.shared::cta;" :: : "memory"); }

// One thread keeps `stages` copies in flight.
template <int stages, class Copy>
__device__ void loads(int n, int bytes, Copy copy) {
  __shared__ u64 full[stages];
  if (threadIdx.x != 0) return;
  UNROLLED(i, stages) init(full + i, 1);
  publish();
  TURNS UNROLLED(i, stages) {
    wait(full + i, turn % 2 ^ 1);
    expect(full + i, bytes);
    copy(space + i * bytes, (turn * stages + i) * gridDim.x + blockIdx.x, full + i);
  }
  UNROLLED(i, stages) wait(full + i, n % 2 ^ 1);
}

#define BULK_LOADS(name, stages)                                                                         \
  PROBE(name) {                                                                                          \
    loads<stages>(n, m,                                                                                  \
                  [&](void* to, int piece, u64* bar) { load_bytes(to, in + piece * (m / 4), m, bar); }); \
  }
BULK_LOADS(bulk_load, 1)
BULK_LOADS(bulk_load_by_8, 8)

// Boxes of 64 rows, from a tensor of 4,096 floats a row.
#define TILE_LOADS(name, stages, width)                                       \
  MAP_PROBE(name) {                                                           \
    loads<stages>(n, 64 * 4 * width, [&](void* to, unsigned tile, u64* bar) { \
      load_tile(to, map, tile* width % 4096, tile * width / 4096 * 64, bar);  \
    });                                                                       \
  }
TILE_LOADS(tile_load, 1, 32)
TILE_LOADS(tile_load_by_8, 8, 32)
TILE_LOADS(narrow_tile_load_by_8, 8, 8)

// Each warp loads the same two pieces again and again. One thread alone cannot keep TMA busy.
template <class Copy>
__device__ void warp_loads(int n, int bytes, Copy copy) {
  __shared__ u64 full[8][2];
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (threadIdx.x % 32 != 0) return;
  UNROLLED(i, 2) init(full[warp] + i, 1);
  TURNS UNROLLED(i, 2) {
    wait(full[warp] + i, turn % 2 ^ 1);
    expect(full[warp] + i, 4 * bytes);
    UNROLLED(j, 4) copy(space + warp * 16384, warp * 2 + j % 2, full[warp] + i);
  }
  UNROLLED(i, 2) wait(full[warp] + i, n % 2 ^ 1);
}

PROBE(bulk_load_rate) {
  warp_loads(n, m, [&](void* to, int piece, u64* bar) { load_bytes(to, in + piece * (m / 4), m, bar); });
}

// The boxes start `shift` floats into a line.
#define TILE_RATE(width, height, shift)                                                               \
  MAP_PROBE(tile_rate_##width##x##height##_at_##shift) {                                              \
    warp_loads(n, 4 * width * height,                                                                 \
               [&](void* to, int tile, u64* bar) { load_tile(to, map, tile * 96 + shift, 0, bar); }); \
  }
TILE_RATE(32, 8, 0)
TILE_RATE(8, 64, 0)
TILE_RATE(64, 32, 0)
TILE_RATE(64, 32, 4)
TILE_RATE(64, 32, 8)
TILE_RATE(68, 32, 0)
TILE_RATE(72, 32, 0)
TILE_RATE(72, 32, 28)

PROBE(bulk_store_rate) {
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (threadIdx.x % 32 != 0) return;
  TURNS {
    UNROLLED(i, 4)
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0],[%1],%2;" ::"l"(
                     out + ((turn * 4 + i) * 8 + warp) * (m / 4)),
                 "r"(at(space)), "r"(m)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 1;" ::: "memory");
  }
}

MAP_PROBE(tile_store) {
  if (threadIdx.x == 0) TURNS store_tile(space, map, turn % 128 * 32, turn / 128 * 64);
}

#define BULK_STORES(name, wait)                                                                   \
  PROBE(name) {                                                                                   \
    if (threadIdx.x == 0)                                                                         \
      TURNS asm volatile(                                                                         \
          "cp.async.bulk.global.shared::cta.bulk_group [%0],[%1],%2; cp.async.bulk.commit_group;" \
          "cp.async.bulk." wait ";" ::"l"(out + turn * (m / 4)),                                  \
          "r"(at(space)), "r"(m) : "memory");                                                     \
  }
BULK_STORES(bulk_store_read, "wait_group.read 0")
BULK_STORES(bulk_store_done, "wait_group 0")

// Groups of `count` wgmma, of which `pending` stay in flight.
#define MULTIPLY(FORM, N, TAIL, count, pending)                                                   \
  ACCUMULATORS(N);                                                                                \
  const u64 a = operand(space, 128, 16, 1024), b = operand(space + 8192, 128, 16, 1024);          \
  TURNS {                                                                                         \
    mma_begin();                                                                                  \
    UNROLLED(j, count) FORM(N, F16, a, b, TAIL);                                                  \
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned " #pending ";"); \
  }                                                                                               \
  asm volatile("wgmma.wait_group.sync.aligned 0;");                                               \
  float v[N / 2];                                                                                 \
  fetch<N / 2>(v);                                                                                \
  out[threadIdx.x] = v[0] + v[N / 2 - 1]

// Warps past the first m do arithmetic.
#define GROUPS(name, FORM, N, TAIL, count, pending)       \
  PROBE(name) {                                           \
    if (__shfl_sync(~0u, threadIdx.x / 32, 0) < m) {      \
      MULTIPLY(FORM, N, TAIL, count, pending);            \
    } else {                                              \
      float x[4] = {1.f * m, 2.f * m, 3.f * m, 4.f * m};  \
      TURNS UNROLLED(j, count* N / 2) chain<1>(x[j % 4]); \
      KEEP(x[0] + x[1] + x[2] + x[3]);                    \
    }                                                     \
  }
GROUPS(wgmma_16, MMA, 16, ",0,0", 1, 0)
GROUPS(wgmma_64, MMA, 64, ",0,0", 1, 0)
GROUPS(wgmma_256, MMA, 256, ",0,0", 1, 0)
GROUPS(wgmma_64_by_4, MMA, 64, ",0,0", 4, 0)
GROUPS(wgmma_128_by_4, MMA, 128, ",0,0", 4, 0)
GROUPS(wgmma_64_by_4_ahead, MMA, 64, ",0,0", 4, 1)
GROUPS(wgmma_128_by_4_ahead, MMA, 128, ",0,0", 4, 1)
GROUPS(wgmma_registers, MMA_REGISTERS, 64, ",0", 1, 0)
GROUPS(wgmma_registers_by_4, MMA_REGISTERS, 128, ",0", 4, 0)

// The first warpgroup keeps the tensor cores busy for 256 cycles a turn. The other makes m x 64 steps
// meanwhile.
#define BESIDE_WGMMA(name, N, step)                                                  \
  PROBE(name) {                                                                      \
    if (__shfl_sync(~0u, threadIdx.x / 128, 0) == 0) {                               \
      MULTIPLY(MMA, N, ",0,0", 512 / N, 1);                                          \
    } else {                                                                         \
      float x[8];                                                                    \
      UNROLLED(j, 8) x[j] = threadIdx.x + j;                                         \
      _Pragma("unroll 1") for (int i = 0; i < n * m / 4; i++) UNROLLED(j, 256) step; \
      KEEP(x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7]);                   \
    }                                                                                \
  }
BESIDE_WGMMA(wgmma_beside_adds, 128, asm volatile("add.rn.f32 %0,%0,1.0;" : "+f"(x[j % 8])))
BESIDE_WGMMA(narrow_wgmma_beside_adds, 64, asm volatile("add.rn.f32 %0,%0,1.0;" : "+f"(x[j % 8])))
BESIDE_WGMMA(wgmma_beside_fmas, 128,
             asm volatile("fma.rn.f32 %0,%1,%2,%0;" : "+f"(x[j % 8]) : "f"(x[(j + 1) % 8]),
                          "f"(x[(j + 2) % 8])))
BESIDE_WGMMA(wgmma_beside_maxima, 128,
             asm volatile("max.f32 %0,%0,%1;" : "+f"(x[j % 8]) : "f"(x[(j + 3) % 8])))

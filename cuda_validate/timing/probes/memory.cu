// L1, L2 and DRAM. The buffers hold zeros, so adding what was loaded to an address only orders the loads.
#include "probe.cuh"

// Dependent loads, with the lanes m words apart. The first always reads the same words, and the others new
// ones.
PROBE(chase_in_place) {
  unsigned at = threadIdx.x * m;
  TURNS UNROLLED(i, 4) at += in[at];
  KEEP(at);
}

PROBE(chase) {
  unsigned at = threadIdx.x * m;
  TURNS at += in[at] + blockDim.x * max(m, 1);
  KEEP(at);
}

// Each step waits for all warps.
PROBE(chase_together) {
  __shared__ volatile unsigned s[1024];
  TURNS s[threadIdx.x] = in[turn * blockDim.x + threadIdx.x], __syncthreads();
}

// Whether hits wait behind another warp's misses. The second warp makes m hits for each miss of the first.
PROBE(hits_beside_misses) {
  unsigned at = threadIdx.x + 32;
  if (threadIdx.x < 32)
    TURNS at += in[at] + 1024;
  else
    for (int i = 0; i < n * m; i++) at += in[at];
  KEEP(at);
}

// A ring of m KiB, read again and again.
PROBE(chase_ring) {
  unsigned at = threadIdx.x;
  TURNS {
    at += in[at] + blockDim.x;
    if (at >= m * 256) at -= m * 256;
  }
  KEEP(at);
}

// Independent hits, with the lanes m elements apart.
template <class T>
__device__ void hits(unsigned* out, const T* in, int n, int m) {
  unsigned sum = 0;
  in += threadIdx.x % 32 * m;
  TURNS {
    UNROLLED(i, 8) sum |= all_words(in[i * 1024 / sizeof(T)]);
    in += sum;
  }
  KEEP(sum);
}
PROBE(hits_4) { hits(out, in, n, m); }
PROBE(hits_16) { hits(out, (const uint4*)in, n, m); }

// All warps of the grid stream through memory, with `batch` loads in flight and the lanes m elements apart.
template <class T, int batch>
__device__ void reads(unsigned* out, const T* in, int n, int m) {
  const unsigned step = gridDim.x * blockDim.x * m;
  unsigned at = (blockIdx.x * blockDim.x + threadIdx.x) * m;
  TURNS {
    unsigned sum = 0;
    UNROLLED(i, batch) sum |= all_words(in[at + i * step]);
    at += sum + batch * step;
  }
  KEEP(at);
}
PROBE(read_4) { reads<unsigned, 1>(out, in, n, m); }
PROBE(read_4_by_8) { reads<unsigned, 8>(out, in, n, m); }
PROBE(read_16) { reads<uint4, 1>(out, (const uint4*)in, n, m); }
PROBE(read_16_by_4) { reads<uint4, 4>(out, (const uint4*)in, n, m); }

// Each block reads 64 KiB past L1, again and again. Runs of m blocks read the same ones.
PROBE(read_l2) {
  const uint4* from = (const uint4*)in + blockIdx.x / m * 4096 + threadIdx.x;
  TURNS {
    unsigned sum = 0;
    UNROLLED(i, 4) sum |= all_words(__ldcg(from + i * 1024));
    from += sum;
  }
  KEEP((size_t)from);
}

template <class T>
__device__ void writes(T* out, int n, int m) {
  const unsigned step = gridDim.x * blockDim.x * m;
  TURNS out[(blockIdx.x * blockDim.x + threadIdx.x) * m + turn * step] = T{};
}
PROBE(write_4) { writes(out, n, m); }
PROBE(write_16) { writes((uint4*)out, n, m); }

// Each block writes the same 64 KiB of its own again and again.
PROBE(write_l2) {
  TURNS UNROLLED(i, 4) __stcg((uint4*)out + blockIdx.x * 4096 + i * 1024 + threadIdx.x, uint4{});
}

// Each sector is written in two halves.
PROBE(write_halves) {
  TURNS UNROLLED(i, 2)((uint4*)out)[((turn * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x) * 2 + i] =
      uint4{};
}

// Runs of `lanes` lanes write m bytes apart, and the warp's next stores fill the gaps, two at a time.
template <int lanes, class T>
__device__ void pieces(T* out, int n, int m) {
  const int lane = threadIdx.x % 32, pitch = m / sizeof(T);
  out += (blockIdx.x * blockDim.x + threadIdx.x) / 32 * (32 / lanes) * pitch + lane / lanes * pitch +
         lane % lanes;
  TURNS {
    _Pragma("unroll 2") for (int i = 0; i < pitch; i += lanes) out[i] = T{};
    out += gridDim.x * blockDim.x / lanes * pitch;
  }
}
PROBE(write_pieces_4) { pieces<1>(out, n, m); }
PROBE(write_pieces_8) { pieces<2>(out, n, m); }
PROBE(write_pieces_16) { pieces<4>(out, n, m); }
PROBE(write_pieces_32) { pieces<8>(out, n, m); }
PROBE(write_wide_pieces_16) { pieces<1>((uint4*)out, n, m); }

// Each block walks along its own rows of a matrix, m words at a time, with 8 loads in flight.
PROBE(read_rows) {
  const unsigned rows = blockDim.x / m, pitch = n * m;
  unsigned at = (blockIdx.x * 8 * rows + threadIdx.x / m) * pitch + threadIdx.x % m;
  TURNS {
    unsigned sum = 0;
    UNROLLED(i, 8) sum |= in[at + i * rows * pitch];
    at += sum + m;
  }
  KEEP(at);
}

template <class T>
__device__ void copies(T* out, const T* in, int n) {
  TURNS {
    const unsigned at = (turn * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    out[at] = in[at];
  }
}
PROBE(copy_4) { copies(out, in, n); }
PROBE(copy_16) { copies((uint4*)out, (const uint4*)in, n); }

// A warp's loads beside other warps' stores.
PROBE(read_beside_writes) {
  unsigned at = threadIdx.x;
  if (threadIdx.x < 32)
    TURNS at += in[at] + 32;
  else
    TURNS UNROLLED(i, 4)((uint4*)out)[(turn * 4 + i) * 1024 + threadIdx.x] = uint4{};
  KEEP(at);
}

// Global loads beside shared ones that have m-way conflicts.
PROBE(read_beside_banks) {
  __shared__ volatile unsigned s[1024];
  unsigned at = threadIdx.x;
  if (threadIdx.x < 32)
    TURNS at += in[at] + 32;
  else
    TURNS UNROLLED(i, 4) at += s[threadIdx.x * m % 1024];
  KEEP(at);
}

#define ASYNC_COPIES(name, form, bytes, batch)                                                   \
  PROBE(name) {                                                                                  \
    __shared__ uint4 s[2048];                                                                    \
    const unsigned to = __cvta_generic_to_shared(s) + threadIdx.x * bytes;                       \
    const char* from = (const char*)in + threadIdx.x * bytes;                                    \
    TURNS {                                                                                      \
      UNROLLED(i, batch)                                                                         \
      asm volatile("cp.async." form ".shared.global [%0],[%1]," #bytes ";" ::"r"(to + i * 8192), \
                   "l"(from + (turn * batch + i) * blockDim.x * bytes * m));                     \
      asm volatile("cp.async.commit_group; cp.async.wait_group 0;");                             \
    }                                                                                            \
  }
ASYNC_COPIES(async_past_l1, "cg", 16, 1)
ASYNC_COPIES(async_past_l1_by_4, "cg", 16, 4)
ASYNC_COPIES(async_4, "ca", 4, 1)
ASYNC_COPIES(async_4_by_4, "ca", 4, 4)
ASYNC_COPIES(async_16_by_4, "ca", 16, 4)

PROBE(local_chase) {
  volatile unsigned own[16];
  UNROLLED(i, 16) own[i] = 0;
  unsigned at = m;
  TURNS UNROLLED(i, 4) at = own[at];
  KEEP(at);
}

PROBE(shared_atomic_chain) {
  __shared__ unsigned s[1024];
  unsigned x = m;
  TURNS UNROLLED(i, 4) x = atomicAdd(s + threadIdx.x, x);
  KEEP(x);
}

PROBE(global_atomic_chain) {
  unsigned x = m;
  TURNS x = atomicAdd(out + threadIdx.x, x);
  KEEP(x);
}

// The threads of the whole grid add to m words.
PROBE(global_adds) { TURNS atomicAdd((float*)out + (blockIdx.x * blockDim.x + threadIdx.x) % m, 1.f); }

// Blocks stream through the same data in groups: runs of m blocks, or with a negative m, every -m-th block.
PROBE(read_together) {
  const uint4* from = (const uint4*)in + (m > 0 ? blockIdx.x / m : blockIdx.x % -m) * n * 1024 + threadIdx.x;
  TURNS {
    unsigned sum = 0;
    UNROLLED(i, 4) sum |= all_words(__ldcg(from + i * 256));
    from += sum + 1024;
    __syncthreads();
  }
  KEEP((size_t)from);
}

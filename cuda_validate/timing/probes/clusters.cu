// The barriers of clusters, where clusters fit, and the link between their blocks.
#include <cooperative_groups.h>

#include "probe.cuh"

#define CLUSTER_PROBE(name, size) \
  extern "C" __global__ void __cluster_dims__(size) name(unsigned* out, const unsigned* in, int n, int m)

CLUSTER_PROBE(cluster_barriers, 2) {
  TURNS asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
}
CLUSTER_PROBE(cluster_syncs, 2) { TURNS cooperative_groups::this_cluster().sync(); }
CLUSTER_PROBE(short_clusters, 4) {
  float x = blockIdx.x + threadIdx.x;
  TURNS chain<24>(x);
  KEEP(x);
}

CLUSTER_PROBE(remote_chase, 2) {
  __shared__ unsigned s[1024];
  const auto cluster = cooperative_groups::this_cluster();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = 0;
  cluster.sync();
  const volatile unsigned* other = cluster.map_shared_rank(s, cluster.block_rank() ^ 1);
  unsigned place = threadIdx.x * m % 1024;
  TURNS place += other[place];
  cluster.sync();
  KEEP(place);
}

__device__ void busy(unsigned* out, int n, int m) {
  float x[4] = {1.f * m, 2.f * m, 3.f * m, 4.f * m};
  TURNS UNROLLED(i, 128) chain<1>(x[i % 4]);
  KEEP(x[0] + x[1] + x[2] + x[3]);
}

// With a grid that nearly fills the GPU, these show how many SMs take clusters.
CLUSTER_PROBE(busy_clusters_of_2, 2) { busy(out, n, m); }
CLUSTER_PROBE(busy_clusters_of_4, 4) { busy(out, n, m); }
CLUSTER_PROBE(busy_clusters_of_8, 8) { busy(out, n, m); }

// Each block reads its neighbour's shared memory, so each also answers.
template <class T>
__device__ void remote_reads(unsigned* out, int n) {
  __shared__ T s[1024];
  UNROLLED(i, 4) s[i * 256 + threadIdx.x] = T{};
  const auto cluster = cooperative_groups::this_cluster();
  cluster.sync();
  const T* other = cluster.map_shared_rank(s, (cluster.block_rank() + 1) % 4) + threadIdx.x;
  TURNS {
    unsigned sum = 0;
    UNROLLED(i, 4) sum |= all_words(other[i * 256]);
    other += sum;
    asm volatile("" ::: "memory");
  }
  cluster.sync();
  KEEP((size_t)other);
}
CLUSTER_PROBE(remote_read_4, 4) { remote_reads<unsigned>(out, n); }
CLUSTER_PROBE(remote_read_16, 4) { remote_reads<uint4>(out, n); }

// The lanes add to a row of the neighbour (m = 0), to scattered words of it (1), or to those of all blocks
// (2).
CLUSTER_PROBE(remote_adds, 4) {
  __shared__ unsigned s[4096];
  const auto cluster = cooperative_groups::this_cluster();
  cluster.sync();
  const unsigned place = m > 0 ? (threadIdx.x + 1) * 0x9e3779b1u >> 20 : threadIdx.x;
  unsigned* other = cluster.map_shared_rank(s, (cluster.block_rank() + (m > 1 ? place / 7 : 1)) % 4) + place;
  TURNS UNROLLED(i, 4) atomicAdd(other, n);
  cluster.sync();
}

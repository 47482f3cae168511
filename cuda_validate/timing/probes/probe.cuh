// What the probes share. Each is a loop of n turns that one mechanism binds; m is a second size.
// nvcc -std=c++17 -arch=sm_90a -lineinfo -cubin FILE.cu
#pragma once

#define PROBE(name) extern "C" __global__ void name(unsigned* out, const unsigned* in, int n, int m)
#define TURNS _Pragma("unroll 1") for (int turn = 0; turn < n; turn++)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// A result is kept alive by a store. The test keeps that store out of the time.
#define KEEP(value) \
  if (n < 0) out[threadIdx.x] = (value)

// `count` dependent multiply-adds, which take 4 cycles each.
template <int count>
__device__ inline void chain(float& x) {
  UNROLLED(i, count) asm volatile("fma.rn.f32 %0,%0,%0,%0;" : "+f"(x));
}

__device__ inline unsigned all_words(const uint4& v) { return v.x | v.y | v.z | v.w; }
__device__ inline unsigned all_words(unsigned v) { return v; }

// A 64 x 64 tile of a GEMM in CuTe, with cp.async into two swizzled stages. It needs CUTLASS's headers.
#include <cute/tensor.hpp>

extern "C" __global__ void cute_gemm(float* out, const cute::half_t* in, int n) {
  using namespace cute;
  using Stages = decltype(tile_to_shape(
      composition(Swizzle<2, 3, 3>{}, Layout<Shape<_8, _32>, Stride<_32, _1>>{}), Shape<_64, _32, _2>{}));
  __shared__ __align__(128) half_t a[cosize_v<Stages>], b[cosize_v<Stages>];
  const auto tiles = [&](const half_t* matrix) {
    return local_tile(make_tensor(make_gmem_ptr(matrix), make_shape(_64{}, n), make_stride(n, _1{})),
                      Shape<_64, _32>{}, make_coord(0, _));
  };
  Tensor shared_a = make_tensor(make_smem_ptr(a), Stages{});
  Tensor shared_b = make_tensor(make_smem_ptr(b), Stages{});

  const auto fetcher = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, half_t>{},
                                       Layout<Shape<_32, _4>, Stride<_4, _1>>{}, Layout<Shape<_1, _8>>{});
  const auto mine = fetcher.get_slice(threadIdx.x);
  const auto fetch = [&](int step) {
    copy(fetcher, mine.partition_S(tiles(in))(_, _, _, step), mine.partition_D(shared_a)(_, _, _, step % 2));
    copy(fetcher, mine.partition_S(tiles(in + 64 * n))(_, _, _, step),
         mine.partition_D(shared_b)(_, _, _, step % 2));
    cp_async_fence();
  };

  const auto mma =
      make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2, _2>>{}, Tile<_32, _32, _16>{});
  const auto part = mma.get_slice(threadIdx.x);
  Tensor result = part.partition_C(make_tensor(make_gmem_ptr(out), Layout<Shape<_64, _64>>{}));
  Tensor sum = part.make_fragment_C(result);
  Tensor left = part.partition_fragment_A(shared_a(_, _, 0));
  Tensor right = part.partition_fragment_B(shared_b(_, _, 0));
  const auto load = [&](auto loader, auto from, auto& to) {
    const auto slice = loader.get_slice(threadIdx.x);
    copy(loader, slice.partition_S(from), slice.retile_D(to));
  };

  clear(sum);
  fetch(0);
  for (int step = 0; step < n / 32; ++step) {
    cp_async_wait<0>();
    __syncthreads();
    if (step + 1 < n / 32) fetch(step + 1);
    load(make_tiled_copy_A(Copy_Atom<SM75_U32x4_LDSM_N, half_t>{}, mma), shared_a(_, _, step % 2), left);
    load(make_tiled_copy_B(Copy_Atom<SM75_U32x4_LDSM_N, half_t>{}, mma), shared_b(_, _, step % 2), right);
    gemm(mma, left, right, sum);
  }
  copy(sum, result);
}

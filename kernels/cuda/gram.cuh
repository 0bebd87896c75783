// G = B'B for every slot. cuBLAS gives each product of a batch to a single block, which would leave most of
// the card idle while it runs down a long B. Here B is cut into segments, and only G's lower half is summed.
#pragma once

#include "kernels/cuda/cuda_device.cuh"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels::gpu {

/// How one G is shared out. It depends on B's shape alone.
struct GramLayout {
  /// A thread sums a square of G with this side.
  static constexpr int kTile = 4;
  /// How many packs of each vector are staged at a time.
  static constexpr int kPacks = 16;
  /// The odd one keeps neighbouring tiles in different banks.
  static constexpr int kStagedStride = kPacks + 1;
  /// Above this, a block has too few threads for the tiles, and G is large enough for cuBLAS.
  static constexpr Index kMostRank = 124;

  /// The tiles along G's side, and in its lower half.
  int side;
  int tiles;
  /// How many threads share a tile, each taking some of the packs.
  int slices = 1;
  Index segment_length;
  Index segments;

  GramLayout(Index rank, Index length)
      : side(static_cast<int>(divide_up(rank, kTile))), tiles(side * (side + 1) / 2) {
    constexpr Index kLeastLength = 256;
    constexpr Index kMostSegments = 256;
    constexpr int kUsualThreads = 256;
    while (2 * slices * tiles <= kUsualThreads && slices < kPacks) slices *= 2;
    segment_length = kLeastLength * divide_up(length, kLeastLength * kMostSegments);
    segments = divide_up(length, segment_length);
  }

  /// For one slot's partial sums.
  static Index partial_entries(const Problem& problem) {
    const auto of = [&](Side side) { return GramLayout(problem.rank, problem.length(side)).segments; };
    return problem.rank <= kMostRank ? std::max(of(kW), of(kH)) * problem.rank * problem.rank : 0;
  }
};

/// A block for each segment of each slot, which writes a whole G for that segment.
template <class T>
__global__ void __launch_bounds__(kMostBlockThreads, 1)
    gram_of_segments(const Stack<T> b, const GramLayout layout, T* grams) {
  using Rows = RowsPack<T>;
  constexpr int kTile = GramLayout::kTile;
  constexpr int kPacks = GramLayout::kPacks;
  const int rank = static_cast<int>(b.width);
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const auto segments = static_cast<unsigned>(layout.segments);
  const T* const vectors = b.column(blockIdx.x / segments, 0);
  const Index first = blockIdx.x % segments * layout.segment_length;
  const Index end = smaller(b.length, first + layout.segment_length);
  const int slice = thread / layout.tiles;
  int down = 0;
  int along = thread % layout.tiles;
  while (along > down) along -= ++down;

  // The tiles' first vectors lie together, then their second ones, and so on.
  const auto staged = [&](int tile, int within) {
    return reinterpret_cast<Rows*>(dynamic_shared) +
           (within * layout.side + tile) * GramLayout::kStagedStride;
  };
  Tile<T, kTile, kTile> sums{};
  for (Index top = first; top < end; top += kPacks * Rows::kCount) {
    SNMF_UNROLL_FOUR
    for (int i = thread; i < layout.side * kTile * kPacks; i += threads) {
      const int k = i / kPacks;
      const Index row = top + i % kPacks * Rows::kCount;
      staged(k / kTile, k % kTile)[i % kPacks] =
          k < rank && row < end ? load_pack<Rows>(vectors + k * b.stride + row, 0).first(end - row) : Rows{};
    }
    BlockTeam::sync();
    for (int pack = slice; slice < layout.slices && pack < kPacks; pack += layout.slices) {
      Rows left[kTile];
      Rows right[kTile];
      unrolled(Constant<kTile>{},
               [&](int i) { left[i] = staged(down, i)[pack], right[i] = staged(along, i)[pack]; });
      unrolled(Constant<Rows::kCount>{}, [&](int row) {
        sums.each([&](int j, int i, T& sum) { sum += left[i].rows[row] * right[j].rows[row]; });
      });
    }
    BlockTeam::sync();
  }

  T* const of_threads = reinterpret_cast<T*>(dynamic_shared);
  sums.each([&](int j, int i, T sum) { of_threads[(j * kTile + i) * threads + thread] = sum; });
  BlockTeam::sync();
  for (int entry = thread; entry < rank * rank; entry += threads) {
    const int k = larger(entry % rank, entry / rank);
    const int l = smaller(entry % rank, entry / rank);
    const T* const parts =
        of_threads + (l % kTile * kTile + k % kTile) * threads + k / kTile * (k / kTile + 1) / 2 + l / kTile;
    T sum = 0;
    for (Index i = 0; i < layout.slices; ++i) sum += parts[i * layout.tiles];
    grams[Index{blockIdx.x} * rank * rank + entry] = sum;
  }
}

/// A thread for each entry of each slot's G.
template <class T>
struct AddSegments {
  const T* partials;
  Index segments;
  Index entries;
  T* grams;

  SNMF_MATH void operator()(Index index) const {
    const T* const parts = partials + index / entries * segments * entries + index % entries;
    double sum = 0;
    for (Index i = 0; i < segments; ++i) sum += parts[i * entries];
    grams[index] = static_cast<T>(sum);
  }
};

template <class T>
void gram_in_segments(const CudaDevice& device, const HalfStep<T>& step, T* partials) {
  const GramLayout layout(step.rank, step.b.length);
  const auto threads =
      static_cast<unsigned>(divide_up(Index{layout.slices} * layout.tiles, kWarpThreads) * kWarpThreads);
  const std::size_t shared_bytes =
      GramLayout::kTile * std::max(sizeof(RowsPack<T>) * layout.side * GramLayout::kStagedStride,
                                   sizeof(T) * GramLayout::kTile * threads);
  device.allow_shared(gram_of_segments<T>, shared_bytes);
  device.launch_as("gram", {static_cast<unsigned>(step.slots * layout.segments), threads, shared_bytes},
                   gram_of_segments<T>, static_cast<const Stack<T>&>(step.b), layout,
                   layout.segments == 1 ? step.gram.data : partials);
  if (layout.segments == 1) return;
  const Index entries = step.rank * step.rank;
  device.for_each_item(step.slots * entries, layout.segments,
                       AddSegments<T>{partials, layout.segments, entries, step.gram.data});
}

}  // namespace snmf::kernels::gpu

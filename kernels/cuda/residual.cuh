// The sums of the residual for every slot, tile by tile, so that WH is never stored.
#pragma once

#include "kernels/cuda/teams.cuh"
#include "kernels/math/tile.hpp"
#include "kernels/math/working_entry.hpp"
#include "kernels/solvers/slot_fits.hpp"

namespace snmf::kernels::gpu {

constexpr int kResidualThreads = 256;
/// A block's tile of X is kResidualTile square, and each thread holds kResidualCells square of it.
constexpr int kResidualTile = 64;
constexpr int kResidualCells = 4;
constexpr int kResidualThreadRows = kResidualTile / kResidualCells;
/// Components staged in shared memory at a time.
constexpr int kResidualDepth = 16;

template <class T>
constexpr std::size_t kResidualSharedBytes = kPartialsBytes + sizeof(T) * 2 * kResidualDepth* kResidualTile;

SNMF_HOST_AND_DEVICE Index residual_tiles(Index rows, Index columns) {
  return divide_up(rows, kResidualTile) * divide_up(columns, kResidualTile);
}

/// Stages a tile's rows of kResidualDepth components, with zeros past the factor's edges.
template <class T>
SNMF_MATH void stage_components(const Stack<T>& factor, Index slot, Index first_row, Index first_component,
                                T* staged) {
  for (int i = static_cast<int>(threadIdx.x); i < kResidualDepth * kResidualTile; i += kResidualThreads) {
    const Index row = first_row + i % kResidualTile;
    const Index k = first_component + i / kResidualTile;
    staged[i] = row < factor.length && k < factor.width ? factor.column(slot, k)[row] : T{0};
  }
}

/// This thread's share of one tile.
template <class T>
SNMF_MATH FitSums tile_sums(const Stack<T>& x, const Stack<T>& weights, const HalfStep<T>& step,
                            const FitScale& loss, Index slot, Index top, Index left) {
  T* const w = reinterpret_cast<T*>(dynamic_shared + kPartialsBytes);
  T* const h = w + Index{kResidualDepth} * kResidualTile;
  const auto row_of = [](int cell) { return threadIdx.x % kResidualThreadRows + cell * kResidualThreadRows; };
  const auto column_of = [](int cell) { return threadIdx.x / kResidualThreadRows * kResidualCells + cell; };
  Tile<T, kResidualCells, kResidualCells> fitted{};
  for (Index first = 0; first < step.rank; first += kResidualDepth) {
    stage_components<T>(step.a, slot, top, first, w);
    stage_components<T>(step.b, slot, left, first, h);
    BlockTeam::sync();
    for (int k = 0; k < kResidualDepth; ++k) {
      fitted.each([&](int column, int row, T& cell) {
        cell += w[k * kResidualTile + row_of(row)] * h[k * kResidualTile + column_of(column)];
      });
    }
    BlockTeam::sync();
  }
  T squares = 0;
  T divergences = 0;
  fitted.each([&](int column, int row, T cell) {
    const Index i = top + row_of(row);
    const Index j = left + column_of(column);
    if (i >= x.length || j >= x.width) return;
    const T entry = x.column(0, j)[i];
    if (is_missing<T>(entry)) return;
    squares += (entry - cell) * (entry - cell);
    if (is_least_squares(loss.loss)) return;
    const T term = loss.entry<T>(entry, cell);
    divergences += weights.data == nullptr ? term : term * weights.column(0, j)[i];
  });
  return {squares, divergences};
}

/// `parts` blocks share a slot's tiles. Each writes one partial sum, or adds to it with `adds`. `step` is the
/// one that updates W, and `weights` lies as x does or has no data.
template <class T>
__global__ void __launch_bounds__(kResidualThreads, 1)
    residual_partials(const Stack<T> x, const Stack<T> weights, const HalfStep<T> step, const FitScale loss,
                      Index parts, FitSums* partials, bool adds) {
  const Index slot = blockIdx.x / parts;
  const Index tile_rows = divide_up(x.length, kResidualTile);
  FitSums sums;
  for (Index tile = blockIdx.x % parts; tile < residual_tiles(x.length, x.width); tile += parts) {
    sums = sums + tile_sums(x, weights, step, loss, slot, tile % tile_rows * kResidualTile,
                            tile / tile_rows * kResidualTile);
  }
  sums = {BlockTeam::sum(sums.squares), BlockTeam::sum(sums.divergence)};
  if (threadIdx.x == 0) partials[blockIdx.x] = adds ? partials[blockIdx.x] + sums : sums;
}

}  // namespace snmf::kernels::gpu

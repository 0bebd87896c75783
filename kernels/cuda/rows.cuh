// The sweeps of a factor on a GPU: by rows where they are independent, and else by a team for each slot.
#pragma once

#include "kernels/cuda/cuda_device.cuh"
#include "kernels/solvers/coordinate.hpp"

namespace snmf::kernels::gpu {

constexpr int kMostRowThreads = 256;
constexpr int kRowTileColumns = 8;

/// `parts` blocks for each slot. Neighbouring threads take neighbouring rows, so each column is read
/// coalesced. Every row reads all of G, so G is staged in shared memory if it fits. Asking for two blocks a
/// multiprocessor lets ptxas take enough registers not to spill.
template <class T, class Rows, bool Lags, bool StagesGram>
__global__ void __launch_bounds__(kMostRowThreads, 2)
    thread_per_row(const HalfStep<T> step, int sweeps, Index parts) {
  const Index slot = blockIdx.x / parts;
  if (Lags && step.slot_states[slot].sweeps_exactly()) return;
  const Index row = (blockIdx.x % parts * blockDim.x + threadIdx.x) * kLanes<Rows, T>;
  const T* gram = step.gram.column(slot, 0);
  if constexpr (StagesGram) {
    T* const staged = reinterpret_cast<T*>(dynamic_shared);
    for (Index i = threadIdx.x; i < step.rank * step.rank; i += blockDim.x) staged[i] = gram[i];
    BlockTeam::sync();
    gram = staged;
  }
  if (row >= step.a.length) return;
  for (int sweep = 0; sweep < sweeps; ++sweep)
    sweep_rows<Rows, 1, kRowTileColumns, Lags>(step, gram, slot, row);
}

template <class Rows, bool Lags, class T>
void launch_rows(const CudaDevice& device, const HalfStep<T>& step, int sweeps, bool is_plenty) {
  const Index packs = divide_up(step.a.length, kLanes<Rows, T>);
  // Small blocks spread a single restart over more of the card.
  const Index parts = divide_up(packs, is_plenty ? kMostRowThreads : kMostRowThreads / 4);
  const auto threads = static_cast<unsigned>(divide_up(packs, parts * kWarpThreads) * kWarpThreads);
  const std::size_t gram_bytes = step.rank * step.rank * sizeof(T);
  // Staging must leave room for several blocks on a multiprocessor.
  const bool stages = gram_bytes <= device.card().shared_bytes() / 4;
  const auto kernel = stages ? thread_per_row<T, Rows, Lags, true> : thread_per_row<T, Rows, Lags, false>;
  device.allow_shared(kernel, stages ? gram_bytes : 0);
  device.launch_as(Lags ? "sweep_lagged" : "sweep_free",
                   {static_cast<unsigned>(step.slots * parts), threads, stages ? gram_bytes : 0}, kernel,
                   step, sweeps, parts);
}

/// A row's result is the same whether its thread has one or four.
template <bool Lags, class T>
void sweep_by_rows(const CudaDevice& device, const HalfStep<T>& step, int sweeps, bool is_narrow) {
  const Index fills =
      step.slots * step.a.length / (Index{2} * kMostRowThreads * device.card().multiprocessors());
  if constexpr (sizeof(T) == sizeof(float)) {
    if (fills >= 2 && !is_narrow) return launch_rows<RowsPack<float>, Lags>(device, step, sweeps, true);
  }
  launch_rows<T, Lags>(device, step, sweeps, fills >= 1);
}

/// Wider panels mean fewer launches, but more work for the one team that walks them.
constexpr int kPanelColumns = 8;

/// Exact sweeps in one launch: a team for each slot also makes each panel's product.
template <class T>
struct SweepExactly {
  static constexpr bool kStages = true;
  HalfStep<T> step;
  int sweeps;
  bool only_if_flagged;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index slot) const {
    if (only_if_flagged && !step.slot_states[slot].sweeps_exactly()) return;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (Index first = 0; first < step.rank; first += kPanelColumns) {
        const Index width = smaller<Index>(kPanelColumns, step.rank - first);
        team.each_index(step.a.length, [&](Index row) { multiply_row(slot, row, first, width); });
        update_panel(team, step, slot, first, width);
      }
      // The next sweep reads the thresholds that the leader wrote.
      team.sync();
    }
  }

 private:
  SNMF_MATH void multiply_row(Index slot, Index row, Index first, Index width) const {
    with_constant<kPanelColumns>(width, [&](auto columns) {
      Tile<T, 1, decltype(columns)::kValue> tile{};
      tile.add_product(step.a.column(slot, 0) + row, step.a.stride,
                       Strided<T>{step.gram.column(slot, first), 1, step.rank}, step.rank);
      tile.each([&](int column, int /*pack*/, T cell) { step.work.column(slot, column)[row] = cell; });
    });
  }
};

}  // namespace snmf::kernels::gpu

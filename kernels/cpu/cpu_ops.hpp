// The operations of solvers/wave.hpp on the CPU: cuts each into pieces for the threads.
// Every sum's order is fixed by the problem's shape, so a restart gives the same bits in any batch.
#pragma once

#include <vector>

#include "kernels/cpu/banded_data.hpp"
#include "kernels/solvers/slot_fits.hpp"

namespace snmf::kernels::cpu {

/// A long sum with a small result is cut into segments, so that it too can use every thread.
struct Segments {
  static constexpr Index kLength = 8192;
  static constexpr Index kSmallResultRows = 1024;
  Index depth;
  Index count;

  Segments(Index result_rows, Index sum_depth)
      : depth(sum_depth), count(result_rows <= kSmallResultRows ? divide_up(sum_depth, kLength) : 1) {}
  [[nodiscard]] Index at(Index position) const { return std::min(position / kLength, count - 1); }

  [[nodiscard]] Index length(Index segment) const {
    return segment + 1 < count ? kLength : depth - segment * kLength;
  }
};

template <class Level, class T>
class CpuOps : public CpuDevice<Level> {
  using Kernels = LevelKernels<Level, T>;

  static constexpr Index kRows = kBandRows<Level, T>;

 public:
  using Number = T;
  static constexpr Index kPanelWidth = Level::kTileColumns;

  static double fixed_bytes(const Problem& problem) {
    return BandedData<Level, T>::bytes(problem) + BandedData<Level, T>::bytes(problem_of_weights(problem));
  }
  static double slot_bytes(const Problem& problem) {
    const Index bands = divide_up(std::max(problem.shape.rows, problem.shape.columns), kRows);
    return static_cast<double>(partial_entries(problem) * sizeof(T) + bands * sizeof(FitSums));
  }

  CpuOps(const Problem& problem, const ScaledData& data, Index slots)
      : CpuDevice<Level>(problem.threads),
        x_(*this, problem, data),
        scale_(data.fit_scale(problem.loss)),
        partial_entries_(partial_entries(problem)),
        partials_(this->template allocate<T>(partial_entries_ * slots)) {
    if (problem.has_weights)
      weights_.emplace(*this, problem_of_weights(problem), ScaledData{data.terms.weights->view()});
  }

  /// Gives whole slots to single threads, for cache locality. All threads share the remaining slots.
  template <class F>
  void in_groups(const HalfStep<T>& step, F f) const {
    const Index alone = step.slots - step.slots % this->threads();
    const Index cost = (step.a.length + step.b.length + 256) * step.rank * (step.rank + 16);
    this->parallel_for(alone, cost, [&](Index slot) { f(step.part(slot, 1)); });
    if (alone < step.slots) f(step.part(alone, step.slots - alone));
  }

  void data_product(const HalfStep<T>& step) const {
    const Side side = step.a.side;
    const Segments segments(step.a.length, step.b.length);
    const Index columns = step.vectors();
    const Index entries = columns * step.product.stride;
    x_.for_each_panel(side, [&](const Panel& panel) {
      const Index strips = x_.strips(side, panel);
      const Index first_segment = segments.at(panel.column);
      const Index pieces = strips * (segments.at(panel.end_column() - 1) + 1 - first_segment);
      const Index chunk = divide_up(columns, column_chunks(columns, pieces));
      const Index cost = x_.strip_rows(side) * std::min(segments.length(0), panel.shape.columns) * chunk;
      this->parallel_for(pieces * divide_up(columns, chunk), cost, [&](Index item) {
        const Index segment = first_segment + item % pieces / strips;
        const Index first = item / pieces * chunk;
        const Index start = segment * Segments::kLength;
        Panel piece = x_.strip(side, panel, item % strips);
        piece.column = std::max(start, panel.column);
        piece.shape.columns = std::min(start + segments.length(segment), panel.end_column()) - piece.column;
        T* const out = (segment == 0 ? step.product.data : partials_.get() + (segment - 1) * entries) +
                       first * step.product.stride;
        x_.for_each_block(side, piece, [&](Index row, Index column, const Band<T>& x) {
          Kernels::multiply(x, step.b.column(0, first) + column, step.b.stride,
                            std::min(chunk, columns - first), out + row, step.product.stride, column > start);
        });
      });
    });
    if (segments.count == 1) return;
    this->parallel_for(columns, step.a.length * segments.count * 16, [&](Index column) {
      const Index offset = column * step.product.stride;
      add_partials(step.product.data + offset, partials_.get() + offset, step.a.length, entries, segments);
    });
  }

  void ratio_product(const HalfStep<T>& step) const {
    against_data(step.slots, step.a, 2 * step.rank,
                 [&](Index slot, Index row, Index column, const Band<T>& x) {
                   Kernels::ratio_product(x, band_of(step.a, slot, row), step.b.column(slot, 0) + column,
                                          step.b.stride, step.product.column(slot, 0) + row,
                                          step.product.stride, column > 0);
                 });
  }

  void slope_products(const HalfStep<T>& step) const {
    against_data(
        step.slots, step.a, 4 * step.rank, [&](Index slot, Index row, Index column, const Band<T>& x) {
          Kernels::slope_products(x, weights_of(x, step.a.side, row, column), band_of(step.a, slot, row),
                                  step.b.column(slot, 0) + column, step.b.stride, scale_,
                                  {step.product.column(slot, 0) + row, step.rise.column(slot, 0) + row},
                                  step.product.stride, column > 0);
        });
  }

  void gram(const HalfStep<T>& step) const {
    const Segments segments(step.rank, step.b.length);
    const Index entries = step.rank * step.rank;
    const Index tiles = divide_up(step.rank, Level::kGramTile);
    const auto partials = [&](Index slot) {
      return partials_.get() + (step.first_slot + slot) * partial_entries_;
    };
    const Index cost = segments.length(0) * step.rank * Level::kGramTile;
    this->parallel_for(step.slots * segments.count * tiles, cost, [&](Index item) {
      const Index tile = tiles - 1 - item % tiles;  // the longest first
      const Index segment = item / tiles % segments.count;
      const Index slot = item / tiles / segments.count;
      Kernels::gram_columns(
          step.b.column(slot, 0) + segment * Segments::kLength, step.b.stride, segments.length(segment),
          step.rank, tile * Level::kGramTile,
          segment == 0 ? step.gram.column(slot, 0) : partials(slot) + (segment - 1) * entries);
    });
    for (Index slot = 0; slot < step.slots; ++slot) {
      add_partials(step.gram.column(slot, 0), partials(slot), entries, entries, segments);
    }
  }

  void times_gram(const HalfStep<T>& step, const Stack<T>& left, Index first, Index width) const {
    for_each_band(step.slots, left, step.rank * width, [&](Index slot, Index row, const Band<T>& band) {
      Kernels::multiply(band, step.gram.column(slot, first), step.gram.stride, width,
                        step.work.column(slot, 0) + row, step.work.stride, false);
    });
  }

  void sweep_free(const HalfStep<T>& step, int sweeps) const {
    const Index row_cost = step.rank * step.rank * sweeps;
    for_each_band(step.slots, step.a, row_cost, [&](Index slot, Index row, const Band<T>& band) {
      // The sweep reads whole packs, and after a sparse product the padding still holds the other factor's
      // values, so it is cleared.
      for (Index k = 0; row + band.rows == step.a.length && k < step.rank; ++k) {
        std::fill(step.product.column(slot, k) + step.a.length, step.product.column(slot, k + 1), T{0});
      }
      Kernels::sweep_free(step, slot, row, band.rows, sweeps);
    });
  }

  [[nodiscard]] bool may_be_searching(const HalfStep<T>& step) const {
    return std::any_of(step.slot_states, step.slot_states + step.slots,
                       [](const SlotState& slot) { return slot.searching; });
  }

  template <class F>
  void repeat(Index count, Index /*slots*/, F f) const {
    for (Index i = 0; i < count; ++i) f();
  }

  [[nodiscard]] std::vector<SlotFit> slot_fits(const HalfStep<T>& step) const {
    const Factor<T>& longer = step.a.length >= step.b.length ? step.a : step.b;
    const Factor<T>& shorter = step.a.length >= step.b.length ? step.b : step.a;
    const Index bands = divide_up(longer.length, kRows);
    std::vector<FitSums> sums(step.slots * bands);
    against_data(step.slots, longer, step.rank, [&](Index slot, Index row, Index column, const Band<T>& x) {
      FitSums& sum = sums[slot * bands + row / kRows];
      sum = sum + Kernels::measure(x, weights_of(x, longer.side, row, column), band_of(longer, slot, row),
                                   shorter.column(slot, 0) + column, shorter.stride, scale_);
    });
    std::vector<SlotFit> result;
    for (Index slot = 0; slot < step.slots; ++slot) {
      const auto first = sums.begin() + slot * bands;
      result.push_back(slot_fit_of(step, slot, std::accumulate(first, first + bands, FitSums{}), scale_));
    }
    std::ranges::sort(result, RanksHigher{});
    return result;
  }

 private:
  /// One slot's space for the partial sums of every segment but the first, in any product or Gram matrix.
  static Index partial_entries(const Problem& problem) {
    Index rows = 0;
    for (const Shape shape : {problem.shape, problem.shape.transposed()}) {
      rows = std::max({rows, (Segments(shape.rows, shape.columns).count - 1) * padded_stride<T>(shape.rows),
                       (Segments(problem.rank, shape.columns).count - 1) * problem.rank});
    }
    return rows * problem.rank;
  }

  static void add_partials(T* total, const T* partials, Index count, Index stride, const Segments& segments) {
    if (segments.count == 1) return;
    for (Index i = 0; i < count; ++i) {
      double sum = total[i];
      for (Index segment = 1; segment < segments.count; ++segment)
        sum += partials[(segment - 1) * stride + i];
      total[i] = static_cast<T>(sum);
    }
  }

  /// Chunks narrow enough that their part of B stays in cache, and numerous enough to keep the threads even.
  [[nodiscard]] Index column_chunks(Index columns, Index pieces) const {
    constexpr Index kWidestChunk = 120;
    constexpr Index kItemsPerThread = 8;
    const Index for_threads = this->threads() == 1 ? 1 : divide_up(kItemsPerThread * this->threads(), pieces);
    return std::max(divide_up(columns, kWidestChunk), std::min(for_threads, divide_up(columns, kPanelWidth)));
  }

  /// Calls f(slot, first row, band) over a stack.
  template <class F>
  void for_each_band(Index slots, const Stack<T>& stack, Index row_cost, F f) const {
    const Index bands = divide_up(stack.length, kRows);
    this->parallel_for(slots * bands, kRows * row_cost, [&](Index item) {
      const Index slot = item / bands;
      const Index row = item % bands * kRows;
      f(slot, row, band_of(stack, slot, row));
    });
  }

  /// Calls f(slot, row, column, band) over X or its transpose, whichever has the factor's rows.
  template <class F>
  void against_data(Index slots, const Factor<T>& factor, Index cell_cost, F f) const {
    const Side side = factor.side;
    x_.for_each_panel(side, [&](const Panel& panel) {
      const Index strips = x_.strips(side, panel);
      this->parallel_for(
          slots * strips, x_.strip_rows(side) * panel.shape.columns * cell_cost, [&](Index item) {
            x_.for_each_block(
                side, x_.strip(side, panel, item % strips),
                [&](Index row, Index column, const Band<T>& x) { f(item / strips, row, column, x); });
          });
    });
  }

  [[nodiscard]] Band<T> weights_of(const Band<T>& x, Side side, Index row, Index column) const {
    return weights_ ? weights_->band_at(side, row, column, {x.rows, x.columns}) : Band<T>{};
  }

  static Band<T> band_of(const Stack<T>& stack, Index slot, Index row) {
    return {stack.column(slot, 0) + row, std::min(kRows, stack.length - row), stack.stride, stack.width};
  }

  BandedData<Level, T> x_;
  std::optional<BandedData<Level, T>> weights_;
  FitScale scale_;
  Index partial_entries_;
  typename CpuDevice<Level>::template Buffer<T> partials_;
};

}  // namespace snmf::kernels::cpu

// The operations of solvers/wave.hpp on the CPU: cuts each into pieces for the threads.
// Every sum's order is fixed by the problem's shape, so a restart gives the same bits in any batch.
#pragma once

#include <vector>

#include "kernels/cpu/byte_data.hpp"
#include "kernels/solvers/coordinate.hpp"
#include "kernels/solvers/slot_fits.hpp"

namespace snmf::kernels::cpu {

/// A long sum with a small result is cut into segments, so that it too can use every thread.
struct Segments {
  Index depth;
  /// Of each but the last.
  Index usual_length;
  Index count;

  static Segments of_product(Index result_rows, Index depth) {
    constexpr Index kLength = 8192;
    constexpr Index kSmallResultRows = 1024;
    return {depth, kLength, result_rows <= kSmallResultRows ? divide_up(depth, kLength) : 1};
  }
  /// Short enough to stay in the cache, and long enough that the partial sums take little room.
  static Segments of_gram(Index rank, Index depth) {
    const Index length = 1024 * divide_up(rank, 64);
    return {depth, length, divide_up(depth, length)};
  }

  [[nodiscard]] Index at(Index position) const { return std::min(position / usual_length, count - 1); }
  [[nodiscard]] Index length(Index segment) const {
    return segment + 1 < count ? usual_length : depth - segment * usual_length;
  }
};

/// How many slots one thread runs side by side: enough to fill the tiles of a product, and to repay reading
/// X. More would only push their own factors out of the cache.
inline Index stacked_slots(const Problem& problem, double entry_bytes) {
  constexpr Index kLeastColumns = 24;
  constexpr Index kMostColumns = 400;
  constexpr double kBytesMovedForAFactorEntry = 32;
  // Only dense least-squares products gain by stacking.
  if (!is_least_squares(problem.loss) || problem.nonzeros > 0 || problem.missing > 0) return 1;
  const double columns = problem.shape.cells() * entry_bytes / kBytesMovedForAFactorEntry /
                         static_cast<double>(problem.shape.rows + problem.shape.columns);
  return divide_up(std::clamp(static_cast<Index>(2 * columns), kLeastColumns, kMostColumns), problem.rank);
}

template <class Level, class T>
class CpuOps : public CpuDevice<Level> {
  using Kernels = LevelKernels<Level, T>;

  static constexpr Index kRows = kBandRows<Level, T>;
  static constexpr bool kHasSteps = Level::kMultipliesBytes && sizeof(T) == sizeof(float);

 public:
  using Number = T;
  static constexpr Index kPanelWidth = Level::kTileColumns;

  static constexpr std::int32_t kByteOffset = 0;

  static bool may_take_steps(const Problem& problem) { return kHasSteps && problem.suits_steps(); }
  static Index most_step_levels() { return ByteData<Level>::most_step_levels(); }

  static double fixed_bytes(const Problem& problem) {
    const auto floats = BandedData<Level, T>::bytes;
    const double with_steps =
        may_take_steps(problem) ? floats(beside_bytes(problem)) + ByteData<Level>::bytes(problem) : 0;
    return std::max(floats(problem), with_steps) + floats(problem_of_weights(problem));
  }
  static double slot_bytes(const Problem& problem) {
    const Index bands = divide_up(std::max(problem.shape.rows, problem.shape.columns), kRows);
    return static_cast<double>(partial_entries(problem) * sizeof(T) + bands * sizeof(FitSums));
  }

  CpuOps(const Problem& problem, const ScaledData& data, Index slots)
      : CpuDevice<Level>(problem.threads),
        takes_steps_(may_take_steps(problem) && data.byte_grids),
        x_(*this, takes_steps_ ? beside_bytes(problem) : problem, data),
        scale_(data.fit_scale(problem.loss)),
        is_in_memory_(x_.has_copy() || problem.nonzeros > 0 ||
                      (takes_steps_ && problem.holds_bytes && !data.x.dense().is_paged())),
        stacked_slots_(stacked_slots(problem, takes_steps_ ? 1 : sizeof(T))),
        slot_cost_((problem.shape.rows + problem.shape.columns + 256) * problem.rank * (problem.rank + 16)),
        partial_entries_(partial_entries(problem)),
        partials_(this->template allocate<T>(partial_entries_ * slots)) {
    if (problem.has_weights) weights_.emplace(*this, problem_of_weights(problem), ScaledData{data.weights()});
    if constexpr (kHasSteps) {
      if (takes_steps_) bytes_.emplace(*this, x_, problem, data);
    }
  }

  /// Single threads take whole slots through all the iterations, and never wait for each other. If too few
  /// slots are left for that, all threads share them. So they do an X that passes by a panel at a time.
  template <class F>
  void in_parts(Index slots, Index iterations, F f) const {
    const Index threads = this->threads();
    const Index left = 4 * (slots % threads) >= 3 * threads ? 0 : slots % threads;
    const Index alone = is_in_memory_ ? slots - left : 0;
    const Index parts = std::min(alone, threads * divide_up(alone, threads * stacked_slots_));
    this->parallel_for(parts, slot_cost_ * iterations * divide_up(alone, std::max<Index>(parts, 1)),
                       [&](Index part) {
                         const Index first = part * alone / parts;
                         f(first, (part + 1) * alone / parts - first);
                       });
    if (alone < slots) f(alone, slots - alone);
  }

  [[nodiscard]] bool takes_steps() const { return takes_steps_; }
  [[nodiscard]] const auto& byte_grid(Side side) const { return bytes_.value().grid(side); }

  void byte_product([[maybe_unused]] const HalfStep<T>& step) const {
    const TracedScope traced("byte_product");
    if constexpr (kHasSteps) bytes_.value().multiply(step);
  }

  void data_product(const HalfStep<T>& step) const {
    const TracedScope traced("data_product");
    constexpr Index kItemsPerThread = 8;
    const Side side = step.a.side;
    const Segments segments = Segments::of_product(step.a.length, step.b.length);
    T* const partials = partials_.get() + step.first_slot * partial_entries_;
    const Index columns = step.vectors();
    const Index entries = columns * step.product.stride;
    x_.for_each_panel(side, [&](const Panel& panel) {
      const Index strips = x_.strips(side, panel);
      const Index first_segment = segments.at(panel.column);
      const Index pieces = strips * (segments.at(panel.end_column() - 1) + 1 - first_segment);
      const Index chunk =
          divide_up(columns, this->column_chunks(columns, pieces, kPanelWidth, kItemsPerThread));
      const Index cost = x_.strip_rows(side) * std::min(segments.length(0), panel.shape.columns) * chunk;
      this->parallel_for(pieces * divide_up(columns, chunk), cost, [&](Index item) {
        const Index segment = first_segment + item % pieces / strips;
        const Index first = item / pieces * chunk;
        const Index start = segment * segments.usual_length;
        Panel piece = x_.strip(side, panel, item % strips);
        piece.column = std::max(start, panel.column);
        piece.shape.columns = std::min(start + segments.length(segment), panel.end_column()) - piece.column;
        T* const out = (segment == 0 ? step.product.data : partials + (segment - 1) * entries) +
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
      add_partials(step.product.data + offset, partials + offset, step.a.length, entries, segments);
    });
  }

  void ratio_product(const HalfStep<T>& step) const {
    const TracedScope traced("ratio_product");
    against_data(step.slots, step.a, 2 * step.rank,
                 [&](Index slot, Index row, Index column, const Band<T>& x) {
                   Kernels::ratio_product(x, band_of(step.a, slot, row), step.b.column(slot, 0) + column,
                                          step.b.stride, step.product.column(slot, 0) + row,
                                          step.product.stride, column > 0);
                 });
  }

  void slope_products(const HalfStep<T>& step) const {
    const TracedScope traced("slope_products");
    against_data(
        step.slots, step.a, 4 * step.rank, [&](Index slot, Index row, Index column, const Band<T>& x) {
          Kernels::slope_products(x, weights_of(x, step.a.side, row, column), band_of(step.a, slot, row),
                                  step.b.column(slot, 0) + column, step.b.stride, scale_,
                                  {step.product.column(slot, 0) + row, step.rise.column(slot, 0) + row},
                                  step.product.stride, column > 0);
        });
  }

  void gram(const HalfStep<T>& step) const {
    const TracedScope traced("gram");
    const Segments segments = Segments::of_gram(step.rank, step.b.length);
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
          step.b.column(slot, 0) + segment * segments.usual_length, step.b.stride, segments.length(segment),
          step.rank, tile * Level::kGramTile,
          segment == 0 ? step.gram.column(slot, 0) : partials(slot) + (segment - 1) * entries);
    });
    for (Index slot = 0; slot < step.slots; ++slot) {
      add_partials(step.gram.column(slot, 0), partials(slot), entries, entries, segments);
    }
  }

  void times_gram(const HalfStep<T>& step, const Stack<T>& left, Index first, Index width) const {
    const TracedScope traced("times_gram");
    for_each_band(step.slots, left, step.rank * width, [&](Index slot, Index row, const Band<T>& band) {
      Kernels::multiply(band, step.gram.column(slot, first), step.gram.stride, width,
                        step.work.column(slot, 0) + row, step.work.stride, false);
    });
  }

  void sweep_free(const HalfStep<T>& step, int sweeps) const {
    const TracedScope traced("sweep_free");
    sweep_bands(step, sweeps, false);
  }

  void sweep_lagged(const HalfStep<T>& step) const {
    const TracedScope traced("sweep_lagged");
    sweep_bands(step, 1, true);
  }

  void sweep_exactly(const HalfStep<T>& step, int sweeps) const { sweep_in_panels(*this, step, sweeps); }

  void sweep_flagged_exactly(const HalfStep<T>& step, int sweeps) const {
    for (Index first = 0, end = 0; first < step.slots; first = ++end) {
      while (end < step.slots && step.slot_states[end].sweeps_exactly()) ++end;
      if (end > first) sweep_exactly(step.part(first, end - first), sweeps);
    }
  }

  [[nodiscard]] bool may_be_searching(const HalfStep<T>& step) const {
    return std::any_of(step.slot_states, step.slot_states + step.slots,
                       [](const SlotState& slot) { return slot.searching; });
  }

  template <class F>
  void replay(Index /*slots*/, F f) const {
    f();
  }

  [[nodiscard]] std::vector<SlotFit> slot_fits(const HalfStep<T>& step) const {
    const TracedScope traced("residual");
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
  /// With X in bytes, only the checks and the refreshes read its floats, which is not worth a large copy.
  static Problem beside_bytes(Problem problem) {
    if (problem.holds_bytes && (problem.copies == 1 || problem.shape.cells() > kMostCellsHeldTwice))
      problem.copies = 0;
    return problem;
  }

  void sweep_bands(const HalfStep<T>& step, int sweeps, bool lags) const {
    const Index row_cost = step.rank * step.rank * sweeps;
    for_each_band(step.slots, step.a, row_cost, [&](Index slot, Index row, const Band<T>& band) {
      if (lags && step.slot_states[slot].sweeps_exactly()) return;
      // The sweep reads whole packs, and after a sparse product the padding still holds the other factor's
      // values, so it is cleared.
      for (Index k = 0; row + band.rows == step.a.length && k < step.rank; ++k) {
        std::fill(step.product.column(slot, k) + step.a.length, step.product.column(slot, k + 1), T{0});
      }
      Kernels::sweep(step, slot, row, band.rows, sweeps, lags);
    });
  }

  /// One slot's space for the partial sums of every segment but the first, in any product or Gram matrix.
  static Index partial_entries(const Problem& problem) {
    Index rows = 0;
    for (const Shape shape : {problem.shape, problem.shape.transposed()}) {
      rows = std::max(
          {rows, (Segments::of_product(shape.rows, shape.columns).count - 1) * padded_stride<T>(shape.rows),
           (Segments::of_gram(problem.rank, shape.columns).count - 1) * problem.rank});
    }
    // In whole cache lines, so that every slot's room is aligned.
    return rows > 0 ? padded_stride<T>(rows * problem.rank) : 0;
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

  bool takes_steps_;
  BandedData<Level, T> x_;
  std::optional<ByteData<Level>> bytes_;
  std::optional<BandedData<Level, T>> weights_;
  FitScale scale_;
  /// Whether threads can each read X at their own pace.
  bool is_in_memory_;
  Index stacked_slots_;
  /// Of one iteration, at the least.
  Index slot_cost_;
  Index partial_entries_;
  typename CpuDevice<Level>::template Buffer<T> partials_;
};

}  // namespace snmf::kernels::cpu

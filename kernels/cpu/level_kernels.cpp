// Compiled once for each instruction set, which SNMF_LEVEL names. Every symbol here must carry that name, or
// the linker could hand AVX-512 code to the baseline; `flatten` inlines the rest, and a test checks it.
#include "kernels/cpu/levels.hpp"
#include "kernels/cpu/simd_team.hpp"
#include "kernels/solvers/basis_tasks.hpp"
#include "kernels/solvers/coordinate.hpp"
#include "kernels/solvers/hoyer.hpp"
#include "kernels/solvers/missing_loss.hpp"
#include "kernels/solvers/momentum.hpp"
#include "kernels/solvers/multiplicative.hpp"
#include "kernels/solvers/project_vectors.hpp"
#include "kernels/solvers/sparse_rows.hpp"

namespace snmf::kernels::cpu {
namespace {

/// Calls f(Constant<packs that hold `rows`>).
template <class Level, class T, class F>
SNMF_MATH void with_packs(Index rows, F f) {
  with_constant<Level::kTilePacks>(divide_up(rows, Level::kBytes / sizeof(T)), f);
}

/// out = band * B, or out += band * B with `adds`.
template <class Level, int Packs, class T>
[[gnu::flatten]] SNMF_MATH void multiply_block(const Band<T>& band, const T* b, Index b_stride, Index columns,
                                               T* out, Index out_stride, bool adds) {
  using V = Simd<T, Level::kBytes>;
  for_column_tiles<Level::kTileColumns>(columns, [&](Index first, auto width) {
    Tile<V, Packs, decltype(width)::kValue> tile{};
    tile.add_product(band.data, band.stride, Strided<T>{b + first * b_stride, 1, b_stride}, band.columns);
    tile.each([&](int column, int pack, V cell) {
      T* const target = out + (first + column) * out_stride;
      store_pack(target, pack, adds ? cell + load_pack<V>(target, pack) : cell);
    });
  });
}

/// Calls f(first column, tile of a B') over the columns of x, and prefetches x for f.
template <class Level, int Packs, class T, class F>
[[gnu::flatten]] SNMF_MATH void for_fitted_tiles(const Band<T>& x, const Band<T>& a, const T* b,
                                                 Index b_stride, F f) {
  for_column_tiles<Level::kTileColumns>(x.columns, [&](Index first, auto width) {
    prefetch(x.data + first * x.stride, decltype(width)::kValue * x.stride);
    Tile<Simd<T, Level::kBytes>, Packs, decltype(width)::kValue> fitted{};
    fitted.add_product(a.data, a.stride, Strided<T>{b + first, b_stride, 1}, a.columns);
    f(first, fitted);
  });
}

/// 1 if there are no weights.
template <class V, class T>
SNMF_MATH V weight_at(const Band<T>& weights, Index column, int pack) {
  return weights.data == nullptr ? V{} + 1 : load_pack<V>(weights.data + column * weights.stride, pack);
}

/// The loss of a tile whose fit is in `cells`. It is a plain loop, as the logarithm is too long to unroll.
template <class Level, class T, class V>
[[gnu::noinline, gnu::flatten]] T sum_of_terms(const Band<T>& x, const Band<T>& weights, const V* cells,
                                               int packs, int count, const FitScale& loss) {
  V sum{};
  for (int i = 0; i < count; ++i) {
    const V term = loss.entry<T>(load_pack<V>(x.data + i / packs * x.stride, i % packs), cells[i]);
    sum += weights.data == nullptr ? term : term * weight_at<V>(weights, i / packs, i % packs);
  }
  return fold_lanes<T, Level::kBytes>(sum, Add{});
}

/// Replaces the fit in `parts.fall` by the two parts of the slope.
template <class Level, class T>
[[gnu::noinline, gnu::flatten]] void split_slope(const Band<T>& x, const Band<T>& weights, int packs,
                                                 const FitScale& loss, const Slope<T*>& parts) {
  using V = Simd<T, Level::kBytes>;
  // The stores could alias anything, so what the loops read is passed by value.
  with_dense_loss(loss.loss, [=, parameter = static_cast<T>(loss.parameter)](auto kind) {
    for (Index column = 0; column < x.columns; ++column) {
      T* const fall = parts.fall + column * kBandRows<Level, T>;
      if (weights.data != nullptr)
        prefetch(weights.data + (column + x.columns) * weights.stride, weights.stride);
      for (int pack = 0; pack < packs; ++pack) {
        const V entry = load_pack<V>(x.data + column * x.stride, pack);
        const V weight = is_missing<T>(entry) ? V{} : weight_at<V>(weights, column, pack);
        const Slope<V> slope = kind.slope(entry, load_pack<V>(fall, pack), parameter);
        store_pack(fall, pack, slope.fall * weight);
        store_pack(parts.rise + column * kBandRows<Level, T>, pack, slope.rise * weight);
      }
    }
  });
}

}  // namespace

template <class Level, class T>
[[gnu::flatten]] void LevelKernels<Level, T>::multiply(const Band<T>& band, const T* b, Index b_stride,
                                                       Index columns, T* out, Index out_stride, bool adds) {
  with_packs<Level, T>(band.rows, [&](auto packs) {
    multiply_block<Level, decltype(packs)::kValue>(band, b, b_stride, columns, out, out_stride, adds);
  });
}

template <class Level, class T>
[[gnu::flatten]] FitSums LevelKernels<Level, T>::measure(const Band<T>& x, const Band<T>& weights,
                                                         const Band<T>& a, const T* b, Index b_stride,
                                                         const FitScale& loss) {
  using V = Simd<T, Level::kBytes>;
  FitSums total;
  with_packs<Level, T>(x.rows, [&](auto packs) {
    constexpr int kPacks = decltype(packs)::kValue;
    for_fitted_tiles<Level, kPacks>(x, a, b, b_stride, [&](Index first, auto& fitted) {
      V squares{};
      V cells[Level::kTileColumns * kPacks];
      fitted.each([&](int column, int pack, V cell) {
        const V entry = load_pack<V>(x.data + (first + column) * x.stride, pack);
        cell = is_missing<T>(entry) ? V{} : cell;
        const V residual = entry - cell;
        squares += residual * residual;
        cells[column * kPacks + pack] = cell;
      });
      total.squares += fold_lanes<T, Level::kBytes>(squares, Add{});
      if (is_least_squares(loss.loss)) return;
      total.divergence += sum_of_terms<Level, T>(x.columns_from(first), weights.columns_from(first), cells,
                                                 kPacks, sizeof fitted / sizeof(V), loss);
    });
  });
  return total;
}

template <class Level, class T>
[[gnu::flatten]] void LevelKernels<Level, T>::ratio_product(const Band<T>& x, const Band<T>& a, const T* b,
                                                            Index b_stride, T* out, Index out_stride,
                                                            bool adds) {
  using V = Simd<T, Level::kBytes>;
  // This many columns of the ratio stay in the L1 cache between the two products.
  constexpr Index kColumns = 64;
  constexpr Index kRows = kBandRows<Level, T>;
  alignas(V) T ratio[kRows * kColumns];
  with_packs<Level, T>(x.rows, [&](auto packs) {
    constexpr int kPacks = decltype(packs)::kValue;
    for (Index start = 0; start < x.columns; start += kColumns) {
      const Index columns = smaller(kColumns, x.columns - start);
      const Band<T> part{x.data + start * x.stride, x.rows, x.stride, columns};
      for_fitted_tiles<Level, kPacks>(part, a, b + start, b_stride, [&](Index first, auto& fitted) {
        fitted.each([&](int column, int pack, V cell) {
          const V entry = load_pack<V>(part.data + (first + column) * x.stride, pack);
          store_pack(ratio + (first + column) * kRows, pack, data_over_fit<T>(entry, cell));
        });
      });
      multiply_block<Level, kPacks>(Band<T>{ratio, x.rows, kRows, columns}, b + start, b_stride, a.columns,
                                    out, out_stride, adds || start > 0);
    }
  });
}

template <class Level, class T>
[[gnu::flatten]] void LevelKernels<Level, T>::slope_products(const Band<T>& x, const Band<T>& weights,
                                                             const Band<T>& a, const T* b, Index b_stride,
                                                             const FitScale& loss, const Slope<T*>& out,
                                                             Index out_stride, bool adds) {
  using V = Simd<T, Level::kBytes>;
  // This many columns of both parts stay in the L1 cache.
  constexpr Index kColumns = 48;
  constexpr Index kRows = kBandRows<Level, T>;
  alignas(V) T parts[2][kRows * kColumns];
  with_packs<Level, T>(x.rows, [&](auto packs) {
    constexpr int kPacks = decltype(packs)::kValue;
    for (Index start = 0; start < x.columns; start += kColumns) {
      const Band<T> part{x.data + start * x.stride, x.rows, x.stride, smaller(kColumns, x.columns - start)};
      for_fitted_tiles<Level, kPacks>(part, a, b + start, b_stride, [&](Index first, auto& fitted) {
        fitted.each([&](int column, int pack, V cell) {
          store_pack(parts[0] + (first + column) * kRows, pack, cell);
        });
      });
      split_slope<Level, T>(part, weights.columns_from(start), kPacks, loss, {parts[0], parts[1]});
      for (int i = 0; i < 2; ++i) {
        multiply_block<Level, kPacks>(Band<T>{parts[i], x.rows, kRows, part.columns}, b + start, b_stride,
                                      a.columns, i == 0 ? out.fall : out.rise, out_stride, adds || start > 0);
      }
    }
  });
}

template <class Level, class T>
[[gnu::flatten]] void LevelKernels<Level, T>::gram_columns(const T* b, Index stride, Index length, Index rank,
                                                           Index first, T* gram) {
  using V = Simd<T, Level::kBytes>;
  constexpr int kSize = Level::kGramTile;
  // A tile that overhangs the last vector repeats it, and so writes the same entry twice.
  const auto vector = [&](Index k) { return smaller(k, rank - 1); };
  for (Index top = 0; top <= first; top += kSize) {
    Tile<V, kSize, kSize> tile{};
    for (Index i = 0; i < length; i += kLanes<V, T>) {
      tile.each([&](int column, int row, V& cell) {
        cell += load_pack<V>(b + vector(first + column) * stride + i, 0) *
                load_pack<V>(b + vector(top + row) * stride + i, 0);
      });
    }
    tile.each([&](int column, int row, V cell) {
      const Index j = vector(top + row);
      const Index k = vector(first + column);
      gram[j + k * rank] = gram[k + j * rank] = fold_lanes<T, Level::kBytes>(cell, Add{});
    });
  }
}

template <class Level, class T>
[[gnu::flatten]] void LevelKernels<Level, T>::sweep(const HalfStep<T>& step, Index slot, Index first_row,
                                                    Index rows, int sweeps, bool lags) {
  using V = Simd<T, Level::kBytes>;
  constexpr Index kRows = kBandRows<Level, T>;
  // A band lies in more columns than the hardware prefetcher tracks.
  for (Index k = 0; first_row + kRows < step.a.length && k < step.rank; ++k) {
    prefetch(step.a.column(slot, k) + first_row + kRows, kRows);
    prefetch(step.product.column(slot, k) + first_row + kRows, kRows);
  }
  const T* const gram = step.gram.column(slot, 0);
  with_packs<Level, T>(rows, [&](auto packs) {
    constexpr int kPacks = decltype(packs)::kValue;
    if constexpr (sizeof(T) == sizeof(float)) {
      if (lags) return sweep_rows<V, kPacks, Level::kTileColumns, true>(step, gram, slot, first_row);
    }
    for (int sweep = 0; sweep < sweeps; ++sweep)
      sweep_rows<V, kPacks, Level::kTileColumns, false>(step, gram, slot, first_row);
  });
}

template struct LevelKernels<SNMF_LEVEL, float>;
template struct LevelKernels<SNMF_LEVEL, double>;

// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot stand in parentheses
#define SNMF_COMPILE_TASK(Task)                       \
  template struct LevelTask<SNMF_LEVEL, Task<float>>; \
  template struct LevelTask<SNMF_LEVEL, Task<double>>
// NOLINTEND(bugprone-macro-parentheses)

template struct LevelTask<SNMF_LEVEL, AddStep<float>>;
template struct LevelTask<SNMF_LEVEL, CatchUp<float>>;
template struct LevelTask<SNMF_LEVEL, ProjectTargets<float>>;
template struct LevelTask<SNMF_LEVEL, RestateLoss<float>>;
SNMF_COMPILE_TASK(ProjectVectors);
SNMF_COMPILE_TASK(StartVectors);
SNMF_COMPILE_TASK(NormalizePartner);
SNMF_COMPILE_TASK(FlagDead);
SNMF_COMPILE_TASK(UpdatePanel);
SNMF_COMPILE_TASK(BeginIteration);
SNMF_COMPILE_TASK(ReadyPartner);
SNMF_COMPILE_TASK(MeasureMomentumStep);
SNMF_COMPILE_TASK(AcceptMomentumStep);
SNMF_COMPILE_TASK(UndoIteration);
SNMF_COMPILE_TASK(MultiplicativeUpdate);
SNMF_COMPILE_TASK(BeginSearch);
SNMF_COMPILE_TASK(TryStep);
SNMF_COMPILE_TASK(ScoreMove);
SNMF_COMPILE_TASK(JudgeMove);
SNMF_COMPILE_TASK(TakeMove);
SNMF_COMPILE_TASK(Extrapolate);
SNMF_COMPILE_TASK(DivergenceUpdate);
SNMF_COMPILE_TASK(ConstrainedUpdate);
SNMF_COMPILE_TASK(BoundRise);
SNMF_COMPILE_TASK(UndoRise);
SNMF_COMPILE_TASK(LiftStart);
SNMF_COMPILE_TASK(AddPenalty);
SNMF_COMPILE_TASK(ScorePenalty);
SNMF_COMPILE_TASK(SumPartner);
SNMF_COMPILE_TASK(ExtrapolateBasis);
SNMF_COMPILE_TASK(TakeBasis);
SNMF_COMPILE_TASK(GatherRows);
SNMF_COMPILE_TASK(SumOverMissing);
SNMF_COMPILE_TASK(FillMissing);
SNMF_COMPILE_TASK(TypicalProduct);
SNMF_COMPILE_TASK(SweepWithOwnGram);
SNMF_COMPILE_TASK(MeasureCorrections);
SNMF_COMPILE_TASK(CorrectScores);
SNMF_COMPILE_TASK(MeasureDepartures);
SNMF_COMPILE_TASK(ScoreAllDepartures);
SNMF_COMPILE_TASK(SparseProduct);
SNMF_COMPILE_TASK(MeasureSparseRow);
SNMF_COMPILE_TASK(MeasureComponent);

}  // namespace snmf::kernels::cpu

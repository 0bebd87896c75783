// The host's passes over X, in float64 and a cache-sized block at a time, so that X is never copied whole.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "host/core/parallel.hpp"
#include "host/core/wide_loops.hpp"
#include "kernels/panels.hpp"
#include "snmf/sparse.hpp"

namespace snmf {

/// A part of X, column-major and contiguous.
struct Block {
  Index first_row;
  Index first_column;
  Shape shape;
  double* values;

  [[nodiscard]] Index size() const { return shape.rows * shape.columns; }
  [[nodiscard]] Index column_of(Index i) const { return first_column + i / shape.rows; }

  /// Returns how many there were.
  Index fill_missing(double filling) const {  // NOLINT(modernize-use-nodiscard): most callers only fill
    return in_wide_loops([=, values = values, count = size()] {
      Lanes missing;
      Lanes<>::for_each(count, [&](Index lane, Index i) {
        const double value = values[i];
        missing[lane] += std::isnan(value) ? 1 : 0;
        values[i] = std::isnan(value) ? filling : value;
      });
      return static_cast<Index>(missing.sum());
    });
  }
};

/// As MatrixView::copy_to with no padding, but quicker on contiguous columns or rows.
void widen(const MatrixView& part, int exponent, double* out);

/// X times 2^exponent, cut into strips of columns and those into blocks. The cuts depend on the shape alone,
/// so sums come out the same for any layout and any number of threads.
class Blocks {
 public:
  /// The rows of each block but a strip's last.
  static constexpr Index kSide = 128;

  explicit Blocks(const MatrixView& x, int exponent = 0)
      : x_(x),
        exponent_(exponent),
        width_(std::clamp<Index>(static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(
                                     kSide * kSide / std::max<Index>(1, x.rows())))),
                                 kSide, kPanelCells / kernels::kPanelUnit)) {}

  [[nodiscard]] Index strip_width() const { return width_; }

  /// One result for each strip: `f(result, block)` folds the strip's blocks into it, from the top down.
  template <class Value, class F>
  std::vector<Value> fold_strips(int threads, F f) const {
    std::vector<Value> results((x_.columns() + width_ - 1) / width_);
    for_each_panel(threads, [&](const kernels::Panel& panel) {
      in_parallel((panel.shape.columns + width_ - 1) / width_, threads, [&](Index strip) {
        const Index column = panel.column + strip * width_;
        const Index columns = std::min(width_, panel.end_column() - column);
        alignas(64) std::array<double, kSide * kSide> values;
        Value result = std::move(results[column / width_]);
        for (Index row = panel.row; row < panel.end_row(); row += kSide) {
          const Block block{row, column, {std::min(kSide, panel.end_row() - row), columns}, values.data()};
          widen(x_.block(row, column, block.shape), exponent_, block.values);
          f(result, block);
        }
        results[column / width_] = std::move(result);
      });
    });
    return results;
  }

  /// The sum of f(block).
  template <class F>
  double sum(int threads, F f) const {
    const auto sums =
        fold_strips<double>(threads, [&](double& total, const Block& block) { total += f(block); });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

 private:
  /// A file that is mapped by columns is cut into panels with whole strips for every thread, and released
  /// after each. The usual panels have that many strips only in a file by rows.
  template <class F>
  void for_each_panel(int threads, F f) const {
    if (!x_.is_paged() || x_.row_stride() > x_.column_stride())
      return kernels::for_each_page_of(x_, kPanelCells, f);
    const Index rows = std::clamp<Index>(x_.rows(), 1, kernels::mapped_stretch(x_));
    constexpr Index kMostMappedBytes = Index{32} << 20;
    const Index strip_cells = rows * width_;
    const Index for_threads =
        std::min<Index>(omp_in_parallel() != 0 ? 1 : threads,
                        kMostMappedBytes / static_cast<Index>(x_.entry_bytes()) / strip_cells);
    const Index columns = width_ * std::max({Index{1}, for_threads, kPanelCells / strip_cells});
    for (Index column = 0; column < x_.columns(); column += columns) {
      for (Index row = 0; row < x_.rows(); row += rows) {
        f({row, column, {std::min(rows, x_.rows() - row), std::min(columns, x_.columns() - column)}});
        kernels::release(x_);
      }
    }
  }

  static constexpr Index kPanelCells = 4 * kernels::kSmallPanel;
  MatrixView x_;
  int exponent_;
  Index width_;
};

/// Picks `count` evenly spaced indices below `lines`. Returns each index's rank among those picked, or -1.
inline std::vector<Index> evenly_sampled(Index lines, Index count) {
  std::vector<Index> places(lines, -1);
  for (Index place = 0; place < count; ++place) places[place * lines / count] = place;
  return places;
}

/// Calls f(row, column, value times 2^exponent) for each entry that is stored, on this thread.
template <class F>
void for_each_stored(const DataView& x, int exponent, F f) {
  if (const SparseMatrix* const sparse = x.sparse()) {
    const PowerOfTwo unit(exponent);
    return sparse->for_each(
        [&](Index row, Index column, double value) { f(row, column, unit.times(value)); });
  }
  Blocks(x.dense(), exponent).fold_strips<char>(1, [&](char, const Block& block) {
    const double* value = block.values;
    for (Index column = 0; column < block.shape.columns; ++column) {
      for (Index row = 0; row < block.shape.rows; ++row)
        f(block.first_row + row, block.first_column + column, *value++);
    }
  });
}

/// For each column, the sum of f(row, column, value times 2^exponent) over the entries that are stored.
template <class F>
std::vector<double> column_sums(const DataView& x, int exponent, F f) {
  std::vector<double> sums(x.shape().columns);
  const auto add = [&](Index column, Index count, auto term) {
    Lanes parts;
    Lanes<>::for_each(count, [&](Index lane, Index i) { parts[lane] += term(i); });
    sums[column] += parts.sum();
  };
  if (const SparseMatrix* const sparse = x.sparse()) {
    in_wide_loops(
        [&, unit = PowerOfTwo(exponent), rows = sparse->rows().data(), values = sparse->values().data()] {
          for (Index j = 0; j < std::ssize(sums); ++j) {
            const Index first = sparse->starts()[j];
            add(j, sparse->starts()[j + 1] - first,
                [=](Index i) { return f(Index{rows[first + i]}, j, unit.times(values[first + i])); });
          }
        });
  }
  Blocks(x.dense(), exponent).fold_strips<char>(1, [&](char, const Block& block) {
    in_wide_loops([&] {
      for (Index j = 0; j < block.shape.columns; ++j) {
        const Index column = block.first_column + j;
        add(column, block.shape.rows,
            [=, row = block.first_row, values = block.values + j * block.shape.rows](Index i) {
              return f(row + i, column, values[i]);
            });
      }
    });
  });
  return sums;
}

/// A missing entry's is 0. In this form a loop over it is vectorised.
inline constexpr auto kSquareOfKnown = [](double value) { return std::max(0.0, value * value); };

inline std::vector<double> squared_norms(const DataView& x, int exponent) {
  return column_sums(x, exponent, [](Index, Index, double value) { return kSquareOfKnown(value); });
}

}  // namespace snmf

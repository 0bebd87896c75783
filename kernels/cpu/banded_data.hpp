// X and its transpose in bands of rows (see levels.hpp), as the products read them. They are laid out once if
// memory allows, or else block by block on demand. Both ways give the same bits.
#pragma once

#include <array>

#include "kernels/cpu/cpu_device.hpp"

namespace snmf::kernels::cpu {

/// Sums run over blocks of this depth: a block of a band stays in cache, and rounding errors grow slowly.
constexpr Index kDepthBlock = kPanelUnit;

template <class Level, class T>
class BandedData {
  static constexpr Index kRows = kBandRows<Level, T>;
  static constexpr Index kPack = Level::kBytes / sizeof(T);
  /// Rows laid out together on demand: enough for whole cache lines of the source, few enough to fit in L2.
  static constexpr Index kStripRows = 512 / sizeof(T);

 public:
  static double bytes(const Problem& problem) {
    const Shape shape = problem.dense_shape();
    return (problem.copies > kW ? cells_of(shape) : 0) * sizeof(T) +
           (problem.copies > kH ? cells_of(shape.transposed()) : 0) * sizeof(T);
  }

  BandedData(const CpuDevice<Level>& device, const Problem& problem, const ScaledData& data)
      : x_(data.x.dense()),
        exponent_(data.exponent),
        copies_(problem.copies),
        panel_cells_(problem.panel_cells) {
    for (const Side side : {kW, kH}) {
      if (!is_held(side)) break;
      held_[side] = device.template allocate<T>(static_cast<Index>(cells_of(view(side).shape())));
      for_each_page_of(view(side), panel_cells_, [&](const Panel& panel) {
        device.parallel_for(divide_up(panel.shape.rows, kStripRows), kStripRows * panel.shape.columns * 8,
                            [&](Index index) {
                              const Panel strip = panel.strip(index, kStripRows);
                              convert(side, strip, held_at(side, strip.row, strip.column));
                            });
      });
    }
  }

  [[nodiscard]] bool has_copy() const { return copies_ > 0; }

  /// Calls f(panel) over X or its transpose, with the panels of a row in order.
  template <class F>
  void for_each_panel(Side side, F f) const {
    copies_ > 0 ? f(Panel{0, 0, view(side).shape()}) : for_each_page_of(view(side), panel_cells_, f);
  }

  /// Threads divide a panel into strips of rows.
  [[nodiscard]] Index strips(Side side, const Panel& panel) const {
    return divide_up(panel.shape.rows, strip_rows(side));
  }
  [[nodiscard]] Index strip_rows(Side side) const { return is_held(side) ? kRows : kStripRows; }
  [[nodiscard]] Panel strip(Side side, const Panel& panel, Index index) const {
    return panel.strip(index, strip_rows(side));
  }

  /// Calls f(row, column, band) over a strip, with the blocks of a band in order.
  template <class F>
  void for_each_block(Side side, const Panel& strip, F f) const {
    alignas(Level::kBytes) T scratch[kStripRows * kDepthBlock];
    for (Index column = strip.column; column < strip.end_column(); column += kDepthBlock) {
      const Panel block{
          strip.row, column, {strip.shape.rows, std::min(kDepthBlock, strip.end_column() - column)}};
      const Bands<T> bands =
          is_held(side) ? held_at(side, block.row, column) : Bands<T>{scratch, kRows, kRows * kDepthBlock};
      if (!is_held(side)) copies_ > 0 ? transpose_held(block, bands) : convert(side, block, bands);
      for (Index row = 0; row < block.shape.rows; row += kRows) {
        f(block.row + row, column,
          Band<T>{bands.data + row / kRows * bands.band_entries, std::min(kRows, block.shape.rows - row),
                  bands.stride, block.shape.columns});
      }
    }
  }

  /// Only if that side is held.
  [[nodiscard]] Band<T> band_at(Side side, Index row, Index column, Shape shape) const {
    const Bands<T> bands = held_at(side, row, column);
    return {bands.data, shape.rows, bands.stride, shape.columns};
  }

 private:
  static Index stride_of(Index rows) { return std::min(kRows, divide_up(rows, kPack) * kPack); }
  static double cells_of(Shape shape) {
    return Shape{divide_up(shape.rows, kRows) * stride_of(shape.rows), shape.columns}.cells();
  }

  [[nodiscard]] bool is_held(Side side) const { return copies_ > side; }
  [[nodiscard]] MatrixView view(Side side) const { return side == kW ? x_ : x_.transposed(); }

  [[nodiscard]] Bands<T> held_at(Side side, Index row, Index column) const {
    const Shape shape = side == kW ? x_.shape() : x_.shape().transposed();
    const Index stride = stride_of(shape.rows);
    return {held_[side].get() + (row / kRows * shape.columns + column) * stride, stride,
            shape.columns * stride};
  }

  void convert(Side side, const Panel& block, const Bands<T>& out) const {
    const MatrixView source = block.of(view(side));
    const auto from = [&]<class S>(const S* data) {
      LevelLayout<Level, T, S>::convert({data, source.row_stride(), source.column_stride()}, block.shape,
                                        ToWorking<T, S>(exponent_), out);
    };
    std::visit(from, source.data());
  }

  /// Lays out a block of X' from the stored bands of X.
  void transpose_held(const Panel& block, Bands<T> out) const {
    for (Index row = block.column; row < block.end_column(); row += kRows, out.data += kRows * out.stride) {
      const Bands<T> source = held_at(kW, row, block.row);
      LevelKernels<Level, T>::lay_out({source.data, source.stride, 1},
                                      {block.shape.rows, std::min(kRows, block.end_column() - row)}, out);
    }
  }

  MatrixView x_;
  int exponent_;
  int copies_;
  Index panel_cells_;
  /// By Side: X, and its transpose.
  std::array<typename CpuDevice<Level>::template Buffer<T>, 2> held_;
};

}  // namespace snmf::kernels::cpu

// Passes over a matrix that may be larger than memory.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "snmf/matrix.hpp"

namespace snmf::kernels {

/// Panels are cut at multiples of this, so that no block of a sum straddles two.
inline constexpr Index kPanelUnit = 512;
inline constexpr Index kSmallPanel = kPanelUnit * kPanelUnit;
inline constexpr Index kLargePanel = 16 * kSmallPanel;

/// A rectangle of a matrix.
struct Panel {
  Index row = 0;
  Index column = 0;
  Shape shape;

  [[nodiscard]] Panel transposed() const { return {column, row, shape.transposed()}; }
  [[nodiscard]] Index end_row() const { return row + shape.rows; }
  [[nodiscard]] Index end_column() const { return column + shape.columns; }
  /// One of its parts of `rows` rows, of which the last may have fewer.
  [[nodiscard]] Panel strip(Index index, Index rows) const {
    return {row + index * rows, column, {std::min(rows, shape.rows - index * rows), shape.columns}};
  }
  [[nodiscard]] MatrixView of(const MatrixView& x) const { return x.block(row, column, shape); }
};

/// Drops a memory-mapped matrix's pages from the process. They are read from the file again when needed.
inline void release(const MatrixView& x) {
  if (!x.is_paged() || x.shape().cells() == 0) return;
  const auto address = [](const MatrixView& view) {
    return std::visit([](auto* data) { return reinterpret_cast<const char*>(data); }, view.data());
  };
  const char* const first = address(x) - reinterpret_cast<std::uintptr_t>(address(x)) % getpagesize();
  madvise(const_cast<char*>(first), address(x.block(x.rows() - 1, x.columns() - 1, {})) - first + 1,
          MADV_DONTNEED);
}

/// The system maps this many entries around each one that is read. So a reader that moves along many lines
/// side by side gains nothing by releasing them until it leaves that stretch.
inline Index mapped_stretch(const MatrixView& x) {
  return (Index{64} << 10) / static_cast<Index>(x.entry_bytes());
}

inline bool leaves_mapped_stretch(const MatrixView& x, Index start, Index end, Index line_length) {
  return end >= line_length || end / mapped_stretch(x) > start / mapped_stretch(x);
}

/// Calls f(panel) over x in memory order. A panel has at most `cells` entries, which must be a power of two
/// no less than kSmallPanel. In either layout, each row and each column is visited from its start to its end.
template <class F>
void for_each_panel(const MatrixView& x, Index cells, F f) {
  const bool by_columns = x.row_stride() <= x.column_stride();
  const Shape lines = by_columns ? x.shape() : x.shape().transposed();
  const Index length = std::clamp<Index>(lines.rows, 1, cells / kPanelUnit);
  const auto count = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(cells / length)));
  for (Index line = 0; line < lines.columns; line += count) {
    for (Index start = 0; start < lines.rows; start += length) {
      Panel panel{start, line, {std::min(length, lines.rows - start), std::min(count, lines.columns - line)}};
      if (!by_columns) panel = panel.transposed();
      f(panel);
      // The system maps pages beyond the panel, so the whole matrix is released.
      if (leaves_mapped_stretch(x, start, start + length, lines.rows)) release(x);
    }
  }
}

/// As for_each_panel for a memory-mapped matrix. Any other matrix is a single panel.
template <class F>
void for_each_page_of(const MatrixView& x, Index cells, F f) {
  x.is_paged() ? for_each_panel(x, cells, f) : f(Panel{0, 0, x.shape()});
}

}  // namespace snmf::kernels

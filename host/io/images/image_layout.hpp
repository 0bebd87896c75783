#pragma once

#include "snmf/matrix.hpp"

namespace snmf {

/// How an image lies in a vector.
struct ImageLayout {
  /// Height and width.
  Shape shape;
  /// 1 for grey; 3 for red, green and blue.
  Index channels = 1;
  /// As NumPy flattens (height, width, channels). Otherwise as MATLAB does: column by column, and one channel
  /// after another.
  bool is_row_major = false;

  [[nodiscard]] Index size() const { return shape.rows * shape.columns * channels; }
  [[nodiscard]] Index place(Index y, Index x, Index channel) const {
    return is_row_major ? (y * shape.columns + x) * channels + channel
                        : y + (x + channel * shape.columns) * shape.rows;
  }
  bool operator==(const ImageLayout&) const = default;
};

/// The luma of ITU-R BT.601, which is also what a JPEG holds.
inline double luma(double red, double green, double blue) {
  return 0.299 * red + 0.587 * green + 0.114 * blue;
}

}  // namespace snmf

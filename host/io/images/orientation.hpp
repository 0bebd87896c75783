// How the camera was held, as EXIF records it.
#pragma once

#include <string_view>

#include "snmf/matrix.hpp"

namespace snmf {

class Orientation {
 public:
  Orientation() = default;
  /// From 1 to 8, as EXIF and TIFF number them. Any other is upright.
  explicit Orientation(int number) : number_(number >= 1 && number <= 8 ? number : 1) {}
  /// From EXIF's own bytes, which start like a TIFF file. Upright if there are none, or they do not say.
  static Orientation in_exif(std::string_view exif);

  [[nodiscard]] Shape upright(Shape stored) const { return number_ >= 5 ? stored.transposed() : stored; }

  /// Of one channel of an image that is stored row by row, with its values `step` apart.
  template <class Sample>
  [[nodiscard]] MatrixView upright_view(const Sample* rows, Shape stored, Index step) const {
    const bool flips_x = number_ == 2 || number_ == 3 || number_ >= 7;
    const bool flips_y = number_ == 3 || number_ == 4 || number_ == 6 || number_ == 7;
    const Index row = step * stored.columns;
    const MatrixView flipped(rows + (flips_y ? (stored.rows - 1) * row : 0) + (flips_x ? row - step : 0),
                             stored, flips_y ? -row : row, flips_x ? -step : step);
    return number_ >= 5 ? flipped.transposed() : flipped;
  }

 private:
  int number_ = 1;
};

}  // namespace snmf

// How the camera was held, as EXIF records it.
#pragma once

#include <string_view>

#include "host/io/image.hpp"

namespace snmf {

class Orientation {
 public:
  /// From EXIF's own bytes, which start like a TIFF file. Upright if there are none, or they do not say.
  explicit Orientation(std::string_view exif);

  [[nodiscard]] Shape upright(Shape stored) const { return number_ >= 5 ? stored.transposed() : stored; }

  /// `rows` is the image as it is stored, row by row. Returns it as Image::pixels has it.
  template <class Pixel>
  [[nodiscard]] std::vector<std::uint16_t> upright_pixels(const std::vector<Pixel>& rows,
                                                          Shape stored) const {
    const bool flips_x = number_ == 2 || number_ == 3 || number_ >= 7;
    const bool flips_y = number_ == 3 || number_ == 4 || number_ == 6 || number_ == 7;
    const MatrixView flipped(
        rows.data() + (flips_y ? (stored.rows - 1) * stored.columns : 0) + (flips_x ? stored.columns - 1 : 0),
        stored, flips_y ? -stored.columns : stored.columns, flips_x ? -1 : 1);
    std::vector<std::uint16_t> pixels(rows.size());
    (number_ >= 5 ? flipped.transposed() : flipped).copy_to(pixels.data(), upright(stored).rows);
    return pixels;
  }

 private:
  /// From 1 to 8.
  int number_ = 1;
};

}  // namespace snmf

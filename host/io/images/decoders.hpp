// One function for each image format, and what they share.
#pragma once

#include <span>
#include <string_view>

#include "host/core/files.hpp"
#include "host/io/images/image.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

/// How the camera was held, as EXIF records it.
class Orientation {
 public:
  Orientation() = default;
  /// From 1 to 8, as EXIF and TIFF number them. Any other is upright.
  explicit Orientation(int number) : number_(number >= 1 && number <= 8 ? number : 1) {}
  /// From EXIF's own bytes, which start like a TIFF file. Upright if there are none, or they do not say.
  static Orientation in_exif(std::string_view exif);

  [[nodiscard]] Shape upright(Shape stored) const { return number_ >= 5 ? stored.transposed() : stored; }

  /// An upright view of one channel of a row-major image, whose values are `step` apart.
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

Image decode_bmp(ImageFile& file, Decode wanted);
Image decode_jpeg(ImageFile& file, Decode wanted);
Image decode_netpbm(ImageFile& file, Decode wanted);
Image decode_png(ImageFile& file, Decode wanted);
Image decode_tiff(ImageFile& file, Decode wanted);
Image decode_webp(ImageFile& file, Decode wanted);

/// Throws InputError if the shape is empty, or too large in itself or for the file's size.
void check_image_size(const ImageFile& file, Shape shape);

/// An image as decoders give it: row by row, with each pixel's channels together.
struct Raster {
  Shape shape;
  /// 1 is grey and 3 is RGB. 2 and 4 add an alpha channel.
  Index channels = 1;
  Index white = 255;
  Orientation orientation = {};

  [[nodiscard]] Index size() const { return shape.rows * shape.columns * channels; }
  [[nodiscard]] Image header() const { return {orientation.upright(shape), white, channels >= 3}; }
  /// `Sample` has 8 or 16 bits.
  template <class Sample>
  [[nodiscard]] Image image(const Sample* samples, Decode wanted) const;
};

}  // namespace snmf

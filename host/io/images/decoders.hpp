// One function for each image format, and what they share.
#pragma once

#include <span>

#include "host/core/files.hpp"
#include "host/io/images/image.hpp"
#include "host/io/images/orientation.hpp"

namespace snmf {

Image decode_bmp(ImageFile& file, Decode wanted);
Image decode_jpeg(ImageFile& file, Decode wanted);
Image decode_netpbm(ImageFile& file, Decode wanted);
Image decode_png(ImageFile& file, Decode wanted);
Image decode_tiff(ImageFile& file, Decode wanted);
Image decode_webp(ImageFile& file, Decode wanted);

/// Throws InputError if it is past the limits.
void check_image_size(const ImageFile& file, Shape shape);

/// An image as decoders give it: row by row, with each pixel's channels together.
struct Raster {
  Shape shape;
  /// Grey or red, green and blue; and then, if that makes them even, the opacity.
  Index channels = 1;
  Index white = 255;
  Orientation orientation = {};

  [[nodiscard]] Index size() const { return shape.rows * shape.columns * channels; }
  [[nodiscard]] Image header() const { return {orientation.upright(shape), white, channels >= 3}; }
  /// For 8 or 16 bits.
  template <class Sample>
  [[nodiscard]] Image image(const Sample* samples, Decode wanted) const;
};

}  // namespace snmf

#pragma once

#include <string>

#include "host/io/images/image_layout.hpp"

namespace snmf {

struct MontageStyle {
  /// Tiles in a row; 0 makes the picture about square.
  Index across = 0;
  /// The value that is drawn at full strength; 0 is each tile's own largest.
  double full = 0;
  /// Blue for positive and orange for negative, on white; or for images in colour, about a middle grey.
  /// Otherwise white on black, with negatives black.
  bool is_signed = false;
};

/// Each column as a tile, in reading order.
std::string montage_png(const MatrixView& images, const ImageLayout& layout, const MontageStyle& style = {});

}  // namespace snmf

// Images side by side, and what a model of images looks like.
#pragma once

#include <string>

#include "host/io/dataset.hpp"
#include "host/io/images/image.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

struct MontageStyle {
  /// Tiles in a row; 0 makes the picture about square.
  Index across = 0;
  /// The value that is drawn at full strength; 0 is each tile's own largest.
  double full = 0;
  /// Blue for positive and orange for negative, on white; or for images in colour, about a middle grey.
  /// Otherwise white on black, with negatives black.
  bool is_signed = false;
  /// Small images are enlarged by a whole factor, up to about this side for the whole picture.
  Index side = 800;
};

/// Each column as a tile, in reading order.
std::string montage_png(const MatrixView& images, const ImageLayout& layout, const MontageStyle& style = {});

/// X is about W H, plus `mean` in every column. Only PCA has a mean, and its factors may be negative.
struct Model {
  const Matrix& w;
  const Matrix& h;
  const Matrix* mean;

  [[nodiscard]] double at(Index row, Index column) const;
};

/// A few of the data's images, above what the model makes of them.
std::string reconstructions_png(const Model& model, const Dataset& dataset, const ImageLayout& layout);

/// The basis and some reconstructions, if the data holds images.
Files pictures_of(const Model& model, const Dataset& dataset);

/// Lee and Seung's figure 1, for data whose columns are images: each basis, the sample's encoding, and the
/// result.
std::string comparison_svg(const std::vector<std::pair<std::string, Model>>& models, const Dataset& dataset,
                           Index sample);

}  // namespace snmf

// What a model of images looks like.
#pragma once

#include "host/io/dataset.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// X is about W H, plus `mean` in every column. Only principal components have one, and they may be negative.
struct Model {
  const Matrix& w;
  const Matrix& h;
  const Matrix* mean;

  [[nodiscard]] double at(Index row, Index column) const;
};

/// The basis and some reconstructions, if the data holds images.
Files pictures_of(const Model& model, const Dataset& dataset);

/// Lee and Seung's figure 1, for data whose columns are images: each basis, the sample's encoding, and the
/// result.
std::string comparison_svg(const std::vector<std::pair<std::string, Model>>& models, const Dataset& dataset,
                           Index sample);

}  // namespace snmf

// Encodes a sample without its outliers, even where they cover a whole part, as a scarf does on a face.
//
// No convex loss can do that: the part is simply raised to fit them. So the search starts from a fit that has
// not seen them, the model's nearest to a constant, and leaves out what lies far from each fit in turn.
#pragma once

#include "host/solve/encoder.hpp"

namespace snmf {

class OutlierScreen {
 public:
  /// The encoder is that of `w`, and must outlive this. `cut` is in the data's units.
  OutlierScreen(const Encoder& encoder, const MatrixView& w, double cut);

  /// The code, and how many entries were left out, though its residual covers them. At least half of them are
  /// kept.
  [[nodiscard]] std::pair<Encoder::Code, Index> encode(const Sample& sample) const;

 private:
  [[nodiscard]] std::vector<double> fit_of(const std::vector<double>& h) const;

  const Encoder& encoder_;
  Matrix w_;
  double cut_;
  std::vector<double> level_fit_;
};

}  // namespace snmf

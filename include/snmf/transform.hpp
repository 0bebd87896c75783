#pragma once

#include <vector>

#include "snmf/factorize.hpp"

namespace snmf {

struct TransformOptions {
  Loss loss = Loss::kFrobenius;
  /// The work is done on the CPU, in float64.
  Resources resources;
  /// As in Options. Give a fit's own `huber_delta`, or it comes from all of these samples.
  std::optional<double> beta = std::nullopt;
  std::optional<double> huber_delta = std::nullopt;
  Penalty penalty_h = {};
  /// Entries that lie further than this from their fit are left out, as missing ones are.
  std::optional<double> outlier_cut = std::nullopt;
  /// As in Options.
  bool keeps_negatives = false;
};

struct Encoding {
  /// rank x samples.
  Matrix h;
  /// |x - W h| / |x| for each sample, over the entries that it has; NaN if those are all zero.
  std::vector<double> errors;
  /// The same ratio over all samples together.
  double relative_error = 0;
  /// How many entries `outlier_cut` left out. The errors still cover them.
  Index outliers = 0;
};

/// For each column x, the non-negative h that minimises the loss of W h. Entries that are NaN are left out,
/// and a component that lies almost wholly on them is shrunk toward the size of the others. A sample's code
/// does not depend on the other samples, even in its last bit.
SNMF_API Encoding transform(const DataView& x, const MatrixView& w, const TransformOptions& options = {},
                            const Monitor& monitor = {});

}  // namespace snmf

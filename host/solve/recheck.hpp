// Measures and verifies a device's factors on the host, in float64.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/losses/losses.hpp"

namespace snmf {

struct Fit {
  /// Over the entries that are known.
  kernels::FitSums sums;
  kernels::FitScale scale;
  /// Both are in the units of FitScale::total.
  double shrinkage_term = 0;
  double penalty_term = 0;

  [[nodiscard]] double error() const { return scale.relative_error(sums); }
  [[nodiscard]] double misfit() const {
    return scale.with_term(scale.misfit(sums), shrinkage_term + penalty_term);
  }
};
Fit measure_fit(const kernels::Factors& factors, const kernels::ScaledData& data, int threads,
                Loss loss = Loss::kFrobenius);

/// Each sample's part in the square of the misfit.
std::vector<double> sample_losses(const kernels::Factors& factors, const kernels::ScaledData& data,
                                  int threads, Loss loss);

/// The fit to which add_predictions adds, for this data's model.
Fit no_predictions(const kernels::ScaledData& data, Loss loss);

/// Adds WH's errors on held-out entries to `fit`, with the weights of `terms`. `mean` is the data's mean.
/// Returns the sum of the squares of their terms in the loss.
double add_predictions(const kernels::Factors& factors, std::span<const SparseMatrix::Entry> held_out,
                       double mean, Fit& fit, const kernels::ModelTerms& terms);

/// W's part of the exponent when WH is scaled by 2^exponent: 0, unless H alone would come near the limits of
/// float64.
int share_for_w(int exponent);

/// Rescales the factors so that WH is in the data's own units. W gets columns of unit norm or sum, except
/// where they are fixed or a penalty sets the scale.
kernels::Factors in_data_units(kernels::Factors factors, const kernels::ScaledData& data);

/// Fills in the result's W, H, error and loss from a device's factors, and checks them in float64 on the way:
/// signs, sparseness, and the error that the device claimed in `result.best`. Throws std::runtime_error if a
/// check fails, so that no wrong answer leaves the library.
void finish_result(kernels::Factors factors, const kernels::ScaledData& data, const Options& options,
                   Result& result);

}  // namespace snmf
